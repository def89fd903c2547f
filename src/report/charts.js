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
  const [unit, suffix] = [[1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([size]) => Math.abs(value) >= size) ?? [1, ""];
  return Number((value / unit).toPrecision(4)) + suffix;
}

function linearTicks(highest) {
  const rough = (highest || 1) / 5.01, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  return Array.from({ length: Math.max(Math.ceil(highest / step - 0.01), 1) + 1 }, (_, i) => i * step);
}

function ticksAround(values) {
  const lowest = values.reduce((a, b) => Math.min(a, b)), highest = values.reduce((a, b) => Math.max(a, b));
  const step = linearTicks(Math.max(highest - lowest, highest / 100))[1], first = Math.floor(lowest / step - 0.2);
  return Array.from({ length: Math.ceil(highest / step + 0.2) - first + 1 }, (_, i) => (first + i) * step).filter(tick => tick >= 0);
}

function powersOfTen(lowest, highest) {
  const first = Math.floor(Math.log10(lowest)), last = Math.max(Math.ceil(Math.log10(highest)), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
}

// From zero, in both directions if some values are below it.
function ticksFromZero(lowest, highest) {
  if (lowest >= 0) return linearTicks(highest);
  const step = linearTicks(highest - lowest)[1], first = Math.floor(lowest / step);
  return Array.from({ length: Math.ceil(highest / step) - first + 1 }, (_, i) => (first + i) * step);
}

function yAxis(ticks, scale = value => value) {
  const share = value => (scale(value) - scale(ticks[0])) / (scale(ticks.at(-1)) - scale(ticks[0]));
  return { ticks, place: value => BOTTOM - Math.min(Math.max(share(value), 0), 1.01) * (BOTTOM - TOP) };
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
    const ticks = linearTicks(Math.max(highest, chart.xUntil));
    return { ticks, place: span(0, ticks.at(-1)), name: number };
  }
  const ticks = powersOfTen(lowest, highest);
  return {
    ticks,
    place: value => span(Math.log10(ticks[0]), Math.log10(ticks.at(-1)))(Math.log10(value)),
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
  const edges = chart.cells.flatMap(cell => cell.slice(2, 4));
  const { ticks, place: y } = yAxis(powersOfTen(Math.min(...edges), Math.max(...edges)), Math.log10);
  drawAxes(svg, chart, x, ticks, y);
  for (const [start, end, low, high, share, count] of chart.cells) {
    const box = { x: x.place(start), y: y(high), width: x.place(end) - x.place(start), height: y(low) - y(high) };
    const cell = add(svg, "rect", { ...box, class: "cell", fill: COLOURS[0], opacity: 0.12 + 0.88 * Math.sqrt(share) });
    add(cell, "title", {}, `${count} took ${number(low)} to ${number(high)} ms, from ${number(start)} to ${number(end)} s`);
  }
  offerFile(figure, svg, []);
}

// A mark is [x, value, label].
function drawMark(svg, [at, value, label], x, y) {
  const isRight = x.place(at) > RIGHT - 110;
  add(svg, "circle", { class: "mark", cx: x.place(at), cy: y(value), r: 7, fill: "none", stroke: "#d62728", "stroke-width": 2 });
  const place = { x: x.place(at) + (isRight ? -11 : 11), y: Math.min(y(value) + 16, BOTTOM - 4), "text-anchor": isRight ? "end" : "start" };
  add(svg, "text", { ...place, style: "fill:#d62728;font-weight:600" }, label);
}

// The chart as a file of its own, which has the title and the legend in it, and none of the page's styles.
function standalone(svg, title, lines) {
  const copy = svg.cloneNode(true), above = 26 + 16 * lines.length;
  copy.querySelector(".cursor")?.remove();
  for (const line of copy.querySelectorAll(".grid")) line.setAttribute("stroke", "#dde2e9");
  const whole = { viewBox: `0 ${-above} ${WIDTH} ${HEIGHT + above}`, width: WIDTH, height: HEIGHT + above };
  for (const [name, value] of Object.entries({ ...whole, fill: "#5d6878", "font-family": "sans-serif", "font-size": 12 }))
    copy.setAttribute(name, value);
  copy.prepend(add(copy, "rect", { y: -above, width: WIDTH, height: HEIGHT + above, fill: "#fff" }));
  add(copy, "text", { x: 8, y: 18 - above, fill: "#1c2430", "font-size": 15, "font-weight": 600 }, title);
  lines.forEach((line, i) => {
    add(copy, "circle", { cx: 13, cy: 32 - above + 16 * i, r: 5, fill: line.colour });
    add(copy, "text", { x: 24, y: 36 - above + 16 * i }, line.name);
  });
  // XML has no way to write control characters.
  return new XMLSerializer().serializeToString(copy).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
}

function offerFile(figure, svg, lines) {
  const title = figure.querySelector("figcaption").textContent;
  add(figure, "button", { class: "save", type: "button" }, "Save as SVG").onclick = () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([standalone(svg, title, lines)], { type: "image/svg+xml" }));
    link.download = title.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 80) + ".svg";
    link.click();
  };
}

for (const figure of document.querySelectorAll("figure")) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  if (chart.cells.length > 0) {
    drawHeatMap(figure, chart);
    continue;
  }
  chart.lines.forEach((line, i) => {
    line.colour = COLOURS[i % COLOURS.length];
    if (!chart.keepsOrder) line.points.sort((a, b) => a[0] - b[0]);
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
  const lowest = points.reduce((least, point) => Math.min(least, point[2]), Infinity);
  const highest = points.reduce((most, point) => Math.max(most, point[3]), 0);
  const { ticks, place: y } = chart.logValues
    ? yAxis(powersOfTen(lowest, highest), Math.log10)
    : yAxis(chart.fitsValues ? ticksAround(points.map(point => point[1])) : ticksFromZero(lowest, highest));
  drawAxes(svg, chart, x, ticks, y);
  for (const line of chart.lines) drawLine(svg, line, x, y);
  for (const mark of chart.marks) drawMark(svg, mark, x, y);
  showValuesOnHover(figure, svg, chart, x, xs);
  offerFile(figure, svg, chart.lines);
}
