// What the training and sweep forms share: the server checks every change before anything starts.
import { call, showError, submit } from "./api.js";

const stored = new WeakMap();

/** The digest of the weights file in a picker, which is sent once. */
export async function weightsIn(picker) {
  const [file] = picker.files;
  if (!file) return picker.dataset.stored || null;
  if (!stored.has(file)) {
    const body = new FormData();
    body.set("file", file);
    const sending = call("POST", "/api/v1/weights", body);
    sending.catch(() => stored.delete(file));
    stored.set(file, sending);
  }
  return (await stored.get(file)).weights;
}

/** `describe` words the check's answer, and `next` gives the page of what was started. */
export function checkedForm(form, api, { body, describe, next }) {
  const verdict = document.getElementById("verdict");
  let latest, timer;

  async function check() {
    const request = (latest = body().then((choices) => call("POST", `${api}/check`, choices)));
    const [{ value, reason }] = await Promise.allSettled([request]);
    if (request !== latest) return;
    showError(form.querySelector(".error"), reason);
    verdict.textContent = reason ? "" : [describe(value), ...value.notes].join(" ");
  }

  form.addEventListener("change", ({ target }) => {
    if (target.name === "dataset") return location.assign(`?dataset=${target.value}`);
    clearTimeout(timer);
    timer = setTimeout(check, 200);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form, async () => next(await call("POST", api, await body())));
  });
  check();
}
