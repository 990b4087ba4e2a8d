// What both views of a review have around them: the introduction, and training again.
import { call, submit } from "../api.js";
import { byId } from "./controls.js";
import { allSaved } from "./decisions.js";

const introduction = byId("introduction");
byId("help").onclick = () => introduction.showModal();
introduction.onclose = () => localStorage.setItem("introduced", "yes");
if ("new" in introduction.dataset && !localStorage.getItem("introduced")) introduction.showModal();

byId("retrain").onsubmit = (event) => {
  event.preventDefault();
  submit(event.target, async () => {
    await allSaved();
    return `/runs/${(await call("POST", event.target.dataset.url)).id}/changes`;
  });
};
