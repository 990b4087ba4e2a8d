import uPlot from "../vendor/uplot-1.6.32/uPlot.esm.js";

const VALIDATION = { balanced_accuracy: "balanced accuracy", auc: "AUC" };
const COLOURS = ["#3b82f6", "#e07b00", "#12a37f", "#c65aa0", "#8a8a8a", "#d64545", "#8b6fe0", "#a08a00"];
const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3], [4, 4], [12, 4], [2, 6], [6, 2]];
const HEIGHT = 220;

const section = document.getElementById("curves");
const charts = new Map();

function makeChart(element, keys) {
  const axis = { stroke: "#808080", grid: { stroke: "#80808030" }, ticks: { show: false } };
  const series = keys.map((key, index) => ({
    label: VALIDATION[key] ?? key.replace("_", " "),
    stroke: COLOURS[index],
    dash: DASHES[index],
    width: 2,
  }));
  const options = {
    width: element.clientWidth,
    height: HEIGHT,
    scales: { x: { time: false } },
    axes: [{ ...axis, incrs: [1, 2, 5, 10, 20, 50, 100, 200] }, axis],
    series: [{ label: "epoch" }, ...series],
  };
  const chart = new uPlot(options, [], element);
  const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
  observer.observe(element);
  chart.hooks.destroy = [() => observer.disconnect()];
  return chart;
}

function draw() {
  const epochs = JSON.parse((document.getElementById("progress") ?? section).dataset.curves);
  if (!epochs.length) return;
  section.hidden = false;
  for (const element of section.querySelectorAll("[data-chart]")) {
    const wanted = (key) => key !== "epoch" && key in VALIDATION === (element.dataset.chart === "validation");
    const keys = Object.keys(epochs[0]).filter(wanted);
    element.hidden = !keys.length;
    if (element.hidden) continue;
    // Tuning a backbone has other losses than the training that follows it.
    if (charts.get(element)?.series.length !== keys.length + 1) {
      charts.get(element)?.destroy();
      charts.set(element, makeChart(element, keys));
    }
    charts.get(element).setData(["epoch", ...keys].map((key) => epochs.map((epoch) => epoch[key])));
  }
}

document.addEventListener("htmx:after:swap", draw);
draw();
