import { call, showError, submit } from "./api.js";
import { Saver } from "./review-saving.js";

const byId = (id) => document.getElementById(id);
const root = byId("review");
const all = (selector) => [...root.querySelectorAll(selector)];
const tiles = all(".tile");
const prototypes = tiles.filter((tile) => tile.dataset.rank === "0");
const saver = new Saver(root.dataset.api, (error) => showError(byId("save-error"), error));
const BADGES = { keep: "✓", discard: "✕", skip: "–" };

let state = JSON.parse(root.dataset.state);
let current;

const decisionOn = (tile) => state.decisions[tile.dataset.patch];
const prototypeOf = (tile) => prototypes[tile.dataset.prototype - 1];
const nearestOf = (tile) => all(`[data-near="${tile.dataset.prototype}"] .tile`);
const wholeOf = (tile) => `${tile.dataset.picture}&heat=${byId("heat").checked}`;

function describe({ verdict, reason }) {
  if (verdict !== "discard") return verdict === "keep" ? "Kept" : "Skipped";
  return `Discarded: ${root.querySelector(`[data-reason="${reason}"]`).dataset.title}`;
}

/** Where a decision leads: on through these nearest patches, else to the next open prototype. */
function following(tile) {
  const after = (list, item) => list.slice(list.indexOf(item) + 1);
  const nearby = tile.dataset.rank === "0" ? [] : after(nearestOf(tile), tile);
  const order = [...nearby, ...after(prototypes, prototypeOf(tile)), ...prototypes];
  return order.find((each) => each !== tile && !decisionOn(each));
}

function render() {
  for (const tile of tiles) {
    const decision = decisionOn(tile);
    tile.dataset.standing = decision?.verdict ?? "";
    tile.title = decision ? describe(decision) : "";
    tile.querySelector(".badge").textContent = BADGES[decision?.verdict] ?? "";
    tile.ariaCurrent = tile === current ? "true" : null;
    tile.classList.toggle("open", tile === prototypeOf(current));
  }
  for (const count of all("[data-kept]")) count.textContent = state.kept[count.dataset.kept];

  const decision = decisionOn(current);
  byId("standing").hidden = !decision;
  byId("standing").textContent = decision ? describe(decision) : "";
  byId("standing").dataset.standing = decision?.verdict ?? "";
  const decided = prototypes.filter(decisionOn).length;
  const enough = Object.values(state.kept).every((kept) => kept >= root.dataset.wanted);
  byId("tally").textContent =
    decided < prototypes.length
      ? `${decided} of ${prototypes.length} prototypes decided.`
      : `All ${decided} prototypes decided. ${enough ? "Time to train again." : "Keep some nearest patches too."}`;
}

function show(tile) {
  current = tile;
  const { title, image, picture, prototype } = tile.dataset;
  byId("title").textContent = title;
  byId("image-name").textContent = image;
  byId("crop").src = `${picture}&crop=true`;
  byId("whole").src = wholeOf(tile);
  for (const row of all("[data-near]")) row.hidden = row.dataset.near !== prototype;
  history.replaceState(null, "", `#${prototype}`);
  render();

  const next = following(tile);
  if (!next) return;
  for (const source of [wholeOf(next), ...nearestOf(next).map((each) => each.querySelector("img").src)]) {
    new Image().src = source;
  }
}

function adopt(answer) {
  // While later decisions are on their way, an earlier answer would hide them.
  if (!answer || saver.unsaved) return;
  state = answer;
  render();
}

function decide(tile, verdict, reason = null) {
  const patch = Number(tile.dataset.patch);
  state.decisions[patch] = { verdict, reason };
  saver.decide({ patch, verdict, reason }).then(adopt);
}

async function undo() {
  const answer = await saver.undo();
  if (!answer) return;
  const places = [...prototypes, ...nearestOf(current), ...tiles];
  const hasPatch = (tile) => Number(tile.dataset.patch) === answer.last_patch;
  adopt(answer);
  show(places.find(hasPatch));
}

function step(list, from, by) {
  show(list.at((list.indexOf(from) + by) % list.length));
}

const ARROWS = {
  ArrowLeft: () => step(prototypes, prototypeOf(current), -1),
  ArrowRight: () => step(prototypes, prototypeOf(current), 1),
  ArrowUp: () => step([prototypeOf(current), ...nearestOf(current)], current, -1),
  ArrowDown: () => step([prototypeOf(current), ...nearestOf(current)], current, 1),
};

for (const tile of tiles) tile.onclick = () => show(tile);
for (const button of all("[data-verdict]")) {
  button.onclick = () => {
    decide(current, button.dataset.verdict, button.dataset.reason);
    show(following(current) ?? current);
  };
}
byId("keep-nearest").onclick = () => {
  for (const tile of nearestOf(current)) if (!decisionOn(tile)) decide(tile, "keep");
  render();
};
byId("undo").onclick = undo;
byId("heat").onchange = () => show(current);
byId("retrain").onsubmit = (event) => {
  event.preventDefault();
  submit(event.target, async () => {
    await saver.allSaved();
    return `/runs/${(await call("POST", `/api/v1/runs/${event.target.dataset.run}/retrain`)).id}`;
  });
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const control = all("[data-key]").find((each) => each.dataset.key === event.key.toLowerCase());
  if (!control && !ARROWS[event.key]) return;
  event.preventDefault();
  // A held key must not decide on patches that nobody has seen.
  if (!control) ARROWS[event.key]();
  else if (!event.repeat) control.click();
});

show(prototypes[location.hash.slice(1) - 1] ?? prototypes.find((tile) => !decisionOn(tile)) ?? prototypes[0]);
