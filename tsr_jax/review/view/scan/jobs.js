// The dialog for the background jobs: exporting and retraining.

import { $, el, number, toast } from "../dom.js";
import { once } from "../keys.js";
import { get, enqueue, post } from "../server.js";

const NAMES = { paint: ["Paint model", "pixels"], checker: ["Checker", "alarms"] };
let last;

// Queued, so that it includes the edits that are still on their way.
async function start(path, body) {
  try {
    await enqueue(() => post(path, body));
    showJob((await get("heartbeat")).job);
  } catch (error) {
    $("job-error").textContent = error.message;
    if (!$("job").open) toast(error.message);
  }
}

const ticked = () => [...$("proposal").querySelectorAll(":checked")].map((x) => x.value);
const updateAcceptButton = () => ($("accept").disabled = !ticked().length);

function comparison(name, figures) {
  const [title, unit] = NAMES[name];
  if (typeof figures === "string") return el("p", { className: "faint" }, `${title} not retrained. ${figures}`);
  const percent = (x) => (x.f1 === null ? "–" : `${number(100 * x.f1, 1)}%`);
  const row = (label, pair, text, better) => {
    const gain = Math.sign(better(pair[1]) - better(pair[0]));
    const after = el("td", { className: ["bad", "", "good"][gain + 1] ?? "" }, text(pair[1]));
    return el("tr", {}, el("th", {}, label), el("td", {}, text(pair[0])), after);
  };
  const [before, after] = figures.held_out.map((x) => x.mistakes);
  const hasForgotten = figures.usual[1].f1 < figures.usual[0].f1 - 0.01;
  const isBetter = after < before && !hasForgotten;
  const box = el("input", { type: "checkbox", checked: isBetter, value: name, onchange: updateAcceptButton });
  const verdict = hasForgotten
    ? "It has become worse on other roads."
    : after < before
      ? "It makes fewer mistakes on your road."
      : "No gain shows. The old model drew what you left unchanged, so correct more, or tick it to take it anyway.";
  const head = el("tr", {}, el("th", {}, el("label", {}, box, title)), el("td", {}, "Before"), el("td", {}, "After"));
  const held = `${number(figures.held_out_m)} m held out`;
  return el(
    "table",
    {},
    el("caption", { className: isBetter ? "good" : "faint" }, verdict),
    el("thead", {}, head),
    figures.held_out_m
      ? row(`Wrong ${unit} in ${held}`, figures.held_out, (x) => number(x.mistakes), (x) => -x.mistakes)
      : el("tr", {}, el("th", { colSpan: 3 }, "Too little is corrected for any to be held out.")),
    figures.held_out_m > 0 && row(`F1 in ${held}`, figures.held_out, percent, (x) => x.f1),
    row("F1 on simulated roads, to show forgetting", figures.usual, percent, (x) => Math.round(200 * x.f1)),
  );
}

function outcome({ models, folder, files }) {
  if (models) {
    const text = "It is now in use for this scan, here and in tsr survey, until its file is moved away:";
    return [el("p", {}, text), ...Object.values(models).map((x) => el("code", {}, x))];
  }
  if (!folder) return [];
  const link = (name) => el("a", { href: `api/exported/${encodeURIComponent(name)}`, download: name }, name);
  return [el("p", {}, "Written to"), el("code", {}, folder), el("div", { className: "files" }, ...files.map(link))];
}

export function showJob(job) {
  const { running, progress, error, result, proposal } = job;
  const percent = progress ? ` ${Math.round(100 * progress)}%` : "…";
  $("retrain").textContent = running ? running + percent : proposal ? "Review new model" : "Retrain";
  $("retrain").classList.toggle("primary", Boolean(proposal));
  if (last?.running && !running && !$("job").open) toast(error ?? `${last.running} has ended.`);
  if (JSON.stringify(last) === JSON.stringify((last = job))) return;
  $("running").hidden = !running;
  $("running-text").textContent = `${running}. You can close this and go on editing.`;
  if (progress && progress < 1) $("bar").value = progress;
  else $("bar").removeAttribute("value");
  $("job-error").textContent = error ?? "";
  $("outcome").replaceChildren(...outcome(result ?? {}));
  $("proposal").replaceChildren(...Object.entries(proposal ?? {}).map((x) => comparison(...x)));
  updateAcceptButton();
  $("start").hidden = Boolean(running || proposal || (result?.models && $("job").open));
  $("accept").hidden = $("discard").hidden = !proposal;
  $("stop").hidden = running !== "Retraining";
}

function open(mode) {
  $("job").dataset.mode = mode;
  $("start").hidden = Boolean(last?.running || last?.proposal);
  $("job").showModal();
}

$("job").onclose = () => ($("job-error").textContent = "");
$("retrain").onclick = () => open("retrain");
$("export").onclick = () => open("export");

// These buttons take each other's places, so the second half of a double click would hit another.
const onClick = (id, act) => ($(id).onclick = (event) => once(act)(id, event));
onClick("start", () => start("retrain"));
onClick("stop", () => start("stop"));
onClick("discard", () => start("discard"));
onClick("accept", () => start("accept", { parts: ticked() }));
onClick("export-stretches", () => start("export_stretches"));
onClick("export-report", () => {
  const body = { interval_m: $("interval").valueAsNumber, pixels: $("pixels").checked };
  if ($("interval").reportValidity()) start("export_report", body);
});
