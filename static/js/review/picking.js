// Deciding on several ticked tiles at once.
import { all, describe, itemOf, say } from "./controls.js";
import { decide, decisionOn } from "./decisions.js";

const boxOf = (tile) => tile.querySelector("input");
const undecided = () => all(".pick").filter((tile) => !decisionOn(itemOf(tile)));

export const allDecided = () => !undecided().length;

export function decideTicked(verdict, reason) {
  const ticked = all(".pick").filter((tile) => boxOf(tile).checked);
  decide(ticked.map(itemOf), verdict, reason);
  say(ticked.length ? `${describe({ verdict, reason })} (${ticked.length}).` : "Tick some patches first.");
  for (const tile of ticked) boxOf(tile).checked = false;
}

/** Tick those that are undecided, or else all. If they are ticked already, clear them. */
export function tickAll() {
  const wanted = allDecided() ? all(".pick") : undecided();
  const tick = !wanted.every((tile) => boxOf(tile).checked);
  for (const tile of all(".pick")) boxOf(tile).checked = tick && wanted.includes(tile);
}
