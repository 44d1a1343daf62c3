// Puts a scan's page together.

import { $, clamp, el } from "../dom.js";
import { bind, undoShortcuts } from "../keys.js";
import { banner, poll } from "../server.js";
import * as act from "./actions.js";
import { moveTo, onMove, redraw, scroll, zoom } from "./camera.js";
import { showJob } from "./jobs.js";
import { drawMap } from "./map.js";
import { followView, showSelection, showState } from "./panels.js";
import "./pointer.js";
import { choice, metadata, state } from "./store.js";
import { draw } from "./strips.js";
import { setBrightest } from "./tiles.js";

const TOOLS = ["select", "brush", "eraser", "fill"];
const DIGITS = [..."1234567890"].slice(0, metadata.types.length);

function choose(changes) {
  Object.assign(choice, changes);
  choice.size = $("size").value = clamp(choice.size, 1, 16);
  $("size-text").textContent = `${Math.round((100 * choice.size * metadata.width_m) / metadata.channels)} cm`;
  $("overlay").checked = choice.overlay;
  for (const tool of TOOLS) $(tool).ariaPressed = tool === choice.tool;
  redraw();
}

function typeButton({ name, text, rgb }, place) {
  const swatch = el("i");
  swatch.style.background = `rgb(${rgb})`;
  const properties = { title: text, onclick: () => act.setType(name) };
  return el("button", properties, swatch, el("span", {}, name), place < 10 && el("kbd", {}, DIGITS[place]));
}

const page = () => 0.85 * $("strips").clientHeight;
bind([
  [["V"], "Select: click a segment, drag a range, Shift-click to extend", () => choose({ tool: "select" }), "select"],
  [["B"], "Brush; Shift keeps it straight", () => choose({ tool: "brush" }), "brush"],
  [["E"], "Eraser", () => choose({ tool: "eraser" }), "eraser"],
  [["F"], "Fill a bright region or a hole, or wipe a piece of paint", () => choose({ tool: "fill" }), "fill"],
  [["[", "]"], "Narrower, wider", (key) => choose({ size: choice.size + (key === "]" ? 1 : -1) })],
  [DIGITS, "Set the selection's type", (key) => act.setType(metadata.types[DIGITS.indexOf(key)].name)],
  [["A"], "Have its type worked out again", () => act.setType(""), "automatic"],
  [["D"], "Dismiss a false alarm", () => act.dismiss(), "dismiss"],
  [["R"], "Restore a dismissed alarm", () => act.dismiss(false), "restore"],
  [["C"], "Mark the range, or else the view, as checked", () => act.check(true), "check"],
  [["Shift+C"], "Take that mark off", () => act.check(false)],
  [["Escape"], "Select nothing", () => act.select()],
  ...undoShortcuts(act.undoOrRedo),
  [["N"], "Next inconsistency", () => act.nextAlarm(1), "next"],
  [["P"], "Previous inconsistency", () => act.nextAlarm(-1), "previous"],
  [["Up", "Down"], "Scroll; also the wheel, or a drag with the right button", (key) => scroll(key === "Up" ? 90 : -90)],
  [["PageUp", "PageDown"], "Scroll a screen", (key) => scroll(key === "PageUp" ? page() : -page())],
  [["Home", "End"], "Start, end", (key) => moveTo(key === "Home" ? 0 : metadata.rows)],
  [["+", "=", "-"], "Zoom; also Ctrl and the wheel", (key) => zoom(key === "-" ? 1 / 1.5 : 1.5)],
  [["G"], "Go to a chainage", () => $("chainage").focus()],
  [["O"], "Lay the result over the readings", () => choose({ overlay: !choice.overlay })],
]);

document.title = `${metadata.name} · tsr review`;
$("name").textContent = [metadata.name, ...metadata.place].join(" · ");
$("types").prepend(...metadata.types.map(typeButton));
$("photo-box").hidden = !metadata.photos.length;
$("interval").value = metadata.interval_m;
$("size").oninput = () => choose({ size: $("size").valueAsNumber });
$("overlay").oninput = () => choose({ overlay: $("overlay").checked });
$("brightest").oninput = () => {
  const rl = Math.round(10 ** $("brightest").valueAsNumber / 10) * 10;
  $("brightest-text").textContent = rl;
  setBrightest(rl);
  redraw();
};
$("go").onsubmit = (event) => {
  event.preventDefault();
  act.goToChainage($("chainage").value);
  $("go").reset();
  $("chainage").blur();
};

[draw, drawMap, followView, act.savePosition].forEach(onMove);
new ResizeObserver(redraw).observe($("strips"));
choose({});
showState();
showSelection();
moveTo(Number(sessionStorage.camera ?? 0));
poll({
  revision: () => state.revision,
  applyState: act.applyState,
  onHeartbeat({ job, has_changed: hasChanged }) {
    showJob(job);
    if (hasChanged) banner("The scan's file has changed on disk. This page still shows it as it was opened.");
  },
});
