// Thousands of files go in small batches, so that no request meets a limit and a lost one is sent again.
import { call } from "../api.js";

const [BATCH_FILES, BATCH_BYTES, AT_ONCE, TRIES] = [200, 16e6, 3, 4];

export const sizeOf = (files) => files.reduce((sum, [, file]) => sum + file.size, 0);

function* batchesOf(files) {
  let batch = [];
  for (const entry of files) {
    if (batch.length && (batch.length === BATCH_FILES || sizeOf(batch) + entry[1].size > BATCH_BYTES)) {
      yield batch;
      batch = [];
    }
    batch.push(entry);
  }
  yield batch;
}

/** `files` are pairs of a path and a File. */
export async function send(url, files, onProgress, signal) {
  const [batches, total] = [batchesOf(files), sizeOf(files) || 1];
  let sent = 0;

  async function sendOne(batch) {
    const [body, size] = [new FormData(), sizeOf(batch)];
    for (const [path, file] of batch) {
      body.append("path", path);
      body.append("file", file);
    }
    let counted = 0;
    const count = (share) => {
      sent += share * size - counted;
      counted = share * size;
      onProgress(sent / total);
    };
    for (let tries = 1; ; tries++) {
      try {
        return await call("POST", url, body, count, signal);
      } catch (error) {
        if (error.status !== 0 || tries === TRIES) throw error;
        await new Promise((resolve) => setTimeout(resolve, 1000 * tries));
      }
    }
  }

  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (const batch of batches) await sendOne(batch);
    }),
  );
}
