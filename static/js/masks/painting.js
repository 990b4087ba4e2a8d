const GREEN = [64, 255, 170];

/** A mask on a canvas: green where there is lesion, and clear elsewhere. */
export class Painting {
  #strokes = [];
  #original;

  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { willReadFrequently: true });
  }

  async load(url) {
    const image = Object.assign(new Image(), { src: url });
    await image.decode();
    this.pen.drawImage(image, 0, 0, this.canvas.width, this.canvas.height);
    this.#original = this.#pixels();
    const { data } = this.#original;
    for (let at = 0; at < data.length; at += 4) data.set([...GREEN, data[at]], at);
    this.#redraw();
  }

  get isChanged() {
    return this.#strokes.length > 0;
  }

  begin(point, width, erases) {
    this.#strokes.push({ points: [point], width, erases });
    this.extend(point);
  }

  extend(point) {
    const stroke = this.#strokes.at(-1);
    stroke.points.push(point);
    this.#draw({ ...stroke, points: stroke.points.slice(-2) });
  }

  clear() {
    this.begin([0, 0], 4 * Math.max(this.canvas.width, this.canvas.height), true);
  }

  undo() {
    this.#strokes.pop();
    this.#redraw();
  }

  /** A PNG, white on black. */
  file() {
    const pixels = this.#pixels();
    const { data, width, height } = pixels;
    for (let at = 0; at < data.length; at += 4) {
      data.fill(data[at + 3] > 127 ? 255 : 0, at, at + 3);
      data[at + 3] = 255;
    }
    const sheet = new OffscreenCanvas(width, height);
    sheet.getContext("2d").putImageData(pixels, 0, 0);
    return sheet.convertToBlob();
  }

  #pixels() {
    return this.pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
  }

  #redraw() {
    this.pen.putImageData(this.#original, 0, 0);
    for (const stroke of this.#strokes) this.#draw(stroke);
  }

  #draw({ points, width, erases }) {
    Object.assign(this.pen, {
      globalCompositeOperation: erases ? "destination-out" : "source-over",
      strokeStyle: `rgb(${GREEN})`,
      lineWidth: width,
      lineCap: "round",
      lineJoin: "round",
    });
    this.pen.beginPath();
    // Nudged, since a line of no length is not drawn and a tap must leave a dot.
    this.pen.moveTo(points[0][0] + 0.01, points[0][1]);
    for (const point of points) this.pen.lineTo(...point);
    this.pen.stroke();
  }
}
