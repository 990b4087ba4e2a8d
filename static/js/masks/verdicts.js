import { call, showError } from "../api.js";

document.addEventListener("click", async ({ target }) => {
  const tile = target.closest("[data-mask]");
  if (!tile || !target.dataset.verdict) return;
  const alert = document.getElementById("verdict-error");
  // Pressing it again takes the verdict back.
  const wanted = target.ariaPressed === "true" ? null : target.dataset.verdict;
  try {
    const { verdict } = await call("POST", `${tile.dataset.mask}/verdict`, { verdict: wanted });
    for (const button of tile.querySelectorAll("[data-verdict]")) {
      button.ariaPressed = button.dataset.verdict === verdict;
    }
    showError(alert, null);
  } catch (error) {
    showError(alert, error);
    alert.scrollIntoView({ block: "nearest" });
  }
});
