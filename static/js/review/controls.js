// The buttons and keys that every way of deciding shares.
import { decisionOn, loaded, undo } from "./decisions.js";

const BADGES = { keep: "✓", discard: "✕", skip: "–" };

export const byId = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const itemOf = (element) => JSON.parse(element.dataset.item);

export function describe({ verdict, reason }) {
  if (verdict !== "discard") return verdict === "keep" ? "Kept" : "Skipped";
  return `Discarded: ${document.querySelector(`[data-reason="${reason}"]`).dataset.title}`;
}

export function mark(element, decision) {
  element.dataset.standing = decision?.verdict ?? "";
  element.title = decision ? describe(decision) : "";
  element.querySelector(".badge").textContent = BADGES[decision?.verdict] ?? "";
}

export function markTiles() {
  for (const tile of all("[data-item]")) mark(tile, decisionOn(itemOf(tile)));
}

export const say = (text) => (byId("said").textContent = text);

export function onDecide(act) {
  for (const button of all("[data-verdict]")) {
    button.onclick = () => act(button.dataset.verdict, button.dataset.reason ?? null);
  }
}

export function onUndo(after = () => {}) {
  byId("undo").onclick = async () => {
    await loaded;
    const patches = undo();
    const what = patches.length > 1 ? `${patches.length} decisions` : patches[0] && describe(patches[0]);
    say(what ? `Undone: ${what.toLowerCase()}.` : "There is nothing to undo.");
    if (what) after(patches);
  };
}

/** Whether a key belongs to a field or a dialog, or is one of the browser's own shortcuts. */
export const isForOthers = (event) =>
  event.ctrlKey || event.metaKey || event.altKey ||
  event.target.matches("select, textarea, input:not([type=checkbox])") ||
  document.querySelector("dialog[open]");

document.addEventListener("keydown", (event) => {
  if (isForOthers(event)) return;
  const control = all("[data-key]").find((each) => each.dataset.key === event.key.toLowerCase());
  if (!control?.checkVisibility()) return;
  event.preventDefault();
  // A held key must not decide on patches that nobody has seen.
  if (!event.repeat) control.click();
});
document.addEventListener("decisions-changed", markTiles);
