// Talks to the workbench. "Saved" is shown only when it has answered for every edit.

import { $, toast } from "./dom.js";

const GONE = "The workbench has stopped. Start it again, and open the address that it prints.";

export class Refusal extends Error {}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  if (typeof detail === "string") throw new Refusal(detail);
  throw new Error(`The request failed (${response.status}).`);
}

export const get = async (path, query) =>
  (await request(query ? `${path}?${new URLSearchParams(query)}` : path)).json();

export const getBytes = async (path) => (await request(path)).arrayBuffer();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

let queue = Promise.resolve();
let waiting = 0;
let failure = "";

function showSaving() {
  $("saved").textContent = waiting ? "Saving…" : failure || "Saved";
  $("saved").className = waiting ? "" : failure ? "bad" : "good";
}

// Runs edits, and whatever else changes the page's state, one after another.
export function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

export function save(work) {
  if (!waiting++) [failure, $("toast").hidden] = ["", true];
  showSaving();
  return inTurn(work)
    .catch((error) => {
      failure = error instanceof Refusal ? "No change made" : "Last edit not saved";
      toast(error.message);
    })
    .finally(() => {
      waiting--;
      showSaving();
    });
}

// Asks every second what has changed, as another tab may have done.
export async function watch(onPulse) {
  try {
    const pulse = await get("pulse");
    $("banner").hidden = true;
    await onPulse(pulse);
  } catch (error) {
    banner(error.message);
  }
  setTimeout(() => watch(onPulse), 1000);
}

export function banner(text) {
  $("banner").textContent = text;
  $("banner").hidden = false;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
