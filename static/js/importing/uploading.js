import { call, showError, submit } from "../api.js";
import { onDrop } from "../dropping.js";
import { amount } from "./amounts.js";
import { send, sizeOf } from "./sending.js";

const form = document.getElementById("upload");
const [status, clear, stop, name] = ["chosen", "clear", "stop", "upload-name"].map((id) => document.getElementById(id));
const bar = form.querySelector("progress");
const chosen = new Map();
let listing = Promise.resolve();

function show() {
  status.textContent = chosen.size ? amount(chosen.size, "file", sizeOf([...chosen])) : "";
  clear.hidden = !chosen.size;
}

function add(files) {
  for (const [path, file] of files) chosen.set(path, file);
  const tops = new Set(chosen.keys().map((path) => path.split("/")[0]));
  if (name && !name.value && tops.size === 1) name.value = [...tops][0].replace(/\.zip$/i, "");
  show();
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  // A folder gives its entries a hundred at a time.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(await Promise.all(some.map(filesIn)));
  }
  return found.flat(2);
}

onDrop(document.getElementById("zone"), ({ items }) => {
  const dropped = [...items].filter((item) => item.kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
  });
  status.textContent = "Listing the files…";
  listing = Promise.all([listing, ...dropped]).then(
    ([, ...lists]) => add(lists.flat()),
    (error) => (show(), showError(form.querySelector(".error"), error)),
  );
});

form.addEventListener("click", ({ target }) => document.getElementById(target.dataset.opens)?.click());
form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  add([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  target.value = "";
});
clear.addEventListener("click", () => (chosen.clear(), show()));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(form, async () => {
    await listing;
    const files = [...chosen];
    if (!files.length) throw new Error("Drop or choose some files first.");
    const wanted = { ...Object.fromEntries(new FormData(form)), files: files.length, size: sizeOf(files) };
    const { id } = await call("POST", "/api/v1/imports/upload", wanted);
    const [api, upload] = [`/api/v1/imports/${id}`, new AbortController()];
    const discard = () => fetch(api, { method: "DELETE", keepalive: true }).catch(() => {});
    const { signal } = upload;
    stop.addEventListener("click", () => upload.abort(new Error("The upload was cancelled. Nothing was stored.")), { signal });
    addEventListener("beforeunload", (leaving) => leaving.preventDefault(), { signal });
    addEventListener("pagehide", discard, { signal });
    [bar.value, bar.hidden, stop.hidden] = [0, false, false];
    try {
      await send(`${api}/files`, files, (share) => (bar.value = share), signal);
      await call("POST", `${api}/check`);
      return `/imports/${id}`;
    } catch (error) {
      upload.abort();
      await discard();
      throw error;
    } finally {
      upload.abort();
      bar.hidden = stop.hidden = true;
    }
  });
});
