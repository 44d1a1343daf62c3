// Talks to the workbench. "Saved" is shown only when it has answered for every edit.

import { $, toast } from "./dom.js";

const OFFLINE_TEXT =
  "The workbench does not answer. Keep this tab open, and its edits will be sent when it does. " +
  "If it has stopped, start it again, open the address that it prints, and repeat what is not saved.";
const [TIMEOUT_MS, RETRY_MS, HEARTBEAT_MS] = [30_000, 500, 1000];
const tab = crypto.randomUUID();
const ownEdits = new Set();
let queue = Promise.resolve();
// The changes sent so far, the edits that have no answer yet, and the requests being tried again.
let [sent, waiting, retrying] = [0, 0, 0];
let failure = "";

export class UserError extends Error {}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A lost connection leaves it unknown whether the request arrived, so it is sent until it is answered.
async function fetchWithRetry(path, options) {
  for (let tries = 0; ; tries++) {
    try {
      const response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
      const bytes = await response.arrayBuffer();
      if (tries) retrying--;
      return { response, bytes };
    } catch {
      if (!tries) retrying++;
      banner(OFFLINE_TEXT);
      showSaving();
      await pause(RETRY_MS);
    }
  }
}

async function request(path, options) {
  const { response, bytes } = await fetchWithRetry(path, options);
  if (response.ok) return bytes;
  const { detail } = await parse(bytes).catch(() => ({}));
  if (typeof detail === "string") throw new UserError(detail);
  if (response.status === 403) throw new Error("The workbench was started again. Open the address that it printed.");
  throw new Error(`The request failed (${response.status}).`);
}

const parse = (bytes) => new Response(bytes).json();

export const getBytes = request;

export const get = (path, query) => request(query ? `${path}?${new URLSearchParams(query)}` : path).then(parse);

// Call it only through `enqueue`. The key makes the server apply it once, however often it is sent.
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": `${tab}:${++sent}` };
  const answer = await parse(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
  if (answer?.edit && path !== "undo_or_redo") ownEdits.add(answer.edit);
  return answer;
}

export const isOffline = () => retrying > 0;

export const isOwn = (edit) => ownEdits.has(edit);

// Undoes or redoes, and says what. All tabs share one history.
export async function postUndoOrRedo(undo, revision) {
  const answer = await post("undo_or_redo", { undo, revision });
  toast(answer.notice + (isOwn(answer.edit) ? "" : " That edit was made in another tab, or earlier."));
  return answer;
}

function showSaving() {
  const unsaved = `${waiting} ${waiting > 1 ? "edits" : "edit"} not saved yet`;
  $("saved").textContent = waiting ? (retrying ? unsaved : "Saving…") : failure || "Saved";
  $("saved").className = (waiting ? retrying : failure) ? "bad" : waiting ? "" : "good";
}

// Runs edits, and whatever else changes the page's state, one after another.
export function enqueue(work) {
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
  return enqueue(async () => {
    try {
      await work();
    } catch (error) {
      failure = error instanceof UserError ? "No change made" : "Last edit not saved";
      toast(error.message);
      await syncState().catch(() => {});
    }
    waiting--;
    showSaving();
  });
}

let subscriber;

async function syncState() {
  const next = await get("state");
  if (next.revision <= subscriber.revision()) return;
  await subscriber.applyState(next);
  if (next.notice && !failure) toast(`In another tab: ${next.notice}`);
}

// Polls every second for changes, which another tab may have made. `revision` returns the one that
// the page shows, `applyState` shows a later state, and `onReconnect` runs when the connection is back.
export async function poll({ revision, applyState, onHeartbeat, onReconnect }) {
  subscriber = { revision, applyState };
  for (;;) {
    try {
      const heartbeat = await get("heartbeat");
      if (!retrying && !$("banner").hidden) {
        $("banner").hidden = true;
        onReconnect?.();
      }
      onHeartbeat?.(heartbeat);
      await enqueue(() => heartbeat.revision > revision() && syncState());
    } catch (error) {
      banner(error.message);
    }
    await pause(HEARTBEAT_MS);
  }
}

export function banner(text) {
  $("banner").textContent = text;
  $("banner").hidden = false;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
