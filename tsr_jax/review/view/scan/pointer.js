// The mouse on the strips.

import { $ } from "../dom.js";
import { edit, select, selectAt } from "./actions.js";
import { HEADER, SCROLLBAR, camera, inView, moveTo, onMove, pixelAt, redraw, scroll, zoom } from "./camera.js";
import { choice, metadata } from "./store.js";
import { transient } from "./strips.js";
import { valuesAt } from "./tiles.js";

const canvas = $("strips");
let drag = null;
let pointer = null;
let clicks = 0;

// The road may move under a pointer that lies still.
onMove(() => (transient.hover = pointer && pixelAt(pointer.offsetX, pointer.offsetY, drag?.column)));

// Each gives what to do as the pointer moves, and when it is let go.
const GESTURES = {
  scrollbar: () => ({
    move: (_, { offsetY }) =>
      moveTo(metadata.rows * (1 - (offsetY - HEADER) / (canvas.clientHeight - HEADER))),
  }),
  pan(_, began) {
    const { middle } = camera;
    return { move: (_, { offsetY }) => moveTo(middle + (offsetY - began.offsetY) / camera.scale) };
  },
  select(first, began) {
    const held = choice.range ? [choice.range.start, choice.range.stop - 1] : choice.segment?.rows;
    const anchors = began.shiftKey && held ? held : [first.row];
    let isRange = began.shiftKey;
    return {
      move({ row }, { offsetY }) {
        isRange ||= Math.abs(offsetY - began.offsetY) > 5;
        const rows = [...anchors, row];
        if (isRange) select(null, { start: Math.min(...rows), stop: Math.max(...rows) + 1 });
      },
      end: () => isRange || (first.column ? selectAt(first) : select()),
    };
  },
  // Whether it wipes or paints goes by what the page shows, and a double click does it once.
  fill({ row, channel, column }) {
    const shown = valuesAt(row, channel);
    const body = { row, channel, ...inView(), erase: shown?.isPaint, by_daylight: column.layer === "l" };
    return { end: () => shown && clicks < 2 && edit("fill", body) };
  },
  brush: (first) => stroke(first, false),
  eraser: (first) => stroke(first, true),
};

function stroke(first, erase) {
  const own = { pixels: new Map(), erase };
  let last = first;
  transient.strokes.add(own);
  return {
    move(pixel, { shiftKey }) {
      const next = shiftKey ? { ...pixel, channel: first.channel } : pixel;
      const { start, stop } = inView();
      const steps = Math.max(Math.abs(next.row - last.row), Math.abs(next.channel - last.channel), 1);
      for (let i = 0; i <= steps; i++) {
        const between = (x) => Math.round(last[x] + ((next[x] - last[x]) * i) / steps);
        const [row, left] = [between("row"), between("channel") - Math.floor(choice.size / 2)];
        // The pointer may leave the strips, and the view may jump under it.
        if (row < start - 1 || row > stop) continue;
        for (let x = Math.max(left, 0); x < Math.min(left + choice.size, metadata.channels); x++) {
          own.pixels.set(row * metadata.channels + x, [row, x]);
        }
      }
      last = next;
    },
    async end() {
      if (own.pixels.size) await edit("brush", { pixels: [...own.pixels.values()], erase });
      transient.strokes.delete(own);
      redraw();
    },
  };
}

function move(event) {
  pointer = { offsetX: event.offsetX, offsetY: event.offsetY };
  drag?.move?.(pixelAt(event.offsetX, event.offsetY, drag.column), event);
  redraw();
}

canvas.onpointerdown = (event) => {
  if (drag || event.offsetY < HEADER) return;
  const pixel = pixelAt(event.offsetX, event.offsetY);
  const tool = pixel.column ? choice.tool : "select";
  const onScrollbar = event.offsetX > canvas.clientWidth - SCROLLBAR;
  const gesture = onScrollbar ? "scrollbar" : event.button ? "pan" : tool;
  drag = { column: pixel.column, ...GESTURES[gesture](pixel, event) };
  canvas.setPointerCapture(event.pointerId);
  move(event);
};
canvas.onmousedown = ({ detail }) => (clicks = detail);
canvas.onpointermove = move;
canvas.onlostpointercapture = () => {
  drag?.end?.();
  drag = null;
};
canvas.onpointerleave = () => {
  pointer = null;
  redraw();
};
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 300), event.offsetY);
    else scroll(-event.deltaY);
  },
  { passive: false },
);
