import { call } from "../api.js";

const RETRY_MILLISECONDS = 1000;

export const randomName = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");

/**
 * Requests wait in the browser's storage until the server has them, so they outlive a reload, a
 * closed tab and a stopped server. Each is harmless to repeat, so any tab may send any of them.
 */
export class Outbox {
  #sending = null;
  #stamp = 0;

  constructor(name, { onProblem, onSaved, onRefused, onElsewhere }) {
    Object.assign(this, { prefix: `${name} `, onProblem, onSaved, onRefused });
    addEventListener("beforeunload", (event) => this.#keys().length && event.preventDefault());
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.prefix) && newValue === null) onElsewhere();
    });
  }

  get waiting() {
    return this.#keys().flatMap((key) => JSON.parse(localStorage.getItem(key)) ?? []);
  }

  add(request) {
    this.#stamp = Math.max(Date.now(), this.#stamp + 1);
    localStorage.setItem(`${this.prefix}${this.#stamp} ${randomName()}`, JSON.stringify(request));
    this.send();
  }

  /** Resolves when nothing is left waiting. */
  send() {
    return (this.#sending ??= this.#sendAll().finally(() => (this.#sending = null)));
  }

  #keys() {
    return Object.keys(localStorage).filter((key) => key.startsWith(this.prefix)).sort();
  }

  async #sendAll() {
    for (let key; (key = this.#keys()[0]); ) {
      const request = JSON.parse(localStorage.getItem(key));
      try {
        if (request) await call("POST", request.url, request.body);
        localStorage.removeItem(key);
        this.onSaved(request);
      } catch (error) {
        // Signing in again, in another tab, mends a 401.
        if ([400, 404, 422].includes(error.status)) {
          localStorage.removeItem(key);
          this.onRefused(error);
        } else {
          this.onProblem(error);
          await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
        }
      }
    }
  }
}
