import { call, showError, submit } from "../api.js";
import { Painting } from "./painting.js";

const form = document.getElementById("mending");
const canvas = document.querySelector("#easel canvas");
const brush = document.getElementById("brush");
const undo = document.getElementById("undo");
const painting = new Painting(canvas);
let painter, isSaved;

function showState() {
  undo.disabled = !painting.isChanged;
  document.querySelector("#accept span").textContent = painting.isChanged ? "Save" : "Accept";
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [((clientX - left) * canvas.width) / width, ((clientY - top) * canvas.height) / height];
}

function listen() {
  const share = () => form.elements.size.value / 100;
  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button) return;
    canvas.setPointerCapture((painter = event.pointerId));
    painting.begin(pointOf(event), share() * canvas.width, form.elements.tool.value === "erase");
    showState();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerId === painter) painting.extend(pointOf(event));
    brush.hidden = false;
    Object.assign(brush.style, { left: `${event.offsetX}px`, top: `${event.offsetY}px`, width: `${100 * share()}%` });
  });
  canvas.addEventListener("lostpointercapture", () => (painter = undefined));
  canvas.addEventListener("pointerleave", () => (brush.hidden = true));
  for (const [button, change] of [[undo, "undo"], [document.getElementById("clear"), "clear"]]) {
    button.addEventListener("click", () => {
      painter = undefined;
      painting[change]();
      showState();
    });
  }
  canvas.dataset.ready = "";
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.repeat || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  form.querySelector(`[data-shortcut="${CSS.escape(key)}"]`)?.click();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const verdict = event.submitter.value;
  submit(form, async () => {
    if (verdict === "accepted" && painting.isChanged) {
      const body = new FormData();
      body.set("file", await painting.file());
      await call("PUT", form.dataset.mask, body);
    } else {
      await call("POST", `${form.dataset.mask}/verdict`, { verdict });
    }
    isSaved = true;
    return form.dataset.following;
  });
});

addEventListener("beforeunload", (event) => {
  if (painting.isChanged && !isSaved) event.preventDefault();
});

painting.load(form.dataset.mask).then(listen, () => {
  showError(form.querySelector(".error"), new Error("The mask could not be loaded. Load the page again."));
});
