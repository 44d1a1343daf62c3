// The grid of one proposed class, least certain first: its cards, what is in view, and the selection.

import { $, clamp, el, number } from "../dom.js";
import { get, isOffline } from "../server.js";

const PAGE = 120;
// `cursor`, `chosen` and `changed` are places in the grid. `changed` is what an undo or redo touched.
export const grid = { group: "", count: PAGE, crops: [], cursor: 0, chosen: new Set(), changed: [] };
// The decisions that are not answered yet. Each tells whether it is about a crop.
export const pending = new Set();

const cards = () => $("grid").children;
export const isPending = (crop) => [...pending].some((isAbout) => isAbout(crop));
const isOpen = (crop) => crop.decision === null && !isPending(crop);
export const openPlaces = () => [...grid.crops.keys()].filter((x) => isOpen(grid.crops[x]));

const isMissing = (picture) => picture.complete && !picture.naturalWidth;

// By the middle of its picture. One that is missing for a cause other than a lost connection can be rejected.
export function isInView(place) {
  if (isOffline() && isMissing(cards()[place].firstChild)) return false;
  const [frame, picture] = [$("grid"), cards()[place].firstChild].map((x) => x.getBoundingClientRect());
  const middle = picture.top + picture.height / 2;
  return middle > frame.top && middle < Math.min(frame.bottom, innerHeight);
}

function card(crop, place) {
  const picture = el("img", { src: `api/crop/${crop.number}`, alt: crop.name, loading: "lazy" });
  const track = crop.frames > 1 ? `track ${crop.track}, ${crop.frames} crops` : "";
  const facts = el("small", {}, el("span", {}, number(crop.confidence, 2)), el("span", {}, track));
  const properties = { className: "card", title: crop.name, onclick: (event) => pick(place, event) };
  return el("button", properties, picture, el("b"), facts);
}

export function show() {
  grid.crops.forEach((crop, place) => {
    const { decision, proposed, fate } = crop;
    const element = cards()[place] ?? $("grid").appendChild(card(crop, place));
    const verdict = decision === proposed ? "accepted" : decision ? "relabelled" : "rejected";
    element.dataset.verdict = decision === null ? "" : verdict;
    element.querySelector("b").textContent = decision === null ? fate : decision || "rejected";
    element.ariaPressed = grid.chosen.has(place);
    element.ariaBusy = isPending(crop);
    element.classList.toggle("changed", grid.changed.includes(place));
  });
  $("values").textContent = `${grid.chosen.size} selected. The least certain come first.`;
}

// If not all fit, the first is shown.
export function scrollTo(places) {
  for (const x of [places.at(-1), places[0]]) cards()[x]?.scrollIntoView({ block: "nearest" });
}

export function choose(places, changed = []) {
  Object.assign(grid, { chosen: new Set(places), cursor: places.at(-1) ?? grid.cursor, changed });
  show();
}

export function pick(place, { shiftKey, ctrlKey, metaKey } = {}) {
  if (!grid.crops.length) return;
  place = clamp(place, 0, grid.crops.length - 1);
  const [low, high] = [Math.min(place, grid.cursor), Math.max(place, grid.cursor)];
  const chosen = new Set(shiftKey || ctrlKey || metaKey ? grid.chosen : []);
  if (shiftKey) for (let x = low; x <= high; x++) chosen.add(x);
  else chosen.delete(place) || chosen.add(place);
  choose([...chosen]);
  grid.cursor = place;
  scrollTo([place]);
}

// The next undecided crop, or else an earlier one. With none, nothing is selected.
// `turnsPage` brings it to the top if it is out of view, so that a screen of undecided crops follows.
export function pickOpen(from, turnsPage = false) {
  const open = openPlaces();
  const place = open.find((x) => x >= from) ?? (isFullyLoaded() ? open[0] : undefined);
  if (place === undefined) return choose([]);
  if (turnsPage && !isInView(place)) cards()[place].scrollIntoView({ block: "start" });
  pick(place);
}

const isFullyLoaded = () => grid.crops.length < grid.count;

export async function refresh() {
  grid.crops = await get("group", { proposed: grid.group, count: grid.count });
  show();
}

export function open(group, upTo = 0) {
  const count = PAGE * (1 + Math.floor(upTo / PAGE));
  if (group !== grid.group) {
    Object.assign(grid, { group, count, crops: [], cursor: 0, chosen: new Set(), changed: [] });
    $("group").textContent = sessionStorage.group = group;
    $("grid").replaceChildren();
  }
  grid.count = Math.max(grid.count, count);
}

// Until there is more than a screen to come, and an undecided crop after the cursor.
export async function loadMore() {
  const isNearTheEnd = () => $("grid").scrollTop + 2 * $("grid").clientHeight > $("grid").scrollHeight;
  while (!isFullyLoaded() && (isNearTheEnd() || !(openPlaces().at(-1) >= grid.cursor))) {
    grid.count += PAGE;
    await refresh();
  }
}

// Reloads the pictures that failed while the connection was lost.
export function reloadMissing() {
  for (const picture of $("grid").querySelectorAll("img")) {
    if (isMissing(picture)) picture.src = picture.getAttribute("src");
  }
}
