import { showError } from "../api.js";

const form = document.getElementById("viewing");
let latest;

form.addEventListener("input", async ({ target }) => {
  const query = new URLSearchParams(new FormData(form));
  // Only the slider sets k. Any other change goes back to the method's own.
  if (target.name !== "k") query.delete("k");
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const alert = document.getElementById("atlas-error");
  try {
    const text = await (await fetch(`?${query}`, { signal })).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    const atlas = page.getElementById("atlas");
    if (!atlas) throw new Error(page.querySelector("main").textContent);
    document.getElementById("atlas").replaceWith(atlas);
    if (target.name !== "k") form.elements.k.value = atlas.dataset.k;
    history.replaceState(null, "", `?${query}`);
    showError(alert, null);
  } catch (error) {
    if (!signal.aborted) showError(alert, error);
  }
});
