// Draws R_L, L and the result side by side, with the ruler, the alarms and the scrollbar.

import { $, fitCanvas } from "../dom.js";
import { HEADER, RULER, SCROLLBAR, camera, columns, inView, redraw, yOf } from "./camera.js";
import { COLOURS, chainage, choice, metadata, state } from "./store.js";
import * as tiles from "./tiles.js";

const TITLES = { rl: "Retroreflection", l: "Luminance", result: "Result" };
const STEPS_M = [1, 2, 5, 10, 20, 50, 100, 200, 500];

// Strokes that are not saved yet, the pixel under the pointer, and the rows of an undo or redo.
export const transient = { strokes: new Set(), hover: null, changed: null };

export function draw() {
  const { ctx, width, height } = fitCanvas($("strips"));
  const { start, stop } = inView();
  const missing = tiles.load(start - 1, stop + 1);
  missing.forEach((x) => x.then(redraw, () => {}));
  $("strips").ariaBusy = missing.length > 0;
  if (!missing.length) tiles.load(start - 400, stop + 400).forEach((x) => x.catch(() => {}));

  ctx.imageSmoothingEnabled = false;
  ctx.textBaseline = "middle";
  for (const column of columns()) drawColumn(ctx, column, start, stop);
  drawRuler(ctx, start, stop);
  drawNotes(ctx, width, start, stop);
  ctx.fillStyle = "#161a21";
  ctx.fillRect(0, 0, width, HEADER);
  ctx.fillStyle = "#c9d1dc";
  ctx.textAlign = "left";
  for (const { layer, x } of columns()) ctx.fillText(TITLES[layer], x, HEADER / 2);
  ctx.fillStyle = COLOURS.faint;
  ctx.fillText("↑ ahead", 8, HEADER / 2);
  drawScrollbar(ctx, width - SCROLLBAR, height - HEADER, start, stop);
}

function box(column, [start, stop], [left, right] = [0, metadata.channels]) {
  const height = (stop - start) * camera.scale;
  return [column.x + left * column.step, yOf(stop), (right - left) * column.step, height];
}

function strokeBox(ctx, colour, [x, y, width, height], margin = 0) {
  Object.assign(ctx, { strokeStyle: colour, lineWidth: 1.5 });
  ctx.strokeRect(x - margin, y - margin, width + 2 * margin, height + 2 * margin);
}

function drawColumn(ctx, column, start, stop) {
  const isResult = column.layer === "result";
  for (const tile of tiles.loaded(start - 1, stop + 1)) {
    const place = box(column, [tile.first, tile.first + tile.rows]);
    ctx.drawImage(tiles.picture(tile, isResult ? "road" : column.layer), ...place);
    ctx.globalAlpha = isResult ? 1 : 0.55;
    if (isResult || choice.overlay) ctx.drawImage(tiles.picture(tile, "kinds"), ...place);
    ctx.globalAlpha = 1;
  }
  for (const { pixels, erase } of transient.strokes) {
    ctx.fillStyle = erase ? "#10131899" : "#ffffffaa";
    for (const [row, x] of pixels.values()) ctx.fillRect(...box(column, [row, row + 1], [x, x + 1]));
  }
  const { segment, range, tool, size } = choice;
  if (segment) strokeBox(ctx, "white", box(column, segment.rows, segment.channels), 3);
  if (range) {
    ctx.fillStyle = `${COLOURS.accent}26`;
    ctx.fillRect(...box(column, [range.start, range.stop]));
    strokeBox(ctx, COLOURS.accent, box(column, [range.start, range.stop]));
  }
  if (transient.changed) {
    ctx.setLineDash([6, 4]);
    strokeBox(ctx, COLOURS.changed, box(column, transient.changed), 2);
    ctx.setLineDash([]);
  }
  if (transient.hover?.column) {
    const { row, channel } = transient.hover;
    const wide = tool === "brush" || tool === "eraser" ? size : 1;
    const left = channel - Math.floor(wide / 2);
    strokeBox(ctx, "#ffffffb0", box(column, [row, row + 1], [left, left + wide]));
  }
}

function drawRuler(ctx, start, stop) {
  const pitch = metadata.length_m / metadata.rows;
  const step = STEPS_M.find((x) => (x / pitch) * camera.scale > 55) ?? 1000;
  ctx.textAlign = "right";
  for (let row = Math.max(start, 1); row < stop; row++) {
    const [before, here] = [row - 1, row].map((x) => tiles.valuesAt(x));
    if (!before || !here) continue;
    const [low, high] = [before, here].map((x) => Math.floor(x.chainage / step));
    ctx.fillStyle = COLOURS.faint;
    if (Number.isNaN(here.rl)) ctx.fillText("gap", RULER - 16, yOf(row + 0.5));
    if (low === high || Number.isNaN(here.rl + before.rl)) continue;
    const metres = step * Math.max(low, high);
    const y = yOf(row - 0.5 + (metres - before.chainage) / (here.chainage - before.chainage));
    ctx.fillText(chainage(metres), RULER - 16, y);
    ctx.fillRect(RULER - 13, y, 5, 1);
  }
  ctx.fillStyle = COLOURS.checked;
  for (const [first, end] of state.checked) {
    ctx.fillRect(RULER - 6, yOf(end), 4, (end - first) * camera.scale);
  }
}

function wrapText(ctx, text, room) {
  const found = [""];
  for (const word of text.split(/ (?!m\b)/)) {
    if (ctx.measureText(`${found.at(-1)} ${word}`).width > room) found.push(word);
    else found.push(`${found.pop()} ${word}`.trim());
  }
  return found;
}

function drawNotes(ctx, width, start, stop) {
  const result = columns().at(-1);
  const x = result.x + result.width + 6;
  const taken = [];
  const write = (texts, bottom) => {
    const top = bottom - 15 * texts.length;
    if (taken.some(([low, high]) => top < high && bottom > low)) return;
    taken.push([top - 4, bottom + 4]);
    texts.forEach((text, i) => ctx.fillText(text, x + 10, top + 15 * i + 8));
  };
  ctx.textAlign = "left";
  for (const alarm of state.alarms.filter((a) => a.end_row > start && a.row < stop)) {
    const tall = Math.max((alarm.end_row - alarm.row) * camera.scale, 4);
    ctx.fillStyle = alarm.is_dismissed ? COLOURS.faint : COLOURS.alarm;
    ctx.fillRect(x, yOf(alarm.row) - tall, 4, tall);
    const text = alarm.is_dismissed ? "Dismissed" : `Expected ${alarm.expected}`;
    write(wrapText(ctx, text, width - SCROLLBAR - x - 16), yOf(alarm.row) + 2);
  }
  const lastSeen = new Map();
  for (let row = start; row < stop; row++) {
    for (let channel = 0; channel < metadata.channels; channel += 2) {
      const type = tiles.valuesAt(row, channel)?.type;
      if (!type) continue;
      ctx.fillStyle = `rgb(${type.rgb})`;
      if (!(row - lastSeen.get(type) < 60)) write([type.name], yOf(row));
      lastSeen.set(type, row);
    }
  }
}

function drawScrollbar(ctx, x, height, start, stop) {
  const mark = (first, end, left, width, minHeight) => {
    const tall = Math.max(((end - first) / metadata.rows) * height, minHeight);
    const middle = HEADER + height * (1 - (first + end) / 2 / metadata.rows);
    ctx.fillRect(x + left, middle - tall / 2, width, tall);
  };
  ctx.fillStyle = "#1d222b";
  mark(0, metadata.rows, 0, SCROLLBAR, 0);
  ctx.fillStyle = COLOURS.checked;
  for (const [first, end] of state.checked) mark(first, end, 1, 5, 2);
  ctx.fillStyle = `${COLOURS.alarm}b0`;
  for (const { row, is_dismissed } of state.alarms) if (!is_dismissed) mark(row, row, 7, 8, 1.5);
  ctx.fillStyle = "#ffffff55";
  mark(start, stop, 0, SCROLLBAR, 8);
}
