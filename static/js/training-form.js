import { checkedForm, weightsIn } from "./checked-form.js";

const form = document.getElementById("training");
const fields = [...form.querySelectorAll("[data-setting]")];
// Only what the person changed is sent, so that the rest follows the recipe.
let changed = JSON.parse(document.getElementById("advanced").dataset.changed);

async function body() {
  const data = new FormData(form);
  const isBlackBox = data.get("recipe") === "black-box";
  for (const part of form.querySelectorAll("[data-needs-prototypes]")) part.hidden = isBlackBox;
  return {
    dataset: Number(data.get("dataset")),
    classes: data.getAll("classes"),
    recipe: data.get("recipe"),
    weights: await weightsIn(document.getElementById("weights")),
    mask_loss: data.has("mask_loss"),
    valid_set: (!isBlackBox && data.get("valid_set")) || null,
    seed: Number(data.get("seed")),
    settings: changed,
  };
}

function describe({ recipe, summary }) {
  for (const field of fields) {
    const value = field.dataset.setting.split(".").reduce((part, key) => part?.[key], recipe);
    field.closest("label").hidden = value === undefined;
    if (field !== document.activeElement) field.value = value ?? "";
  }
  return `Ready to train on ${summary.images.train.toLocaleString("en")} images.`;
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "recipe") changed = {};
  const key = target.dataset.setting;
  if (key && target.value.trim()) changed[key] = target.value.trim();
  else if (key) delete changed[key];
});

for (const field of fields) field.value = changed[field.dataset.setting] ?? "";
checkedForm(form, "/api/v1/runs", { body, describe, next: (run) => `/runs/${run.id}` });
