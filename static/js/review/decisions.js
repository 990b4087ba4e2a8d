import { call, showError } from "../api.js";
import { Outbox, randomName } from "./outbox.js";

const panel = document.getElementById("deciding");
const { api, imported, outbox: outboxName } = panel.dataset;
export const side = Number(panel.dataset.side);

const problem = document.getElementById("save-error");
const refusal = document.getElementById("save-refused");
const announce = (name) => document.body.dispatchEvent(new Event(name, { bubbles: true }));

export function cellAt([left, top, right, bottom]) {
  const along = (from, to) => Math.min(Math.floor(((from + to) / 2) * side), side - 1);
  return along(top, bottom) * side + along(left, right);
}

export const placeOf = (patch) => `${patch.image_id} ${cellAt(patch.box)}`;

let standing = new Map();
let history = []; // The newest last.
let edits = 0;

const outbox = new Outbox(outboxName, {
  onProblem(error) {
    const count = outbox.waiting.length;
    const what = `${count} ${count === 1 ? "decision is" : "decisions are"} not saved yet.`;
    showError(problem, new Error(`${what} This browser holds on and keeps trying. ${error.message}`));
  },
  onSaved(request) {
    showError(problem, null);
    if (!request?.patches) load(); // After an undo, the server knows best what stands.
    announce("decisions-saved");
  },
  onRefused(error) {
    showError(refusal, new Error(`A decision could not be saved. ${error.message}`));
    load();
  },
  async onElsewhere() {
    await load();
    announce("decided-elsewhere");
  },
});

/** Show a request's effect at once, whether or not the server has it. */
function assume({ body: { action }, patches }) {
  const earlier = history.find((each) => each.action === action);
  if (patches && !earlier) {
    history.push({ action, patches, before: patches.map((patch) => standing.get(placeOf(patch))) });
    for (const patch of patches) standing.set(placeOf(patch), patch);
  } else if (!patches && earlier) {
    history = history.filter((each) => each !== earlier);
    earlier.patches.forEach((patch, at) => standing.set(placeOf(patch), earlier.before?.[at]));
  }
}

function send(request) {
  edits++;
  assume(request);
  outbox.add(request);
  announce("decisions-changed");
}

async function load() {
  const [began, waiting] = [edits, outbox.waiting];
  const answer = await call("GET", `${api}?on_top_of=${imported}`).catch(() => null);
  if (!answer) return;
  if (began !== edits) return load();
  standing = new Map(answer.standing.map((patch) => [placeOf(patch), patch]));
  history = answer.history.toReversed();
  waiting.forEach(assume);
  announce("decisions-changed");
}

export const loaded = load();
export const allSaved = () => outbox.send();
export const decisionOn = (patch) => standing.get(placeOf(patch));
export const decisionsIn = (imageId) => [...standing.values()].filter((each) => each?.image_id === imageId);

export function decide(items, verdict, reason = null) {
  if (!items.length) return;
  const decisions = items.map(({ image_id, box }) => ({ image_id, box, verdict, reason }));
  const patches = items.map((item) => ({ ...item, verdict, reason }));
  send({ url: api, body: { action: randomName(), decisions }, patches });
}

/** Take back the last action, and give its patches. */
export function undo() {
  const last = history.at(-1);
  if (last) send({ url: `${api}/undo`, body: { action: last.action } });
  return last?.patches ?? [];
}

outbox.send();
