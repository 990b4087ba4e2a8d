// Pointing at a place in an image: to decide on it, or to be offered training patches like it.
import { call, showError } from "../api.js";
import { byId, describe, mark, markTiles, onDecide, onUndo, say } from "./controls.js";
import { cellAt, decide, decisionsIn, side } from "./decisions.js";
import { decideTicked, tickAll } from "./picking.js";

const picture = byId("pointable");
const { similar, runApi } = picture.dataset;
const imageId = Number(picture.dataset.teaches);
const within = (at) => Math.max(0, Math.min(at, side - 1));
let box, latest, timer;

function place(element, [left, top, right, bottom]) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${share * 100}%`).join(" ");
}

function pointAt(column, row) {
  box = [within(column), within(row), within(column) + 1, within(row) + 1].map((edge) => edge / side);
  place(byId("cursor"), box);
  byId("cursor").hidden = byId("pointed").hidden = false;
  say(`Row ${within(row) + 1}, column ${within(column) + 1}.`);
  if (imageId) return byId("pointed").scrollIntoView({ block: "nearest" });
  byId("picks").replaceChildren();
  latest = null;
  clearTimeout(timer);
  timer = setTimeout(offerSimilar, 150);
}

async function offerSimilar() {
  const request = (latest = call("GET", `${similar}?cell=${cellAt(box)}`));
  const alert = byId("similar-error");
  showError(alert, null);
  say("Looking for similar training patches…");
  const items = await request.catch((error) => showError(alert, error));
  if (request !== latest || !items) return;
  byId("picks").replaceChildren(...items.map(tileFor));
  markTiles();
  byId("pointed").scrollIntoView({ block: "nearest" });
  say("");
}

function tileFor(item) {
  const tile = byId("pick").content.firstElementChild.cloneNode(true);
  tile.dataset.item = JSON.stringify(item);
  const src = `${runApi}/images/${item.image_id}/picture?cell=${item.cell}&crop=true`;
  Object.assign(tile.querySelector("img"), { src, alt: `A patch of ${item.image}` });
  return tile;
}

function showMarks() {
  const marks = decisionsIn(imageId).map((decision) => {
    const element = byId("mark").content.firstElementChild.cloneNode(true);
    place(element, decision.box);
    mark(element, decision);
    return element;
  });
  byId("marks").replaceChildren(...marks);
}

picture.onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = picture.getBoundingClientRect();
  pointAt(Math.floor(((clientX - left) / width) * side), Math.floor(((clientY - top) / height) * side));
};
picture.onkeydown = (event) => {
  const by = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!by || event.altKey) return;
  event.preventDefault();
  if (box) pointAt(Math.round(box[0] * side) + by[0], Math.round(box[1] * side) + by[1]);
  else pointAt(side >> 1, side >> 1);
};

onDecide((verdict, reason) => {
  if (!imageId) return decideTicked(verdict, reason);
  decide([{ ...JSON.parse(picture.dataset.about), image_id: imageId, box }], verdict, reason);
  say(`${describe({ verdict, reason })}. It counts the next time that you train.`);
});
onUndo();
byId("tick-all")?.addEventListener("click", tickAll);
document.addEventListener("decisions-changed", showMarks);
