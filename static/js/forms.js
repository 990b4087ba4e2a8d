// A form with `data-api` goes to the JSON API, so a mistake is shown in place and nothing typed is lost.
import { call, STAY, submit } from "./api.js";
import { onDrop } from "./dropping.js";

// A field named "dataset" hides the form's own property.
const dataOf = (form) => Reflect.get(HTMLElement.prototype, "dataset", form);

document.addEventListener("submit", (event) => {
  const form = event.target;
  const { api, method = "POST", next = "", omit, reveal, body: preset = "{}" } = dataOf(form);
  if (!api) return;
  event.preventDefault();
  const fields = new FormData(form);
  const given = [...fields].filter(([, value]) => value !== omit);
  const fixed = JSON.parse(preset);
  const body = form.querySelector("[type=file]") ? fields : { ...fixed, ...Object.fromEntries(given) };
  const bar = form.querySelector("progress");
  submit(form, async () => {
    if (bar) bar.hidden = false;
    try {
      const answer = await call(method, api, body, (share) => {
        if (share < 1) bar?.setAttribute("value", share);
        else bar?.removeAttribute("value");
      });
      if (reveal) return showOnce(answer[reveal]);
      return next.replace(/{(\w+)}/g, (_, key) => answer[key]);
    } finally {
      if (bar) bar.hidden = true;
    }
  });
});

function showOnce(secret) {
  const box = document.getElementById("revealed");
  const field = box.querySelector("input");
  [box.hidden, field.value] = [false, secret];
  field.focus();
  field.select();
  box.querySelector("[data-copy]").onclick = async ({ target }) => {
    field.select();
    await navigator.clipboard.writeText(secret);
    target.textContent = "Copied";
  };
  // Browsers offer the clipboard only over HTTPS and on this machine.
  box.querySelector("[data-copy]").hidden = !navigator.clipboard;
  return STAY;
}

document.addEventListener("change", ({ target }) => {
  if (target.form && "submitOnChange" in dataOf(target.form)) target.form.requestSubmit();
});

// An arrow key would choose the next option, and so submit, before the person reaches theirs.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!key?.startsWith("Arrow") || !target.matches("[data-submit-on-change] select, select[name=dataset]")) return;
  if (event.altKey || !target.showPicker) return;
  event.preventDefault();
  target.showPicker();
});

// Suggest a name from the path or file, until the person types their own.
document.addEventListener("input", ({ target }) => {
  const name = document.getElementById(target.dataset.names);
  if (!name || name.value !== (name.dataset.suggested ?? "")) return;
  const last = target.value.split(/[\\/]/).findLast(Boolean) ?? "";
  name.value = name.dataset.suggested = last.replace(/(\.zip)?["']?$/i, "");
});

const picker = document.querySelector("label.drop input");
if (picker) {
  onDrop(picker.closest(".drop"), ({ files }) => {
    picker.files = files;
    for (const type of ["input", "change"]) picker.dispatchEvent(new Event(type, { bubbles: true }));
  });
}
