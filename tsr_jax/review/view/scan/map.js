// The route, with its alarms and checked stretches. Without GPS it is a straight line.

import { $, fitted, number } from "../dom.js";
import { goToAlarm } from "./actions.js";
import { camera, moveTo } from "./camera.js";
import { COLOURS, nearest, outline, state } from "./shared.js";

const canvas = $("map");
const route = outline.route ?? [[0, 0, 0], [outline.rows, outline.length_m, 0]];
const [east, north] = [1, 2].map((axis) => {
  const values = route.map((x) => x[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, span: Math.max(high - low, 1) };
});
let magnified = 1;

function placeOf(row) {
  let [low, high] = [0, route.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (route[middle][0] <= row) low = middle;
    else high = middle;
  }
  const [a, b] = [route[low], route[high]];
  const share = Math.min(Math.max((row - a[0]) / (b[0] - a[0] || 1), 0), 1);
  return [1, 2].map((axis) => a[axis] + (b[axis] - a[axis]) * share);
}

// When magnified, the map follows the view.
function projection() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = magnified * Math.min((width - 36) / east.span, (height - 44) / north.span);
  const [x, y] = magnified > 1 ? placeOf(camera.middle) : [east.middle, north.middle];
  const at = (row) => {
    const place = placeOf(row);
    return [width / 2 + (place[0] - x) * scale, height / 2 - 6 - (place[1] - y) * scale];
  };
  return { scale, at };
}

export function drawMap() {
  const { pen, width, height } = fitted(canvas);
  const { scale, at } = projection();
  const line = (colour, start, stop) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: 3, lineCap: "round", lineJoin: "round" });
    const between = route.map((x) => x[0]).filter((row) => row > start && row < stop);
    pen.beginPath();
    for (const row of [start, ...between, stop]) pen.lineTo(...at(row));
    pen.stroke();
  };
  const dot = (colour, row, radius) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(...at(row), radius, 0, 2 * Math.PI);
    pen.fill();
  };
  line("#566173", 0, outline.rows);
  for (const [start, stop] of state.checked) line(COLOURS.checked, start, stop);
  const radius = state.alarms.length / magnified > 150 ? 1.2 : 3;
  for (const x of state.alarms) if (!x.is_dismissed) dot(COLOURS.alarm, x.row, radius);
  dot("white", camera.middle, 6.5);
  dot(COLOURS.accent, camera.middle, 4.5);

  const metres = 10 ** Math.floor(Math.log10(120 / scale));
  pen.fillStyle = COLOURS.faint;
  pen.fillRect(10, height - 13, metres * scale, 2);
  pen.fillText(metres < 1000 ? `${metres} m` : `${number(metres / 1000)} km`, 16 + metres * scale, height - 8);
  pen.textAlign = "right";
  pen.fillText(outline.route ? "↑ north" : "no GPS", width - 10, height - 8);
}

canvas.onclick = ({ offsetX, offsetY }) => {
  const { at } = projection();
  const apart = (row) => Math.hypot(at(row)[0] - offsetX, at(row)[1] - offsetY);
  const alarm = nearest(state.alarms.filter((x) => !x.is_dismissed), (x) => apart(x.row));
  if (alarm && apart(alarm.row) < 7) return goToAlarm(alarm);
  moveTo(nearest(Array.from({ length: 4001 }, (_, i) => (i * outline.rows) / 4000), apart));
};
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    magnified = Math.min(Math.max(magnified * Math.exp(-event.deltaY / 300), 1), 300);
    drawMap();
  },
  { passive: false },
);
