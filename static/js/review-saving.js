import { call } from "./api.js";

const RETRY_MILLISECONDS = 1500;

/** Sends a review's requests in order, and holds a decision until the server has it. */
export class Saver {
  #last = Promise.resolve();
  unsaved = 0;

  constructor(api, onProblem) {
    this.api = api;
    this.onProblem = onProblem;
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  decide(decision) {
    return this.#inTurn(async () => {
      for (;;) {
        try {
          return await call("POST", `${this.api}/decisions`, decision);
        } catch (error) {
          // Sending a decision twice is harmless. Signing in again in another tab mends a 401.
          if (error.status > 0 && error.status < 500 && error.status !== 401) throw error;
          this.onProblem(new Error(`Not saved yet, and trying again. ${error.message}`));
          await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
        }
      }
    });
  }

  undo() {
    return this.#inTurn(() => call("POST", `${this.api}/undo`));
  }

  allSaved() {
    return this.#last;
  }

  #inTurn(send) {
    this.unsaved++;
    const answer = this.#last.then(send).finally(() => this.unsaved--);
    this.#last = answer.then(() => this.onProblem(null), this.onProblem);
    return answer.catch(() => null);
  }
}
