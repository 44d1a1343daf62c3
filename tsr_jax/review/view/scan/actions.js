// What the operator can do: select, edit, and go somewhere.

import { toast } from "../dom.js";
import { Refusal, get, inTurn, post, save } from "../server.js";
import { camera, inView, moveTo, redraw } from "./camera.js";
import { showSelection, showState } from "./panels.js";
import { choice, state } from "./shared.js";
import * as tiles from "./tiles.js";

let lastAlarmRow = null;
// A segment that is selected, and not yet described.
let arriving = null;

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
  arriving = null;
  showSelection();
  redraw();
}

export function selectAt({ row, channel }) {
  select();
  const own = (arriving = { pixel: { row, channel } });
  inTurn(() => describe(own.pixel)).then((segment) => arriving === own && select(segment));
}

export function setType(kind) {
  const pixel = arriving?.pixel ?? choice.segment?.pixel;
  if (pixel) edit("type_segment", { ...pixel, kind });
  else if (choice.range) edit("type_range", { ...choice.range, kind });
  else toast("Click a segment, or drag over a range, first.");
}

// It goes by the segment as it is when its turn comes, since earlier edits may change the alarm.
export function dismiss() {
  const pixel = arriving?.pixel ?? choice.segment?.pixel;
  save(async () => {
    const segment = pixel && (await describe(pixel));
    if (!segment?.expected) throw new Refusal("Select a segment with an alarm first. N goes to the next.");
    await adopt(await post("dismiss", { ...pixel, is_false: !segment.is_dismissed }));
  });
}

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
