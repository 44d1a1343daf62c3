// The page of crops: the classes, the decisions, and their keys.

import { $, el, number, toast } from "../dom.js";
import { bind, once, undoShortcuts } from "../keys.js";
import { get, enqueue, isOwn, post, postUndoOrRedo, save, poll } from "../server.js";
import * as sheet from "./grid.js";
import { grid, pending } from "./grid.js";

let state = await get("state");
let isOpening = 0;
let [newClass, lastClass] = ["", ""];
// Where this tab's decisions were, so that Undo can select their crops before it is answered.
const ownDecisions = [];

async function applyState(next = state) {
  await sheet.refresh();
  state = next;
  $("undo").disabled = !state.can_undo;
  $("redo").disabled = !state.can_redo;
  const groups = state.groups.map(({ name, count, left }) => {
    const className = `${name === grid.group ? "current" : ""} ${left ? "" : "done"}`;
    const text = el("b", {}, name, el("span", {}, `${number(left)} / ${number(count)}`));
    return el("button", { className, onclick: () => openGroup(name) }, text);
  });
  $("groups").replaceChildren(...groups);
  $("classes").replaceChildren(...state.classes.map((value) => el("option", { value })));
  const counts = `${number(state.labelled)} labelled, ${number(state.rejected)} rejected`;
  $("progress").textContent = `${counts}. labels.csv in this folder holds the labels.`;
}

const showGroup = () => $("groups").querySelector(".current").scrollIntoView({ block: "nearest" });

// Until the class has come, there is nothing to decide about.
function openGroup(name) {
  $("grid").ariaBusy = ++isOpening > 0;
  clearTyped();
  enqueue(async () => {
    sheet.open(name);
    grid.cursor = 0;
    await applyState();
    await sheet.loadMore();
    showGroup();
    sheet.pickOpen(0);
  }).finally(() => ($("grid").ariaBusy = --isOpening > 0));
}

// Only the selected crops that are in view are decided. The selection moves on at once, so that a
// key pressed quickly is about the next crop.
function decide(verdict, label = "") {
  if (isOpening) return void toast("The class was still opening, so nothing was decided.");
  const places = [...grid.chosen].filter(sheet.isInView).sort((a, b) => a - b);
  const unseen = grid.chosen.size - places.length;
  if (!places.length) return chooseAgain(unseen);
  const [chosen, byTrack] = [places.map((x) => grid.crops[x]), $("by-track").checked];
  const seen = Object.fromEntries(chosen.filter((x) => !sheet.isPending(x)).map((x) => [x.number, x.decision]));
  const body = { numbers: chosen.map((x) => x.number), verdict, label, by_track: byTrack, seen };
  const isAbout = (x) => chosen.some((y) => x.number === y.number || (byTrack && x.track && x.track === y.track));
  const own = { group: grid.group, places };
  ownDecisions.push(own);
  pending.add(isAbout);
  sheet.pickOpen(places[0], places.length > 1);
  if (label && label !== "unknown") lastClass = label;
  clearTyped();
  const left = grid.chosen;
  save(async () => {
    let answer;
    try {
      await applyState((answer = await post("decide", body)));
    } finally {
      if (!answer?.edit && ownDecisions.includes(own)) ownDecisions.splice(ownDecisions.indexOf(own), 1);
      pending.delete(isAbout);
      sheet.show();
    }
    await sheet.loadMore();
    if (grid.chosen === left && !left.size) sheet.pickOpen(places[0], places.length > 1);
  });
  if (unseen) toast(`Only the ${number(places.length)} selected in view were decided, and not the other ${number(unseen)}.`);
  return true;
}

function chooseAgain(unseen) {
  const [place] = sheet.openPlaces().filter(sheet.isInView);
  sheet.choose(place === undefined ? [] : [place]);
  const isDone = !state.groups.find((x) => x.name === grid.group).left;
  if (unseen) toast("The selection was out of view, so nothing was decided.");
  else toast(isDone ? "This class is done. N goes to the next." : "No crop was selected, so nothing was decided.");
}

// After an undo its crops are selected, so the next key decides them afresh.
function undoOrRedo(undo) {
  const guess = undo ? ownDecisions.pop() : null;
  const isGuessed = guess?.group === grid.group;
  sheet.choose(isGuessed ? guess.places : []);
  sheet.scrollTo([...grid.chosen]);
  const left = grid.chosen;
  save(async () => {
    let answer;
    try {
      answer = await postUndoOrRedo(undo, state.revision);
    } finally {
      if (guess && !isOwn(answer?.edit)) ownDecisions.push(guess);
    }
    const { group, places } = answer;
    if (!undo && isOwn(answer.edit)) ownDecisions.push({ group, places });
    // If the operator has gone on from the right crops, the selection stays where they expect it.
    const hasMovedOn = () => grid.chosen !== left && isOwn(answer.edit) && isGuessed;
    if (places.length && !hasMovedOn()) sheet.open(group, places.at(-1));
    await applyState(answer);
    if (!places.length || hasMovedOn()) return;
    showGroup();
    sheet.scrollTo(places);
    const next = sheet.openPlaces().filter((x) => x > places[0] && sheet.isInView(x));
    sheet.choose(undo ? places : next.slice(0, 1), places);
  });
}

const typed = () => $("label").value.trim();
const isKnown = (label) => [lastClass, ...state.classes].some((x) => x.toLowerCase() === label.toLowerCase());

function showTyped() {
  $("label").placeholder = lastClass ? `${lastClass} (L, Enter)` : "Relabel as… (L)";
  $("accept").firstChild.textContent = typed() ? "Accept typed " : "Accept ";
}

// What was typed is about one decision, so that the next Accept does not save it again.
function clearTyped() {
  $("label").value = "";
  showTyped();
}

function accept() {
  const label = typed();
  if (!label) return decide("accept");
  const isNew = !isKnown(label);
  if (decide("relabel", label) && isNew) toast(`${label} is a new class.`);
}

function switchGroup(by) {
  const place = state.groups.findIndex((x) => x.name === grid.group) + by;
  openGroup(state.groups.at(place % state.groups.length).name);
}

function arrow(key) {
  const across = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  sheet.pick(grid.cursor + { Left: -1, Right: 1, Up: -across, Down: across }[key]);
}

bind([
  [["Left", "Right", "Up", "Down"], "Move; Shift-click and Ctrl-click select several", arrow],
  [["Ctrl+A"], "Select the undecided crops in view", () => sheet.choose(sheet.openPlaces().filter(sheet.isInView))],
  [["A"], "Accept the class that you typed, or else the proposed one", once(accept), "accept"],
  [["L"], "Relabel: type a class, then Enter. Enter alone gives the last one", () => $("label").select()],
  [["U"], "Not a sign: teach it as unknown", once(() => decide("relabel", "unknown")), "no-sign"],
  [["X"], "Reject: leave it out of the labels", once(() => decide("reject")), "reject"],
  [["T"], "Decide for whole tracks, or for single crops", once(() => $("by-track").click())],
  [["N", "P"], "Next class, previous class", (key) => switchGroup(key === "N" ? 1 : -1)],
  ...undoShortcuts(undoOrRedo),
]);

$("relabel").onsubmit = (event) => {
  event.preventDefault();
  const label = typed() || lastClass;
  if (!label) return;
  if (!isKnown(label) && newClass !== (newClass = label)) return toast(`${label} is a new class. Press Enter again to add it.`);
  decide("relabel", label);
  $("label").blur();
};
$("label").oninput = showTyped;
$("label").addEventListener("keydown", ({ key }) => key === "Escape" && clearTyped());
$("grid").onscroll = () => enqueue(sheet.loadMore);
document.title = `${state.name} · tsr review`;
$("name").textContent = state.name;
openGroup((state.groups.find((x) => x.name === sessionStorage.group) ?? state.groups[0]).name);
poll({ revision: () => state.revision, applyState, onReconnect: sheet.reloadMissing });
