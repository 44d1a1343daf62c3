// Draws R_L, L and the result side by side, with the ruler, the alarms and the scrollbar.

import { $, fitted } from "../dom.js";
import { HEADER, RULER, SCROLLBAR, camera, columns, inView, redraw, yOf } from "./camera.js";
import { COLOURS, chainage, choice, outline, state } from "./shared.js";
import * as tiles from "./tiles.js";

const TITLES = { rl: "Retroreflection", l: "Luminance", result: "Result" };
const STEPS_M = [1, 2, 5, 10, 20, 50, 100, 200, 500];

// Strokes that are not saved yet, the pixel under the pointer, and the rows of an undo or redo.
export const sketch = { strokes: new Set(), hover: null, changed: null };

export function draw() {
  const { pen, width, height } = fitted($("strips"));
  const { start, stop } = inView();
  const missing = tiles.load(start - 1, stop + 1);
  missing.forEach((x) => x.then(redraw, () => {}));
  $("strips").ariaBusy = missing.length > 0;
  if (!missing.length) tiles.load(start - 400, stop + 400).forEach((x) => x.catch(() => {}));

  pen.imageSmoothingEnabled = false;
  pen.textBaseline = "middle";
  for (const column of columns()) drawColumn(pen, column, start, stop);
  drawRuler(pen, start, stop);
  drawNotes(pen, width, start, stop);
  pen.fillStyle = "#161a21";
  pen.fillRect(0, 0, width, HEADER);
  pen.fillStyle = "#c9d1dc";
  pen.textAlign = "left";
  for (const { layer, x } of columns()) pen.fillText(TITLES[layer], x, HEADER / 2);
  pen.fillStyle = COLOURS.faint;
  pen.fillText("↑ ahead", 8, HEADER / 2);
  drawScrollbar(pen, width - SCROLLBAR, height - HEADER, start, stop);
}

function box(column, [start, stop], [left, right] = [0, outline.channels]) {
  const height = (stop - start) * camera.scale;
  return [column.x + left * column.step, yOf(stop), (right - left) * column.step, height];
}

function outlined(pen, colour, [x, y, width, height], margin = 0) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1.5 });
  pen.strokeRect(x - margin, y - margin, width + 2 * margin, height + 2 * margin);
}

function drawColumn(pen, column, start, stop) {
  const isResult = column.layer === "result";
  for (const tile of tiles.loaded(start - 1, stop + 1)) {
    const place = box(column, [tile.first, tile.first + tile.rows]);
    pen.drawImage(tiles.picture(tile, isResult ? "road" : column.layer), ...place);
    pen.globalAlpha = isResult ? 1 : 0.55;
    if (isResult || choice.overlay) pen.drawImage(tiles.picture(tile, "kinds"), ...place);
    pen.globalAlpha = 1;
  }
  for (const { pixels, erase } of sketch.strokes) {
    pen.fillStyle = erase ? "#10131899" : "#ffffffaa";
    for (const [row, x] of pixels.values()) pen.fillRect(...box(column, [row, row + 1], [x, x + 1]));
  }
  const { segment, range, tool, size } = choice;
  if (segment) outlined(pen, "white", box(column, segment.rows, segment.channels), 3);
  if (range) {
    pen.fillStyle = `${COLOURS.accent}26`;
    pen.fillRect(...box(column, [range.start, range.stop]));
    outlined(pen, COLOURS.accent, box(column, [range.start, range.stop]));
  }
  if (sketch.changed) {
    pen.setLineDash([6, 4]);
    outlined(pen, COLOURS.changed, box(column, sketch.changed), 2);
    pen.setLineDash([]);
  }
  if (sketch.hover?.column) {
    const { row, channel } = sketch.hover;
    const wide = tool === "brush" || tool === "eraser" ? size : 1;
    const left = channel - Math.floor(wide / 2);
    outlined(pen, "#ffffffb0", box(column, [row, row + 1], [left, left + wide]));
  }
}

function drawRuler(pen, start, stop) {
  const pitch = outline.length_m / outline.rows;
  const step = STEPS_M.find((x) => (x / pitch) * camera.scale > 55) ?? 1000;
  pen.textAlign = "right";
  for (let row = Math.max(start, 1); row < stop; row++) {
    const [before, here] = [row - 1, row].map((x) => tiles.valuesAt(x));
    if (!before || !here) continue;
    const [low, high] = [before, here].map((x) => Math.floor(x.chainage / step));
    pen.fillStyle = COLOURS.faint;
    if (Number.isNaN(here.rl)) pen.fillText("gap", RULER - 16, yOf(row + 0.5));
    if (low === high || Number.isNaN(here.rl + before.rl)) continue;
    const metres = step * Math.max(low, high);
    const y = yOf(row - 0.5 + (metres - before.chainage) / (here.chainage - before.chainage));
    pen.fillText(chainage(metres), RULER - 16, y);
    pen.fillRect(RULER - 13, y, 5, 1);
  }
  pen.fillStyle = COLOURS.checked;
  for (const [first, end] of state.checked) {
    pen.fillRect(RULER - 6, yOf(end), 4, (end - first) * camera.scale);
  }
}

function lines(pen, text, room) {
  const found = [""];
  for (const word of text.split(/ (?!m\b)/)) {
    if (pen.measureText(`${found.at(-1)} ${word}`).width > room) found.push(word);
    else found.push(`${found.pop()} ${word}`.trim());
  }
  return found;
}

function drawNotes(pen, width, start, stop) {
  const result = columns().at(-1);
  const x = result.x + result.width + 6;
  const taken = [];
  const write = (texts, bottom) => {
    const top = bottom - 15 * texts.length;
    if (taken.some(([low, high]) => top < high && bottom > low)) return;
    taken.push([top - 4, bottom + 4]);
    texts.forEach((text, i) => pen.fillText(text, x + 10, top + 15 * i + 8));
  };
  pen.textAlign = "left";
  for (const alarm of state.alarms.filter((a) => a.end_row > start && a.row < stop)) {
    const tall = Math.max((alarm.end_row - alarm.row) * camera.scale, 4);
    pen.fillStyle = alarm.is_dismissed ? COLOURS.faint : COLOURS.alarm;
    pen.fillRect(x, yOf(alarm.row) - tall, 4, tall);
    const text = alarm.is_dismissed ? "Dismissed" : `Expected ${alarm.expected}`;
    write(lines(pen, text, width - SCROLLBAR - x - 16), yOf(alarm.row) + 2);
  }
  const lastSeen = new Map();
  for (let row = start; row < stop; row++) {
    for (let channel = 0; channel < outline.channels; channel += 2) {
      const type = tiles.valuesAt(row, channel)?.type;
      if (!type) continue;
      pen.fillStyle = `rgb(${type.rgb})`;
      if (!(row - lastSeen.get(type) < 60)) write([type.name], yOf(row));
      lastSeen.set(type, row);
    }
  }
}

function drawScrollbar(pen, x, height, start, stop) {
  const mark = (first, end, left, width, least) => {
    const tall = Math.max(((end - first) / outline.rows) * height, least);
    const middle = HEADER + height * (1 - (first + end) / 2 / outline.rows);
    pen.fillRect(x + left, middle - tall / 2, width, tall);
  };
  pen.fillStyle = "#1d222b";
  mark(0, outline.rows, 0, SCROLLBAR, 0);
  pen.fillStyle = COLOURS.checked;
  for (const [first, end] of state.checked) mark(first, end, 1, 5, 2);
  pen.fillStyle = `${COLOURS.alarm}b0`;
  for (const { row, is_dismissed } of state.alarms) if (!is_dismissed) mark(row, row, 7, 8, 1.5);
  pen.fillStyle = "#ffffff55";
  mark(start, stop, 0, SCROLLBAR, 8);
}
