// What the operator can do: select, edit, and go somewhere.

import { toast } from "../dom.js";
import { UserError, get, enqueue, post, postUndoOrRedo, save } from "../server.js";
import { camera, inView, isSelectionInView, moveTo, overlap, redraw, selectedRows } from "./camera.js";
import { showSelection, showState } from "./panels.js";
import { choice, state } from "./store.js";
import { transient } from "./strips.js";
import * as tiles from "./tiles.js";

const OUT_OF_VIEW = "The selection is out of view, so nothing was changed. Go back to it, or select something here.";
let lastAlarmRow = null;
// A segment that is selected, and not yet described.
let pendingSelection = null;

export async function applyState(next) {
  Object.assign(state, next);
  tiles.invalidateKinds();
  const { start, stop } = inView();
  const { pixel } = choice.segment ?? {};
  const again = pixel && describe(pixel).then((x) => choice.segment?.pixel === pixel && (choice.segment = x));
  await Promise.allSettled([...tiles.load(start, stop), again]);
  showState();
  showSelection();
  redraw();
}

export function edit(path, body) {
  transient.changed = null;
  return save(async () => applyState(await post(path, body)));
}

const describe = (pixel) => get("segment", pixel).then((x) => ({ ...x, pixel }), () => null);

export function select(segment = null, range = null) {
  Object.assign(choice, { segment, range });
  choice.shown = overlap(selectedRows() ?? [0, 0]);
  pendingSelection = transient.changed = null;
  showSelection();
  redraw();
}

export function selectAt({ row, channel }) {
  select();
  const own = (pendingSelection = { pixel: { row, channel } });
  enqueue(() => describe(own.pixel)).then((segment) => pendingSelection === own && select(segment));
}

const isInView = () => (pendingSelection ? overlap([pendingSelection.pixel.row, pendingSelection.pixel.row + 1]) > 0 : isSelectionInView());

export function setType(kind) {
  const pixel = pendingSelection?.pixel ?? choice.segment?.pixel;
  if (!pixel && !choice.range) toast("Click a segment, or drag over a range, first.");
  else if (!isInView()) toast(OUT_OF_VIEW);
  else edit(pixel ? "type_segment" : "type_range", { ...(pixel ?? choice.range), kind });
}

// Applies to the alarm that the page shows or, if it shows none yet, to the one that the queued edits raise.
export function dismiss(isFalse = true) {
  const [pixel, shown, view] = [pendingSelection?.pixel ?? choice.segment?.pixel, choice.segment?.alarm, inView()];
  if (pixel && !isInView()) return toast(OUT_OF_VIEW);
  save(async () => {
    const alarm = shown ?? (pixel && (await describe(pixel)))?.alarm;
    if (!alarm) throw new UserError("Select a segment with an alarm first. N goes to the next.");
    if (!overlap([alarm.row, alarm.end_row], view)) throw new UserError("Its alarm is out of view, at the segment's start.");
    await applyState(await post("dismiss", { ...pixel, is_false: isFalse, seen: alarm.expected }));
  });
}

// The range stays selected, so that a second press is about it too, and not about the view.
export function check(isChecked) {
  const [view, isRange] = [inView(), choice.range && overlap(selectedRows())];
  if (isRange && !isSelectionInView()) toast(OUT_OF_VIEW);
  else if (!isRange && !tiles.isLoaded(view.start, view.stop)) toast("This stretch is not drawn yet, so nothing was changed.");
  else edit("check", { ...(isRange ? choice.range : view), is_checked: isChecked });
}

export const undoOrRedo = (undo) =>
  save(async () => {
    const next = await postUndoOrRedo(undo, state.revision);
    const [[first, end], { start, stop }] = [next.rows, inView()];
    const visibleRows = Math.min(end - first, stop - start);
    if (overlap(next.rows) < 0.9 * visibleRows) moveTo(first + visibleRows / 2);
    transient.changed = next.rows;
    await applyState(next);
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
export function savePosition() {
  sessionStorage.camera = Math.round(camera.middle);
}
