"use strict";
// What every script shares. Users' text only ever enters the page through textContent and attributes.

// Each file in charts/ adds a function (data) => (container, row, title) that draws a table's row.
const charts = {};

function element(parent, tag, text, attributes = {}) {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const made = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (text !== undefined && text !== null) made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent ? parent.appendChild(made) : made;
}

function button(parent, text, action, attributes = {}) {
  const made = element(parent, "button", text, { type: "button", ...attributes });
  made.onclick = action;
  return made;
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// A value as a table shows it: three significant digits, but never coarser than a whole number.
function shown(value) {
  if (typeof value !== "number") return value ?? "";
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "" : value > 0 ? "Inf" : "-Inf";
  const size = Math.abs(value);
  if (size && size < 0.001) return value.toExponential(1);
  return String(size >= 1000 ? Math.round(value) : +value.toPrecision(3));
}

// Round positions for an axis from low to high.
function ticks(low, high, wanted = 5) {
  const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

const CHART_FONT = "12px system-ui, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text) {
  ruler.font = CHART_FONT;
  return ruler.measureText(text).width;
}

// A chart is drawn at the width that it has, so that its text keeps its size on a phone.
const chartWidth = (container) => Math.max(260, Math.min(760, container.clientWidth || 760));

function chartCanvas(container, width, title) {
  const svg = element(container, "svg", null, { width, role: "img", "aria-label": title, fill: "#222", style: `font: ${CHART_FONT}` });
  element(svg, "rect", null, { width: "100%", height: "100%", fill: "#fff" });
  return svg;
}

// Adds a legend below `top`, on as many lines as it needs, and sets the height. `mark(i, x, y)` draws a name's key.
function endChart(svg, top, names, mark) {
  const width = Number(svg.getAttribute("width"));
  let x = 4, y = top;
  names.forEach((name, i) => {
    const needs = textWidth(name) + 28;
    if (x > 4 && x + needs > width) [x, y] = [4, y + 16];
    mark(i, x + 5, y + 8);
    element(svg, "text", name, { x: x + 14, y: y + 12 });
    x += needs;
  });
  const height = y + (names.length ? 18 : 0);
  svg.setAttribute("height", height);
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
}
