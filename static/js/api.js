export class ApiError extends Error {
  /** `status` is 0 when the server could not be reached. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Send JSON or FormData, and give the answer. XMLHttpRequest, since fetch reports no upload progress. */
export function call(method, url, body, onProgress, signal) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const request = new XMLHttpRequest();
  request.open(method, url);
  request.responseType = "json";
  request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
  request.onerror = () => reject(new ApiError("Protoloupe cannot be reached. Is it still running?", 0));
  request.onabort = () => reject(signal.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => request.abort());
  request.onload = () => {
    const { status, response } = request;
    if (status < 400) resolve(response);
    else reject(new ApiError(response?.detail ?? `The server answered ${status} ${request.statusText}.`, status));
  };
  if (body === undefined || body instanceof FormData) {
    request.send(body);
  } else {
    request.setRequestHeader("Content-Type", "application/json");
    request.send(JSON.stringify(body));
  }
  return promise;
}

export function showError(element, error) {
  element.textContent = error?.message ?? "";
  element.hidden = !error;
}

export const STAY = Symbol("stay on this page");

/** Run `work` for a form once at a time, show its error there, or go where it says. */
export async function submit(form, work) {
  if (form.ariaBusy === "true") return;
  const alert = form.querySelector(".error");
  form.ariaBusy = "true";
  showError(alert, null);
  try {
    const next = await work();
    if (next === STAY) return void (form.ariaBusy = null);
    if (next) location.assign(next);
    else location.reload();
    // Back may bring this very page out of the browser's cache.
    addEventListener("pagehide", () => (form.ariaBusy = null), { once: true });
  } catch (error) {
    showError(alert, error);
    alert.scrollIntoView({ block: "nearest" });
    form.ariaBusy = null;
  }
}
