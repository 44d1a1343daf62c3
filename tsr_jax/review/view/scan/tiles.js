// Fetches a scan a tile at a time, and turns its values into pictures.

import { clamp } from "../dom.js";
import { getBytes } from "../server.js";
import { metadata } from "./store.js";

const { channels, tile_rows: ROWS } = metadata;
const MAX_TILES = 48;
const HEAT = [[0, 0, 4], [59, 15, 112], [140, 41, 129], [222, 73, 104], [254, 159, 109], [252, 253, 191]];
const SPECK = [90, 96, 108];
const heat = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 255.01) * (HEAT.length - 1);
  const [low, high] = HEAT.slice(Math.floor(place));
  return low.map((x, i) => x + (high[i] - x) * (place % 1));
});

const tiles = new Map();
let brightest = 600;
let generation = 0;

export function setBrightest(rl) {
  brightest = rl;
  for (const tile of tiles.values()) tile.pictures = {};
}

export const invalidateKinds = () => generation++;

const indices = (start, stop) => {
  const [first, last] = [start, stop].map((x) => Math.floor(clamp(x, 0, metadata.rows - 1) / ROWS));
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
};

// Starts what is missing or out of date in these rows. Each promise settles when its tile is there.
export function load(start, stop) {
  return indices(start, stop).flatMap((index) => {
    const tile = tiles.get(index) ?? { first: index * ROWS, pictures: {} };
    tiles.delete(index);
    tiles.set(index, tile);
    if (tiles.size > MAX_TILES) tiles.delete(tiles.keys().next().value);
    if (tile.asked !== generation) tile.arrival = refresh(tile, index, (tile.asked = generation));
    return tile.shown === generation ? [] : [tile.arrival];
  });
}

async function refresh(tile, index, asked) {
  const [kinds, readings] = await Promise.all([
    getBytes(`kinds/${index}`),
    tile.rl ? null : getBytes(`readings/${index}`),
  ]);
  if (readings) {
    const [rows, size] = [kinds.byteLength / channels, kinds.byteLength];
    const image = (place) => new Float32Array(readings, 8 * rows + 4 * size * place, size);
    const more = { rows, rl: image(0), l: metadata.has_l ? image(1) : null };
    Object.assign(tile, { chainage: new Float64Array(readings, 0, rows) }, more);
  }
  if (asked === tile.asked) {
    Object.assign(tile, { kinds: new Uint8Array(kinds), shown: asked });
    delete tile.pictures.kinds;
  }
}

export const loaded = (start, stop) =>
  indices(start, stop).map((x) => tiles.get(x)).filter((x) => x?.kinds);

export const isLoaded = (start, stop) => indices(start, stop - 1).every((x) => tiles.get(x)?.kinds);

export function valuesAt(row, channel = 0) {
  const tile = tiles.get(Math.floor(row / ROWS));
  if (!tile?.kinds || row >= metadata.rows) return null;
  const at = (row - tile.first) * channels + channel;
  const type = metadata.types[tile.kinds[at] - 1];
  return { chainage: tile.chainage[row - tile.first], rl: tile.rl[at], l: tile.l?.[at], type, isPaint: tile.kinds[at] > 0 };
}

const level = (rl) => clamp(Math.log(Math.max(rl, 1) / 8) / Math.log(brightest / 8), 0, 1);

// L follows the sky, so it is shown against the road around it.
function exposures({ l, rows }) {
  const road = Array.from({ length: rows }, (_, row) => {
    return l.slice(row * channels, (row + 1) * channels).sort()[Math.floor(channels / 3)];
  });
  return road.map((_, row) => {
    const near = road.slice(Math.max(row - 12, 0), row + 13).filter((x) => x > 0);
    return near.reduce((a, b) => a + b, 0) / near.length;
  });
}

const COLOUR_MAPS = {
  rl: (tile) => (at) => heat[Math.round(255 * level(tile.rl[at]))],
  road: (tile) => (at) => Array(3).fill(18 + 70 * level(tile.rl[at])),
  kinds: (tile) => (at) => tile.kinds[at] && (metadata.types[tile.kinds[at] - 1]?.rgb ?? SPECK),
  l(tile) {
    const road = exposures(tile);
    return (at) => Array(3).fill(80 * (tile.l[at] / road[Math.floor(at / channels)]) ** 0.85);
  },
};

// The first row is at the bottom, since the road runs up the screen.
export function picture(tile, layer) {
  if (!tile.pictures[layer]) {
    const image = new ImageData(channels, tile.rows);
    const colourAt = COLOUR_MAPS[layer](tile);
    for (let at = 0; at < tile.kinds.length; at++) {
      const colour = !Number.isNaN(tile.rl[at]) && colourAt(at);
      if (!colour) continue;
      const place = 4 * ((tile.rows - 1 - Math.floor(at / channels)) * channels + (at % channels));
      for (let i = 0; i < 3; i++) image.data[place + i] = colour[i];
      image.data[place + 3] = 255;
    }
    tile.pictures[layer] = new OffscreenCanvas(channels, tile.rows);
    tile.pictures[layer].getContext("2d").putImageData(image, 0, 0);
  }
  return tile.pictures[layer];
}
