// What the operator can do: select, edit, and go somewhere.

import { toast } from "../dom.js";
import { get, inTurn, post, save } from "../server.js";
import { camera, inView, moveTo, redraw } from "./camera.js";
import { showSelection, showState } from "./panels.js";
import { choice, state } from "./shared.js";
import * as tiles from "./tiles.js";

let lastAlarmRow = null;

export async function adopt(next) {
  Object.assign(state, next);
  tiles.forgetKinds();
  const { start, stop } = inView();
  const { pixel } = choice.segment ?? {};
  const again = pixel && describe(pixel).then((x) => choice.segment?.pixel === pixel && select(x));
  await Promise.allSettled([...tiles.load(start, stop), again]);
  showState();
  redraw();
}

export const edit = (path, body) => save(async () => adopt(await post(path, body)));

const describe = (pixel) => get("segment", pixel).then((x) => ({ ...x, pixel }), () => null);

export function select(segment = null, range = null) {
  Object.assign(choice, { segment, range });
  showSelection();
  redraw();
}

export const selectAt = ({ row, channel }) =>
  inTurn(async () => select(await describe({ row, channel })));

// In turn, since the selection may still be on its way.
export const setType = (kind) =>
  inTurn(() => {
    const { segment, range } = choice;
    if (segment) edit("type_segment", { ...segment.pixel, kind });
    else if (range) edit("type_range", { ...range, kind });
    else toast("Click a segment, or drag over a range, first.");
  });

export const dismiss = () =>
  inTurn(() => {
    const { segment } = choice;
    if (segment?.expected) edit("dismiss", { ...segment.pixel, is_false: !segment.is_dismissed });
    else toast("Select a segment with an alarm first. N goes to the next.");
  });

export function check(isChecked) {
  edit("check", { ...(choice.range ?? inView()), is_checked: isChecked });
  select();
}

export const step = (back) =>
  save(async () => {
    const next = await post("step", { back, seen: state.revision });
    const { start, stop } = inView();
    if (next.rows[1] < start || next.rows[0] > stop) moveTo(next.rows[0]);
    await adopt(next);
  });

export function goToAlarm(alarm) {
  lastAlarmRow = alarm.row;
  moveTo(alarm.row);
  selectAt(alarm);
}

// From the last one visited while that is in view, and otherwise from the edge of the view.
export function nextAlarm(direction) {
  const { start, stop } = inView();
  const isShown = lastAlarmRow !== null && lastAlarmRow >= start - 1 && lastAlarmRow <= stop;
  const from = isShown ? lastAlarmRow : direction > 0 ? start - 1 : stop;
  const open = state.alarms.filter((x) => !x.is_dismissed);
  const alarm = direction > 0 ? open.find((x) => x.row > from) : open.findLast((x) => x.row < from);
  if (alarm) goToAlarm(alarm);
  else toast(`There is no ${direction > 0 ? "later" : "earlier"} inconsistency.`);
}

export const goToChainage = (chainage) =>
  get("row", { chainage }).then(moveTo, (error) => toast(error.message));

// A reload comes back to the same place.
export function remember() {
  sessionStorage.camera = Math.round(camera.middle);
}
