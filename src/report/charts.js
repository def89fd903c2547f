"use strict";
// Draws each figure from the JSON inside it. Names reach the page through textContent only.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f5bb5", "#8c8c8c"];
const WIDTH = 560, HEIGHT = 290, LEFT = 64, RIGHT = WIDTH - 36, TOP = 10, BOTTOM = HEIGHT - 44;

function add(parent, tag, attributes = {}, text = "") {
  const node = parent instanceof SVGElement ? document.createElementNS(parent.namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function number(value) {
  const [unit, suffix] = value >= 1e6 ? [1e6, "M"] : value >= 1e3 ? [1e3, "k"] : [1, ""];
  return Number((value / unit).toPrecision(4)) + suffix;
}

function linearTicks(highest) {
  const rough = (highest || 1) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  return Array.from({ length: Math.max(Math.ceil(highest / step - 0.01), 1) + 1 }, (_, i) => i * step);
}

function ticksAround(values) {
  const lowest = values.reduce((a, b) => Math.min(a, b)), highest = values.reduce((a, b) => Math.max(a, b));
  const step = linearTicks(Math.max(highest - lowest, highest / 100))[1], first = Math.floor(lowest / step - 0.2);
  return Array.from({ length: Math.ceil(highest / step + 0.2) - first + 1 }, (_, i) => (first + i) * step).filter(tick => tick >= 0);
}

function xAxis(chart, xs) {
  const highest = xs.reduce((a, b) => Math.max(a, b)), lowest = xs.reduce((a, b) => Math.min(a, b));
  const span = (from, to) => value => LEFT + ((value - from) / (to - from)) * (RIGHT - LEFT);
  if (chart.xScale === "category") {
    const name = i => chart.categories[i], room = Math.floor(70 / chart.categories.length);
    const tickName = i => (name(i).length > room ? "…" + name(i).slice(1 - room) : name(i));
    return { ticks: chart.categories.map((_, i) => i), place: span(-0.5, chart.categories.length - 0.5), name, tickName };
  }
  if (chart.xScale === "linear") {
    const ticks = linearTicks(highest);
    return { ticks, place: span(0, ticks.at(-1)), name: number };
  }
  const first = Math.floor(Math.log10(lowest)), last = Math.max(Math.ceil(Math.log10(highest)), first + 1);
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i)),
    place: value => span(first, last)(Math.log10(value)),
    name: chart.xScale === "log" ? number : odds => Number((100 - 100 / odds).toFixed(Math.ceil(Math.log10(odds)))) + "%",
  };
}

function labelled(parent, tag, colour, text) {
  const row = add(parent, tag);
  add(row, "i", { class: "swatch", style: `background:${colour}` });
  add(row, "span", {}, text);
}

function drawAxes(svg, chart, x, yTicks, y) {
  for (const tick of yTicks) {
    add(svg, "line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, number(tick));
  }
  for (const tick of x.ticks) {
    add(svg, "line", { class: "grid", x1: x.place(tick), x2: x.place(tick), y1: TOP, y2: BOTTOM });
    add(svg, "text", { x: x.place(tick), y: BOTTOM + 16, "text-anchor": "middle" }, (x.tickName ?? x.name)(tick));
  }
  add(svg, "text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, chart.xLabel);
  add(svg, "text", { transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, chart.yLabel);
}

// A point is [x, value, low, high], and may have a label after those.
function drawLine(svg, line, x, y) {
  const edge = column => line.points.map(point => `${x.place(point[0])},${y(point[column])}`);
  if (line.stroke === "dots") {
    for (const [at, value] of line.points) add(svg, "circle", { cx: x.place(at), cy: y(value), r: 2.5, fill: line.colour });
    return;
  }
  const dashes = line.stroke === "dashed" ? { "stroke-dasharray": "6 4" } : {};
  add(svg, "polygon", { class: "band", points: [...edge(2), ...edge(3).reverse()].join(" "), fill: line.colour, opacity: 0.2 });
  add(svg, "polyline", { points: edge(1).join(" "), fill: "none", stroke: line.colour, "stroke-width": 2, ...dashes });
  if (line.points.length > 30 || line.stroke === "dashed") return;
  for (const [at, value, low, high, label] of line.points) {
    if (label) add(svg, "text", { x: x.place(at) + 5, y: y(value) - 5 }, label);
    add(svg, "line", { x1: x.place(at), x2: x.place(at), y1: y(low), y2: y(high), stroke: line.colour });
    add(svg, "circle", { cx: x.place(at), cy: y(value), r: 3, fill: line.colour });
  }
}

function showValuesOnHover(figure, svg, chart, x, xs) {
  const cursor = add(svg, "line", { class: "cursor", y1: TOP, y2: BOTTOM, visibility: "hidden" });
  const tooltip = add(figure, "div", { class: "tooltip", hidden: "" });
  const nearest = (items, distance) => items.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  svg.onpointermove = event => {
    const frame = svg.getBoundingClientRect(), pointer = ((event.clientX - frame.left) / frame.width) * WIDTH;
    const at = nearest(xs, value => Math.abs(x.place(value) - pointer)), place = x.place(at);
    tooltip.replaceChildren();
    add(tooltip, "div", {}, `${chart.xLabel.replace(/ \(.*log scale\)/, "")}: ${x.name(at)}`);
    for (const line of chart.lines) {
      const [own, value, low, high] = nearest(line.points, point => Math.abs(x.place(point[0]) - place));
      if (Math.abs(x.place(own) - place) > 4) continue;
      const band = low < high ? ` (${number(low)} to ${number(high)})` : "";
      labelled(tooltip, "div", line.colour, `${line.name}: ${number(value)}${chart.unit}${band}`);
    }
    tooltip.style.cssText = place > WIDTH / 2 ? `right:${102 - (place / WIDTH) * 100}%` : `left:${(place / WIDTH) * 100 + 2}%`;
    tooltip.hidden = false;
    for (const [name, value] of [["x1", place], ["x2", place], ["visibility", "visible"]]) cursor.setAttribute(name, value);
  };
  svg.onpointerleave = () => {
    tooltip.hidden = true;
    cursor.setAttribute("visibility", "hidden");
  };
}

function addSvg(figure) {
  // The parser knows SVG's namespace, so the page need not spell out an address.
  figure.insertAdjacentHTML("beforeend", `<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img"></svg>`);
  figure.lastElementChild.setAttribute("aria-label", figure.querySelector("figcaption").textContent);
  return figure.lastElementChild;
}

// A cell is [start, end, lowest latency, highest latency, share, count].
function drawHeatMap(figure, chart) {
  add(figure, "div", { class: "legend" }, "A stronger colour holds more of the requests of that time.");
  const svg = addSvg(figure), x = xAxis(chart, chart.cells.map(cell => cell[1]));
  const first = Math.floor(Math.log10(Math.min(...chart.cells.map(cell => cell[2]))));
  const last = Math.max(Math.ceil(Math.log10(Math.max(...chart.cells.map(cell => cell[3])))), first + 1);
  const y = value => BOTTOM - ((Math.log10(value) - first) / (last - first)) * (BOTTOM - TOP);
  drawAxes(svg, chart, x, Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i)), y);
  for (const [start, end, low, high, share, count] of chart.cells) {
    const box = { x: x.place(start), y: y(high), width: x.place(end) - x.place(start), height: y(low) - y(high) };
    const cell = add(svg, "rect", { ...box, class: "cell", fill: COLOURS[0], opacity: 0.12 + 0.88 * Math.sqrt(share) });
    add(cell, "title", {}, `${count} took ${number(low)} to ${number(high)} ms, from ${number(start)} to ${number(end)} s`);
  }
}

for (const figure of document.querySelectorAll("figure")) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  if (chart.cells.length > 0) {
    drawHeatMap(figure, chart);
    continue;
  }
  chart.lines.forEach((line, i) => {
    line.colour = COLOURS[i % COLOURS.length];
    line.points.sort((a, b) => a[0] - b[0]);
  });
  chart.lines = chart.lines.filter(line => line.points.length > 0);
  if (chart.lines.length === 0) {
    add(figure, "p", { class: "note" }, "No data.");
    continue;
  }
  const legend = add(figure, "div", { class: "legend" });
  for (const line of chart.lines) labelled(legend, "span", line.colour, line.name);

  const svg = addSvg(figure), points = chart.lines.flatMap(line => line.points), xs = points.map(point => point[0]);
  const x = xAxis(chart, xs);
  const yTicks = chart.fitsValues
    ? ticksAround(points.map(point => point[1]))
    : linearTicks(points.reduce((highest, point) => Math.max(highest, point[3]), 0));
  const height = value => Math.min(Math.max((value - yTicks[0]) / (yTicks.at(-1) - yTicks[0]), 0), 1.01);
  const y = value => BOTTOM - height(value) * (BOTTOM - TOP);
  drawAxes(svg, chart, x, yTicks, y);
  for (const line of chart.lines) drawLine(svg, line, x, y);
  showValuesOnHover(figure, svg, chart, x, xs);
}
