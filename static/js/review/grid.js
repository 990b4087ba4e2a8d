import { all, byId, isForOthers, onDecide, onUndo } from "./controls.js";
import { allSaved } from "./decisions.js";
import { allDecided, decideTicked, tickAll } from "./picking.js";

const boxes = all(".pick input");

async function showNext() {
  await allSaved();
  scrollTo(0, 0); // A reload keeps the place, and the new patches begin at the top.
  location.reload();
}

onDecide((verdict, reason) => {
  decideTicked(verdict, reason);
  if (byId("next") && boxes.length && allDecided()) showNext();
});
onUndo((patches) => {
  const shown = all(".pick").map((tile) => JSON.parse(tile.dataset.item).image_id);
  if (!patches.every((patch) => shown.includes(patch.image_id))) showNext();
});
byId("tick-all").onclick = tickAll;
byId("next")?.addEventListener("click", showNext);

document.addEventListener("keydown", (event) => {
  if (isForOthers(event) || !boxes.length) return;
  const across = getComputedStyle(byId("picks")).gridTemplateColumns.split(" ").length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!by) return;
  event.preventDefault();
  const at = boxes.indexOf(document.activeElement);
  boxes[at < 0 ? 0 : at + by]?.focus();
});
