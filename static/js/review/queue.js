// The patches to come, with their pictures loaded ahead.
import { call } from "../api.js";
import { cellAt, decisionOn, placeOf } from "./decisions.js";

const LOADED_AHEAD = 5;
// Work for later patches waits this long, so that the present one is painted first.
const PAINT_MILLISECONDS = 60;
const RETRY_MILLISECONDS = 1000;

const { runApi, queue } = document.getElementById("stage").dataset;
const pictures = new Map();
let items = JSON.parse(queue);
let asking = null;
let askAgain = false;

async function load(image, url) {
  for (;;) {
    image.src = url;
    try {
      return await image.decode();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

export const pictureUrl = (item) => `${runApi}/images/${item.image_id}/picture?cell=${cellAt(item.box)}`;

export function picturesOf(item) {
  if (!pictures.has(placeOf(item))) {
    const [crop, whole] = [new Image(), new Image()];
    [crop.alt, whole.alt] = ["The patch, enlarged", "The patch in its whole image"];
    const entry = { crop, whole, ready: false };
    const both = [load(crop, `${pictureUrl(item)}&crop=true`), load(whole, pictureUrl(item))];
    entry.loaded = Promise.all(both).then(() => (entry.ready = true));
    pictures.set(placeOf(item), entry);
    if (pictures.size > 100) pictures.delete(pictures.keys().next().value);
  }
  return pictures.get(placeOf(item));
}

export function next() {
  items = items.filter((item) => !decisionOn(item));
  setTimeout(() => items.slice(0, LOADED_AHEAD).forEach(picturesOf), PAINT_MILLISECONDS);
  return items[0];
}

export function putBack(patches) {
  const places = new Set(patches.map(placeOf));
  items = [...patches, ...items.filter((item) => !places.has(placeOf(item)))];
}

/** Let the decisions so far choose what follows the patches that are loaded already. */
export function replan() {
  askAgain = Boolean(asking);
  return (asking ??= ask().finally(() => {
    asking = null;
    if (askAgain) replan();
  }));
}

async function ask() {
  await new Promise((resolve) => setTimeout(resolve, PAINT_MILLISECONDS));
  next();
  const held = items.slice(0, LOADED_AHEAD).flatMap((item) => [item.image_id, cellAt(item.box)]);
  const query = new URLSearchParams(held.map((number) => ["held", number]));
  const answer = await call("GET", `${runApi}/review/patches?${query}`).catch(() => null);
  if (!answer) return new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS)).then(ask);
  const first = items.slice(0, LOADED_AHEAD);
  items = answer.items;
  putBack(first);
  next();
}
