import { call, submit } from "../api.js";

const form = document.getElementById("annotation");
const untouched = JSON.stringify([...new FormData(form)]);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const data = new FormData(form);
  submit(form, async () => {
    // Or an annotation made at another k would be copied.
    if (JSON.stringify([...data]) === untouched) return form.dataset.following;
    await call("PUT", form.dataset.address, {
      patterns: data.getAll("patterns"),
      inconclusive: data.has("inconclusive"),
      redundant_to: data.get("redundant_to") || null,
      term: data.get("term"),
      reference: data.get("reference"),
    });
    return form.dataset.following;
  });
});
