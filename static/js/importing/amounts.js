export function amount(count, noun, bytes, about = false) {
  const things = `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  if (bytes === null) return things;
  const size = bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
  return `${things}, ${about ? "about " : ""}${size}`;
}
