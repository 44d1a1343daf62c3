// Which rows are in view, and where on the canvas each pixel of the scan lies.

import { $, clamp } from "../dom.js";
import { choice, metadata } from "./store.js";

export const HEADER = 30;
export const RULER = 70;
export const SCROLLBAR = 16;
const NOTES = 170;
const GAP = 10;
const SCALES = [0.15, 24];

// `middle` is a row, and `scale` is in screen pixels to a row. The camera glides to its target.
export const camera = { middle: 0, scale: 3 };
const target = { ...camera };
const listeners = [];
let isPending = false;

export const onMove = (listener) => listeners.push(listener);
const height = () => $("strips").clientHeight - HEADER;

export function redraw() {
  if (isPending) return;
  isPending = true;
  requestAnimationFrame(() => {
    isPending = false;
    const apart = Math.abs(target.middle - camera.middle) * camera.scale;
    const hasArrived = apart < 1 && Math.abs(target.scale / camera.scale - 1) < 0.004;
    for (const x of ["middle", "scale"]) camera[x] += (target[x] - camera[x]) * (hasArrived ? 1 : 0.35);
    listeners.forEach((x) => x());
    if (!hasArrived) redraw();
  });
}

export function moveTo(middle, { glide = false } = {}) {
  const half = Math.min((height() / 2 - 12) / target.scale, metadata.rows / 2);
  target.middle = clamp(middle, half, metadata.rows - half);
  if (!glide) camera.middle = target.middle;
  redraw();
}

export const scroll = (pixels) => moveTo(target.middle + pixels / target.scale, { glide: true });

export function zoom(factor, y = HEADER + height() / 2) {
  const fromMiddle = HEADER + height() / 2 - y;
  const row = target.middle + fromMiddle / target.scale;
  target.scale = clamp(target.scale * factor, ...SCALES);
  moveTo(row - fromMiddle / target.scale, { glide: true });
}

export const yOf = (row) => HEADER + height() / 2 - (row - camera.middle) * camera.scale;
const rowAt = (y) => camera.middle + (HEADER + height() / 2 - y) / camera.scale;

export const inView = () => ({
  start: Math.max(Math.ceil(rowAt(HEADER + height())), 0),
  stop: Math.min(Math.floor(rowAt(HEADER)), metadata.rows),
});

export const overlap = ([start, stop], view = inView()) =>
  Math.max(Math.min(stop, view.stop) - Math.max(start, view.start), 0);

export const selectedRows = () => choice.segment?.rows ?? (choice.range && [choice.range.start, choice.range.stop]);

// One that is longer than the view cannot be seen whole, so it is enough that it has not been
// scrolled away from: about as much is in view as when it was made, or it fills the view.
export function isSelectionInView() {
  const [rows, { start, stop }] = [selectedRows(), inView()];
  return Boolean(rows) && overlap(rows) > 0.9 * Math.min(choice.shown, stop - start);
}

export function columns() {
  const layers = ["rl", ...(metadata.has_l ? ["l"] : []), "result"];
  const room = $("strips").clientWidth - RULER - NOTES - SCROLLBAR;
  const width = Math.min(room / layers.length - GAP, 320);
  const step = width / metadata.channels;
  return layers.map((layer, i) => ({ layer, x: RULER + i * (width + GAP), width, step }));
}

// A drag stays in the column where it began.
export function pixelAt(x, y, column = columns().find((c) => x >= c.x && x < c.x + c.width)) {
  const row = clamp(Math.floor(rowAt(y)), 0, metadata.rows - 1);
  const channel = column && clamp(Math.floor((x - column.x) / column.step), 0, metadata.channels - 1);
  return { row, channel, column };
}
