// The text around the strips: the selection, the alarms, the photo and the values under the pointer.

import { $, el, number } from "../dom.js";
import { goToAlarm } from "./actions.js";
import { camera, inView, isSelectionInView, overlap, selectedRows } from "./camera.js";
import { chainage, choice, nearest, metadata, state } from "./store.js";
import { transient } from "./strips.js";
import { valuesAt } from "./tiles.js";

const LISTED = 60;
const FAR_ROWS = 125;
let listed = "";

export function showState() {
  $("undo").disabled = !state.can_undo;
  $("redo").disabled = !state.can_redo;
  const open = state.alarms.filter((x) => !x.is_dismissed).length;
  $("alarm-count").textContent = metadata.has_rules ? number(open) : "not checked";
  const km = (x) => number(x / 1000, 2);
  $("progress").textContent = `${km(state.checked_m)} of ${km(metadata.length_m)} km checked`;
  $("models").textContent = `${metadata.country} · ${state.model} · ${state.checker}`;
}

export function showSelection() {
  const { segment, range } = choice;
  const facts = [];
  if (segment) {
    facts.push(["Type", segment.kind + (segment.is_typed ? ", set by hand" : "")]);
    facts.push(["Length", `${segment.is_longer ? "over " : ""}${number(segment.length_m, 2)} m`]);
    const verdict = segment.rl_mean < metadata.threshold ? `, below ${metadata.threshold}` : ", passes";
    facts.push(["Mean RL", segment.rl_mean === null ? "not measurable" : number(segment.rl_mean, 1) + verdict]);
    if (segment.contrast !== null) facts.push(["Over road", `${number(segment.contrast, 1)} times`]);
  } else if (range) {
    const ends = [range.start, range.stop - 1].map((x) => valuesAt(x)?.chainage);
    if (!ends.includes(undefined)) facts.push(["From", chainage(ends[0])], ["To", chainage(ends[1])]);
  }
  $("selection").replaceChildren(...facts.flatMap(([x, y]) => [el("dt", {}, x), el("dd", {}, y)]));
  $("hint").hidden = Boolean(segment || range);
  showButtons();
}

function showButtons() {
  const [isInView, alarm] = [isSelectionInView(), choice.segment?.alarm];
  for (const button of $("types").children) button.disabled = !isInView;
  $("dismiss").disabled = !(isInView && alarm && !alarm.is_dismissed);
  $("restore").disabled = !(isInView && alarm?.is_dismissed);
  $("check").firstChild.textContent = `Mark ${choice.range && overlap(selectedRows()) ? "range" : "view"} checked`;
}

// A long route has thousands, so only those near the view are in the page.
function showAlarms() {
  const current = nearest(state.alarms, (x) => Math.abs(x.row - camera.middle));
  const place = state.alarms.indexOf(current);
  if (listed === (listed = `${state.revision} ${place}`)) return;
  const items = state.alarms.slice(Math.max(place - LISTED, 0), place + LISTED).map((alarm) => {
    const className = `${alarm.is_dismissed ? "dismissed" : ""} ${alarm === current ? "current" : ""}`;
    const head = el("b", {}, chainage(alarm.at_m), el("span", {}, alarm.kind));
    return el("button", { className, onclick: () => goToAlarm(alarm) }, head, `Expected ${alarm.expected}`);
  });
  $("alarms").replaceChildren(...items);
  $("alarms").querySelector(".current")?.scrollIntoView({ block: "nearest" });
}

// One photo is on its way at a time, so that scrolling past many does not queue them all.
function showPhoto() {
  const photo = nearest(metadata.photos, (x) => Math.abs(x.row - camera.middle));
  const source = `api/photo/${metadata.photos.indexOf(photo)}`;
  const { start, stop } = inView();
  $("photo").classList.toggle("far", photo?.row < start - FAR_ROWS || photo?.row > stop + FAR_ROWS);
  if (!photo || !$("photo").complete || $("photo").getAttribute("src") === source) return;
  const show = (text) => () => {
    $("photo-name").textContent = `${photo.name}${text}`;
    showPhoto();
  };
  const [onload, onerror] = [show(` at ${chainage(photo.at_m)}`), show(" cannot be read")];
  Object.assign($("photo"), { src: source, onload, onerror });
}

function showValues() {
  const { row, channel } = transient.hover ?? {};
  const values = channel !== undefined && valuesAt(row, channel);
  const offset = ((channel + 0.5) / metadata.channels - 0.5) * metadata.width_m;
  const parts = values && [
    chainage(values.chainage, 1),
    `offset ${number(offset, 2)} m`,
    Number.isNaN(values.rl) ? "not measured" : `RL ${number(values.rl)} mcd/m²/lx`,
    values.l >= 0 && `L ${number(values.l)} cd/m²`,
    values.type?.text,
  ];
  $("values").replaceChildren(...(parts || []).filter(Boolean).map((x) => el("span", {}, x)));
}

export function followView() {
  showButtons();
  showAlarms();
  showPhoto();
  showValues();
}
