import { call, showError, submit } from "./api.js";

const form = document.getElementById("training");
const verdict = document.getElementById("verdict");
const fields = [...form.querySelectorAll("[data-setting]")];
// Only what the person changed is sent, so that the rest follows the recipe.
let changed = JSON.parse(document.getElementById("advanced").dataset.changed);
let latestCheck, timer;

function choices() {
  const data = new FormData(form);
  return {
    dataset: Number(data.get("dataset")),
    classes: data.getAll("classes"),
    recipe: data.get("recipe"),
    mask_loss: data.has("mask_loss"),
    valid_set: data.get("valid_set") || null,
    seed: Number(data.get("seed")),
    settings: changed,
  };
}

async function check() {
  const request = (latestCheck = call("POST", "/api/v1/runs/check", choices()));
  let answer, problem;
  try {
    answer = await request;
  } catch (error) {
    problem = error;
  }
  if (request !== latestCheck) return;
  showError(form.querySelector(".error"), problem);
  verdict.textContent = "";
  if (problem) return;

  const { recipe, summary, notes } = answer;
  const images = summary.images.train.toLocaleString("en");
  verdict.textContent = [`Ready to train on ${images} images.`, ...notes].join(" ");
  for (const field of fields) {
    if (field === document.activeElement) continue;
    field.value = field.dataset.setting.split(".").reduce((part, key) => part[key], recipe);
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "dataset") return location.assign(`?dataset=${target.value}`);
  if (target.name === "recipe") changed = {};
  const key = target.dataset.setting;
  if (key && target.value.trim()) changed[key] = target.value.trim();
  else if (key) delete changed[key];
  clearTimeout(timer);
  timer = setTimeout(check, 200);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(form, async () => `/runs/${(await call("POST", "/api/v1/runs", choices())).id}`);
});

for (const field of fields) field.value = changed[field.dataset.setting] ?? "";
check();
