// One table gives the shortcuts, their buttons, and the list that the page shows.

import { $, el } from "./dom.js";

function nameOf(event) {
  // By position, since digits need Shift on a French keyboard.
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  if (digit && !"+-=?[]".includes(event.key)) return event.ctrlKey || event.metaKey ? "" : digit;
  const isLetter = /^[a-z]$/i.test(event.key);
  const key = isLetter ? event.key.toUpperCase() : event.key.replace("Arrow", "").trim() || "Space";
  const control = (event.ctrlKey || event.metaKey) && !event.altKey ? "Ctrl+" : "";
  return control + (event.shiftKey && isLetter ? "Shift+" : "") + key;
}

// A key that is held down, or a double click, acts once. The second time would be about something else.
export const once = (act) => (key, event) => event.repeat || event.detail > 1 || act(key);

// A shortcut is its keys, what it does in words, a function of the key and the event, and
// perhaps a button's id.
export function bind(shortcuts) {
  shortcuts = [...shortcuts, [["?"], "This list", () => $("keys").showModal(), "help"]];
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=range], [type=checkbox])");
    if (isTyping && event.key === "Escape") event.target.blur();
    if (isTyping || document.querySelector("dialog[open]")) return;
    const name = nameOf(event);
    const act = shortcuts.find(([keys]) => keys.includes(name))?.[2];
    if (act) {
      event.preventDefault();
      act(name, event);
    }
  });
  for (const [keys, text, act, button] of shortcuts) {
    if (button) Object.assign($(button), { onclick: (event) => act(keys[0], event), title: `${text} (${keys[0]})` });
    const shown = keys.length > 4 ? [`${keys[0]} … ${keys.at(-1)}`] : keys;
    const caps = shown.map((x) => el("kbd", {}, x));
    $("key-list").append(el("dt", {}, ...caps), el("dd", {}, text));
  }
}

export const undoShortcuts = (undoOrRedo) => [
  [["Ctrl+Z"], "Undo", () => undoOrRedo(true), "undo"],
  [["Ctrl+Y", "Ctrl+Shift+Z"], "Redo", () => undoOrRedo(false), "redo"],
];
