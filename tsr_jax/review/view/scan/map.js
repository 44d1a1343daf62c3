// The route, with its alarms and checked stretches. Without GPS it is a straight line.

import { $, fitCanvas, number } from "../dom.js";
import { goToAlarm } from "./actions.js";
import { camera, moveTo } from "./camera.js";
import { COLOURS, nearest, metadata, state } from "./store.js";

const canvas = $("map");
const route = metadata.route ?? [[0, 0, 0], [metadata.rows, metadata.length_m, 0]];
const [east, north] = [1, 2].map((axis) => {
  const values = route.map((x) => x[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, span: Math.max(high - low, 1) };
});
let magnification = 1;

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
  const scale = magnification * Math.min((width - 36) / east.span, (height - 44) / north.span);
  const [x, y] = magnification > 1 ? placeOf(camera.middle) : [east.middle, north.middle];
  const at = (row) => {
    const place = placeOf(row);
    return [width / 2 + (place[0] - x) * scale, height / 2 - 6 - (place[1] - y) * scale];
  };
  return { scale, at };
}

export function drawMap() {
  const { ctx, width, height } = fitCanvas(canvas);
  const { scale, at } = projection();
  const line = (colour, start, stop) => {
    Object.assign(ctx, { strokeStyle: colour, lineWidth: 3, lineCap: "round", lineJoin: "round" });
    const between = route.map((x) => x[0]).filter((row) => row > start && row < stop);
    ctx.beginPath();
    for (const row of [start, ...between, stop]) ctx.lineTo(...at(row));
    ctx.stroke();
  };
  const dot = (colour, row, radius) => {
    ctx.fillStyle = colour;
    ctx.beginPath();
    ctx.arc(...at(row), radius, 0, 2 * Math.PI);
    ctx.fill();
  };
  line("#566173", 0, metadata.rows);
  for (const [start, stop] of state.checked) line(COLOURS.checked, start, stop);
  const radius = state.alarms.length / magnification > 150 ? 1.2 : 3;
  for (const x of state.alarms) if (!x.is_dismissed) dot(COLOURS.alarm, x.row, radius);
  dot("white", camera.middle, 6.5);
  dot(COLOURS.accent, camera.middle, 4.5);

  const metres = 10 ** Math.floor(Math.log10(120 / scale));
  ctx.fillStyle = COLOURS.faint;
  ctx.fillRect(10, height - 13, metres * scale, 2);
  ctx.fillText(metres < 1000 ? `${metres} m` : `${number(metres / 1000)} km`, 16 + metres * scale, height - 8);
  ctx.textAlign = "right";
  ctx.fillText(metadata.route ? "↑ north" : "no GPS", width - 10, height - 8);
}

canvas.onclick = ({ offsetX, offsetY }) => {
  const { at } = projection();
  const apart = (row) => Math.hypot(at(row)[0] - offsetX, at(row)[1] - offsetY);
  const alarm = nearest(state.alarms.filter((x) => !x.is_dismissed), (x) => apart(x.row));
  if (alarm && apart(alarm.row) < 7) return goToAlarm(alarm);
  moveTo(nearest(Array.from({ length: 4001 }, (_, i) => (i * metadata.rows) / 4000), apart));
};
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    magnification = Math.min(Math.max(magnification * Math.exp(-event.deltaY / 300), 1), 300);
    drawMap();
  },
  { passive: false },
);
