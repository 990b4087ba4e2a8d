import { checkedForm, weightsIn } from "./checked-form.js";

const form = document.getElementById("sweep");

async function body() {
  const data = new FormData(form);
  const listed = (name) => data.get(name).split(/[\s,;]+/).filter(Boolean);
  const weights = {};
  for (const picker of form.querySelectorAll("[data-weights]")) {
    if (picker.files.length) weights[picker.dataset.weights] = await weightsIn(picker);
  }
  const settings = data.get("settings").split(/\s+/).filter(Boolean);
  return {
    dataset: Number(data.get("dataset")),
    classes: data.getAll("classes"),
    recipe: data.get("recipe"),
    backbones: data.getAll("backbones"),
    objectives: data.getAll("objectives"),
    depths: listed("depths"),
    top_ks: listed("top_ks"),
    scale_k: data.has("scale_k"),
    seeds: listed("seeds"),
    best: data.get("best") || null,
    valid_set: data.get("valid_set") || null,
    others: data.getAll("others").map(Number),
    weights,
    settings: Object.fromEntries(settings.map((each) => [...each.split("="), ""])),
  };
}

document.getElementById("paper-grid").addEventListener("click", ({ target }) => {
  for (const [name, value] of Object.entries(JSON.parse(target.dataset.grid))) {
    for (const field of form.querySelectorAll(`[name=${name}]`)) {
      if (["checkbox", "radio"].includes(field.type)) field.checked = value === true || [value].flat().includes(field.value);
      else field.value = [value].flat().join(", ");
    }
  }
  form.dispatchEvent(new Event("change"));
});

checkedForm(form, "/api/v1/sweeps", { body, describe: (forecast) => forecast.sentence, next: (made) => `/sweeps/${made.sweep}` });
