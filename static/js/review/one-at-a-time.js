import { all, byId, describe, isForOthers, itemOf, onDecide, onUndo, say } from "./controls.js";
import { decide, decisionOn, loaded, placeOf } from "./decisions.js";
import * as queue from "./queue.js";

const stage = byId("stage");
const titles = JSON.parse(stage.dataset.titles);
const prototypes = all("#prototypes .tile").map(itemOf);
const nearestOf = (item) => all(`[data-near="${item.prototype}"] .tile`).map(itemOf);
const sourceOf = (item) => prototypes.find((each) => each.prototype === item.prototype);
let current;

function titleOf({ prototype, rank }) {
  if (!prototype) return "A patch that the model is unsure about";
  return rank ? `Patch ${rank} near prototype ${prototype}` : `Prototype ${prototype}`;
}

function showStanding() {
  const decision = current && decisionOn(current);
  byId("standing").hidden = !decision;
  byId("standing").textContent = decision ? describe(decision) : "";
  byId("standing").dataset.standing = decision?.verdict ?? "";
}

function show(item) {
  current = item && (item.prototype ? item : (prototypes.find((each) => placeOf(each) === placeOf(item)) ?? item));
  stage.dataset.place = current ? placeOf(current) : "";
  byId("all-done").hidden = Boolean(current);
  byId("views").hidden = !current;
  byId("title").textContent = current ? titleOf(current) : "Nothing is left to ask";
  byId("near").hidden = byId("heat-choice").hidden = !current?.prototype;
  showStanding();
  if (!current) return;

  const pictures = queue.picturesOf(current);
  stage.ariaBusy = String(!pictures.ready);
  pictures.loaded.then(() => (stage.ariaBusy = String(Boolean(current) && !queue.picturesOf(current).ready)));
  byId("crop").replaceChildren(pictures.crop);
  byId("whole").replaceChildren(current.prototype && byId("heat").checked ? heated(current) : pictures.whole);
  byId("image-name").textContent = `${current.image}, ${titles[current.class] ?? current.class}`;
  for (const row of all("[data-near]")) row.hidden = Number(row.dataset.near) !== current.prototype;
  for (const tile of all(".tile")) tile.ariaCurrent = placeOf(itemOf(tile)) === placeOf(current) ? "true" : null;
}

function heated({ prototype, rank = 0 }) {
  const src = `${stage.dataset.runApi}/prototypes/${prototype}/picture?rank=${rank}&heat=true`;
  return Object.assign(new Image(), { src, alt: "Where the prototype matches this image" });
}

function step(list, from, by) {
  const at = list.findIndex((each) => from && placeOf(each) === placeOf(from));
  show(list.at(at < 0 ? 0 : (at + by) % list.length));
}

const family = () => (current?.prototype ? [sourceOf(current), ...nearestOf(current)] : [current]);
const ARROWS = {
  ArrowLeft: () => step(prototypes, current && sourceOf(current), -1),
  ArrowRight: () => step(prototypes, current && sourceOf(current), 1),
  ArrowUp: () => current && step(family(), current, -1),
  ArrowDown: () => current && step(family(), current, 1),
};

onDecide((verdict, reason) => {
  // Nobody decides on a picture that is not on the screen yet.
  if (!current || !queue.picturesOf(current).ready) return;
  decide([current], verdict, reason);
  say(`${describe({ verdict, reason })}.`);
  const nearby = current.rank ? nearestOf(current).slice(current.rank) : [];
  show(nearby.find((item) => !decisionOn(item)) ?? queue.next());
});
onUndo((patches) => {
  queue.putBack(patches);
  queue.next();
  show(patches[0]);
});
byId("keep-nearest").onclick = () => decide(nearestOf(current).filter((item) => !decisionOn(item)), "keep");
byId("heat").onchange = () => show(current);
for (const tile of all(".tile")) tile.onclick = () => show(itemOf(tile));

document.addEventListener("keydown", (event) => {
  if (isForOthers(event) || !ARROWS[event.key]) return;
  event.preventDefault();
  ARROWS[event.key]();
});
document.addEventListener("decisions-changed", showStanding);
document.addEventListener("decisions-saved", async () => {
  await queue.replan();
  if (!current) show(queue.next());
});
document.addEventListener("decided-elsewhere", () => {
  if (current && decisionOn(current)) show(queue.next());
  queue.replan();
});

const linked = prototypes.find((item) => `#${item.prototype}` === location.hash);
history.replaceState(null, "", location.pathname);
const first = linked ?? queue.next();
show(first);
// Decisions that were still unsaved at a reload are known only now.
loaded.then(() => !linked && first && placeOf(current ?? first) === placeOf(first) && show(queue.next()));
