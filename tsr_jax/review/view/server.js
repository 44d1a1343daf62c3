// Talks to the workbench. "Saved" is shown only when it has answered for every edit.

import { $, toast } from "./dom.js";

const CUT =
  "The workbench does not answer. Keep this tab open, and its edits will be sent when it does. " +
  "If it has stopped, start it again, open the address that it prints, and repeat what is not saved.";
const [PATIENCE_MS, RETRY_MS, PULSE_MS] = [30_000, 500, 1000];
const tab = crypto.randomUUID();
const ownEdits = new Set();
let queue = Promise.resolve();
// The changes sent so far, the edits that have no answer yet, and the requests being tried again.
let [sent, waiting, retrying] = [0, 0, 0];
let failure = "";

export class Refusal extends Error {}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A cut connection leaves it unknown whether the request arrived, so it is sent until it is answered.
async function answered(path, options) {
  for (let tries = 0; ; tries++) {
    try {
      const response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
      const bytes = await response.arrayBuffer();
      if (tries) retrying--;
      return { response, bytes };
    } catch {
      if (!tries) retrying++;
      banner(CUT);
      showSaving();
      await pause(RETRY_MS);
    }
  }
}

async function request(path, options) {
  const { response, bytes } = await answered(path, options);
  if (response.ok) return bytes;
  const { detail } = await parse(bytes).catch(() => ({}));
  if (typeof detail === "string") throw new Refusal(detail);
  if (response.status === 403) throw new Error("The workbench was started again. Open the address that it printed.");
  throw new Error(`The request failed (${response.status}).`);
}

const parse = (bytes) => new Response(bytes).json();

export const getBytes = request;

export const get = (path, query) => request(query ? `${path}?${new URLSearchParams(query)}` : path).then(parse);

// Call it only in turn. The key has the workbench apply it once, however often it is sent.
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": `${tab}:${++sent}` };
  const answer = await parse(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
  if (answer?.edit && path !== "step") ownEdits.add(answer.edit);
  return answer;
}

export const isCut = () => retrying > 0;

export const isOwn = (edit) => ownEdits.has(edit);

// Undoes or redoes, and says what. All tabs share one history.
export async function postStep(back, seen) {
  const answer = await post("step", { back, seen });
  toast(answer.news + (isOwn(answer.edit) ? "" : " That edit was made in another tab, or earlier."));
  return answer;
}

function showSaving() {
  const unsaved = `${waiting} ${waiting > 1 ? "edits" : "edit"} not saved yet`;
  $("saved").textContent = waiting ? (retrying ? unsaved : "Saving…") : failure || "Saved";
  $("saved").className = (waiting ? retrying : failure) ? "bad" : waiting ? "" : "good";
}

// Runs edits, and whatever else changes the page's state, one after another.
export function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

// The cause of a failure stays up for its time, even if the next key is already pressed.
export function save(work) {
  if (!waiting++) {
    if (!failure) $("toast").hidden = true;
    failure = "";
  }
  showSaving();
  return inTurn(async () => {
    try {
      await work();
    } catch (error) {
      failure = error instanceof Refusal ? "No change made" : "Last edit not saved";
      toast(error.message);
      await catchUp().catch(() => {});
    }
    waiting--;
    showSaving();
  });
}

let follower;

async function catchUp() {
  const next = await get("state");
  if (next.revision <= follower.revision()) return;
  await follower.adopt(next);
  if (next.news && !failure) toast(`In another tab: ${next.news}`);
}

// Asks every second what has changed, as another tab may have done. `revision` gives that which the
// page shows, and `adopt` shows a later state. `onReturn` is for the end of a cut.
export async function watch({ revision, adopt, onPulse, onReturn }) {
  follower = { revision, adopt };
  for (;;) {
    try {
      const pulse = await get("pulse");
      if (!retrying && !$("banner").hidden) {
        $("banner").hidden = true;
        onReturn?.();
      }
      onPulse?.(pulse);
      await inTurn(() => pulse.revision > revision() && catchUp());
    } catch (error) {
      banner(error.message);
    }
    await pause(PULSE_MS);
  }
}

export function banner(text) {
  $("banner").textContent = text;
  $("banner").hidden = false;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
