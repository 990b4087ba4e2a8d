import { call, showError, submit } from "../api.js";

const byId = (id) => document.getElementById(id);
const form = byId("what-if");
const api = form.dataset.url;
const titles = JSON.parse(form.dataset.titles);
const cards = [...form.querySelectorAll("[data-prototype]")];
const dialog = byId("substitutes");
const substitutes = [...dialog.querySelectorAll("[data-patch]")];
const swaps = new Map(); // From a prototype's card to its substitute's button.
let choosingFor, latest;

const isOn = (card) => card.querySelector("input").checked;
const idOf = (card) => Number(card.dataset.prototype);

function edits() {
  return {
    off: cards.filter((card) => !isOn(card)).map(idOf),
    swaps: [...swaps]
      .filter(([card]) => isOn(card))
      .map(([card, button]) => ({ prototype: idOf(card), ...JSON.parse(button.dataset.patch) })),
  };
}

function figure(value, isRate, signed = false) {
  if (value === null) return "–";
  const digits = isRate ? 1 : 3;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, style: isRate ? "percent" : "decimal" };
  return value.toLocaleString("en", { ...options, signDisplay: signed ? "exceptZero" : "auto" }).replace("-", "−");
}

function showOutcome({ before, after, changes, evaluation }) {
  for (const row of form.querySelectorAll("[data-figure]")) {
    const { figure: name, recall } = row.dataset;
    const [old, now] = [before, after].map((metrics) => (recall ? metrics.recall[recall] : metrics[name]));
    const isRate = name !== "auc";
    const change = old === null || now === null ? null : now - old;
    [figure(old, isRate), figure(now, isRate), figure(change, isRate, true)].forEach(
      (text, at) => (row.cells[at + 1].textContent = text),
    );
  }
  const right = changes.filter((change) => change.after === change.class).length;
  const wrong = changes.filter((change) => change.before === change.class).length;
  byId("changed-count").textContent = changes.length
    ? `${changes.length} of ${after.images} predictions change: ${right} to right, ${wrong} to wrong.`
    : "No prediction changes.";
  byId("changed").replaceChildren(...changes.map((change) => entryFor(change, evaluation)));
}

function entryFor(change, evaluation) {
  const entry = byId("change").content.cloneNode(true);
  const isRight = change.after === change.class;
  entry.querySelector("a").href = `/evaluations/${evaluation}/images/${change.image_id}`;
  const src = `${form.dataset.images}/${change.image_id}/picture?small=true`;
  Object.assign(entry.querySelector("img"), { src, alt: change.image });
  entry.querySelector("strong").textContent = `${titles[change.before]} → ${titles[change.after]}`;
  Object.assign(entry.querySelector("span"), {
    textContent: isRight ? "✓ as labelled" : `✕ labelled ${titles[change.class]}`,
    className: isRight ? "quiet" : "wrong",
  });
  return entry;
}

async function refresh() {
  for (const card of cards) {
    const image = card.querySelector("img");
    image.src = swaps.get(card)?.querySelector("img").src ?? image.dataset.own;
    card.querySelector("button").textContent = swaps.has(card) ? "Put back" : "Swap…";
    card.classList.toggle("swapped", swaps.has(card));
  }
  const request = (latest = call("POST", api, edits()));
  const outcome = byId("outcome");
  outcome.ariaBusy = "true";
  const [{ value, reason }] = await Promise.allSettled([request]);
  if (request !== latest) return;
  outcome.ariaBusy = "false";
  outcome.hidden = !value;
  showError(form.querySelector(".error"), reason);
  if (value) showOutcome(value);
}

function offerSubstitutes(card) {
  choosingFor = card;
  const taken = new Set(swaps.values());
  for (const button of substitutes) button.hidden = button.dataset.class !== card.dataset.class || taken.has(button);
  byId("no-substitute").hidden = substitutes.some((button) => !button.hidden);
  dialog.showModal();
}

for (const card of cards) {
  card.querySelector("button").onclick = () => (swaps.delete(card) ? refresh() : offerSubstitutes(card));
}
for (const button of substitutes) {
  button.onclick = () => {
    swaps.set(choosingFor, button);
    choosingFor.querySelector("input").checked = true;
    refresh();
  };
}
form.onchange = refresh;
form.onreset = () => {
  swaps.clear();
  setTimeout(refresh);
};
form.onsubmit = (event) => {
  event.preventDefault();
  submit(form, async () => `/runs/${(await call("POST", `${api}/save`, edits())).id}/changes`);
};
refresh();
// Only a head start: if it fails, the swap itself says why.
if (substitutes.length) call("POST", `${api}/prepare`).catch(() => {});
