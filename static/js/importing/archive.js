// The size comes first: nothing can be downloaded before it is shown.
import { call, showError, submit } from "../api.js";
import { amount } from "./amounts.js";

const form = document.getElementById("download");
const [size, button] = [document.getElementById("size"), form.querySelector("button")];
let latest, timer;

function selection() {
  const fields = new FormData(form);
  const number = (name) => Number.parseInt(fields.get(name)) || null;
  return { collection: number("collection"), diagnoses: fields.getAll("diagnoses"), most: number("most") };
}

function measure() {
  const wanted = (latest = selection());
  const isNarrowed = wanted.collection || wanted.diagnoses.length;
  clearTimeout(timer);
  button.disabled = true;
  showError(form.querySelector(".error"), null);
  size.textContent = isNarrowed ? "Asking the Archive for the size…" : "Choose a collection, a diagnosis or both.";
  if (!isNarrowed) return;
  timer = setTimeout(async () => {
    const [{ value, reason }] = await Promise.allSettled([call("POST", "/api/v1/imports/archive/size", wanted)]);
    if (wanted !== latest) return;
    showError(form.querySelector(".error"), reason);
    size.textContent = reason ? "" : amount(value.images, "image", value.bytes, value.is_estimate) + (value.collection ? `, from ${value.collection}` : "");
    button.disabled = Boolean(reason);
  }, 300);
}

form.addEventListener("input", ({ target }) => target.name !== "name" && measure());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const wanted = { ...selection(), name: form.elements.name.value };
  submit(form, async () => `/imports/${(await call("POST", "/api/v1/imports/archive", wanted)).id}`);
});
measure();
