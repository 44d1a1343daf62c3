// The page of crops: a grid for each proposed class, least certain first.

import { $, clamp, el, number, toast } from "./dom.js";
import { bind, undoing } from "./keys.js";
import { get, inTurn, post, save, watch } from "./server.js";

const PAGE = 120;
let state = await get("state");
let crops = [];
let isOpening = 0;
let newClass = "";
// `cursor` and `chosen` are places in the grid.
const view = { group: "", count: PAGE, cursor: 0, chosen: new Set([0]) };

function card(crop) {
  const picture = el("img", { src: `api/crop/${crop.number}`, alt: crop.name, loading: "lazy" });
  const track = crop.frames > 1 ? `track ${crop.track}, ${crop.frames} crops` : "";
  const facts = el("small", {}, el("span", {}, number(crop.certainty, 2)), el("span", {}, track));
  return el("button", { className: "card", title: crop.name }, picture, el("b"), facts);
}

function showGrid() {
  crops.forEach(({ decision, proposed, fate }, place) => {
    const element = $("grid").children[place] ?? $("grid").appendChild(card(crops[place]));
    const verdict = decision === proposed ? "accepted" : decision ? "relabelled" : "rejected";
    element.dataset.verdict = decision === null ? "" : verdict;
    element.querySelector("b").textContent = decision === null ? fate : decision || "rejected";
    element.ariaPressed = view.chosen.has(place);
    element.onclick = (event) => pick(place, event);
  });
  $("values").textContent = `${view.chosen.size} selected. The least certain come first.`;
}

function pick(place, { shiftKey, ctrlKey, metaKey } = {}) {
  place = clamp(place, 0, crops.length - 1);
  const [low, high] = [Math.min(place, view.cursor), Math.max(place, view.cursor)];
  if (shiftKey) for (let x = low; x <= high; x++) view.chosen.add(x);
  else if (ctrlKey || metaKey) view.chosen.delete(place) || view.chosen.add(place);
  else view.chosen = new Set([place]);
  view.cursor = place;
  showGrid();
  $("grid").children[place].scrollIntoView({ block: "nearest" });
}

async function adopt(next = state) {
  [state, crops] = [next, await get("group", { proposed: view.group, count: view.count })];
  $("undo").disabled = !state.can_undo;
  $("redo").disabled = !state.can_redo;
  const groups = state.groups.map(({ name, count, left }) => {
    const className = `${name === view.group ? "current" : ""} ${left ? "" : "done"}`;
    const text = el("b", {}, name, el("span", {}, `${number(left)} / ${number(count)}`));
    return el("button", { className, onclick: () => openGroup(name) }, text);
  });
  $("groups").replaceChildren(...groups);
  $("classes").replaceChildren(...state.classes.map((value) => el("option", { value })));
  const counts = `${number(state.labelled)} labelled, ${number(state.rejected)} rejected`;
  $("progress").textContent = `${counts}. labels.csv in this folder holds the labels.`;
  showGrid();
}

const isNearTheEnd = () => $("grid").scrollTop + 2 * $("grid").clientHeight > $("grid").scrollHeight;

async function loadMore() {
  while (crops.length === view.count && (isNearTheEnd() || nextOpen(0) === null)) {
    view.count += PAGE;
    await adopt();
  }
}

// Until the class has come, there is nothing to decide about.
function openGroup(name) {
  isOpening++;
  inTurn(async () => {
    Object.assign(view, { group: name, count: PAGE, cursor: 0, chosen: new Set([0]) });
    $("group").textContent = sessionStorage.group = name;
    $("grid").replaceChildren();
    await adopt();
    await loadMore();
    $("groups").querySelector(".current").scrollIntoView({ block: "nearest" });
    pick(nextOpen(0) ?? 0);
  }).finally(() => isOpening--);
}

function nextOpen(from) {
  const place = crops.findIndex((x, i) => i >= from && x.decision === null);
  return place < 0 ? null : place;
}

// The selection moves on at once, so that a key pressed quickly is about the next crop.
function decide(verdict, label = "") {
  const byTrack = $("by-track").checked;
  const chosen = [...view.chosen].map((x) => crops[x]).filter(Boolean);
  if (isOpening || !chosen.length) return;
  const body = { numbers: chosen.map((x) => x.number), verdict, label, by_track: byTrack };
  const isMeant = (x) => chosen.some((y) => x === y || (byTrack && x.track && x.track === y.track));
  const next = crops.findIndex((x, i) => i > view.cursor && x.decision === null && !isMeant(x));
  if (next >= 0) pick(next);
  save(async () => adopt(await post("decide", body))).then(() => inTurn(loadMore));
}

function turn(by) {
  const place = state.groups.findIndex((x) => x.name === view.group) + by;
  openGroup(state.groups.at(place % state.groups.length).name);
}

function arrow(key) {
  const across = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  pick(view.cursor + { Left: -1, Right: 1, Up: -across, Down: across }[key]);
}

bind([
  [["Left", "Right", "Up", "Down"], "Move; Shift-click and Ctrl-click select several", arrow],
  [["Ctrl+A"], "Select all undecided crops that are loaded", () => {
    view.chosen = new Set([...crops.keys()].filter((x) => crops[x].decision === null));
    showGrid();
  }],
  [["A"], "Accept the proposed class", () => decide("accept"), "accept"],
  [["L"], "Relabel: type a class, then Enter", () => $("label").select()],
  [["U"], "Not a sign: teach it as unknown", () => decide("relabel", "unknown"), "no-sign"],
  [["X"], "Reject: leave it out of the labels", () => decide("reject"), "reject"],
  [["T"], "Decide for whole tracks, or for single crops", () => $("by-track").click()],
  [["N", "P"], "Next class, previous class", (key) => turn(key === "N" ? 1 : -1)],
  ...undoing((back) => save(async () => adopt(await post("step", { back, seen: state.revision })))),
]);

$("relabel").onsubmit = (event) => {
  event.preventDefault();
  const label = $("label").value.trim();
  const isKnown = state.classes.some((x) => x.toLowerCase() === label.toLowerCase());
  if (!isKnown && newClass !== (newClass = label)) return toast(`${label} is a new class. Press Enter again to add it.`);
  decide("relabel", label);
  $("label").blur();
};
$("grid").onscroll = () => inTurn(loadMore);
document.title = `${state.name} · tsr review`;
$("name").textContent = state.name;
openGroup((state.groups.find((x) => x.name === sessionStorage.group) ?? state.groups[0]).name);
watch(({ revision }) => inTurn(async () => revision > state.revision && adopt(await get("state"))));
