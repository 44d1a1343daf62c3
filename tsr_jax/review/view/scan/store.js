// The state that the modules of the scan page share.

import { get } from "../server.js";

export const [metadata, state] = await Promise.all([get("metadata"), get("state")]);

// The operator's choices. `segment` and `range` are the selection, and at most one is set.
// `shown` is how many of its rows were in view when it was made.
export const choice = { tool: "select", size: 5, overlay: false, segment: null, range: null, shown: 0 };

export const COLOURS = { alarm: "#ff5c61", checked: "#3ecf8e", accent: "#5aa9ff", changed: "#ffc55a", faint: "#8b95a5" };

export function chainage(metres, digits = 0) {
  const [whole, part] = Math.abs(metres).toFixed(digits).padStart(4 + (digits && digits + 1), "0").split(".");
  return `${metres < -0.5 ? "-" : ""}${whole.slice(0, -3)}+${whole.slice(-3)}${part ? `.${part}` : ""}`;
}

export const nearest = (items, distance) =>
  items.reduce((best, x) => (distance(x) < distance(best) ? x : best), items[0]);
