"use strict";
// Tables and links. Users' text only ever enters the page through textContent.

const PAGE_ROWS = 15;
const SHORT_TABLE = 30;
const LONG_TEXT = 30;
// Each chart file adds a function (data) => (container, row, title) that draws the table's row.
const charts = {};

function element(parent, tag, text, attributes = {}) {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const made = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (text !== undefined && text !== null) made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent.appendChild(made);
}

function shown(value) {
  if (typeof value !== "number") return value ?? "";
  return value !== 0 && Math.abs(value) < 0.001 ? value.toExponential(1) : String(value);
}

// Round positions for an axis from low to high.
function ticks(low, high, wanted = 5) {
  const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

function buildTable(container) {
  const data = JSON.parse(container.firstElementChild.textContent);
  const all = Array.from(data.columns[0] ?? [], (_, row) => row);
  const long = all.length > SHORT_TABLE, pageRows = long ? PAGE_ROWS : SHORT_TABLE;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const drawChart = data.chart && charts[data.chart.kind](data.chart.data);
  const controls = element(container, "div", null, { class: "controls" });
  const table = element(element(container, "div", null, { class: "scroll" }), "table");
  const head = element(element(table, "thead"), "tr"), body = element(table, "tbody");
  const chart = element(container, "div", null, { class: "chart" });
  let order = all, rows = all, start = 0, chosen = null, query = "", searchable, status;

  function choose(row) {
    chosen = row;
    chart.replaceChildren();
    if (drawChart && row !== undefined) drawChart(chart, row, shown(data.columns[0][row]));
  }

  function paint() {
    body.replaceChildren();
    for (const row of rows.slice(start, start + pageRows)) {
      const line = element(body, "tr", null, drawChart && row === chosen ? { class: "chosen" } : {});
      data.columns.forEach((cells, i) => {
        const text = shown(cells[row]);
        element(line, "td", text, { class: data.numeric[i] ? "number" : text.length > LONG_TEXT ? "prose" : "" });
      });
      line.onclick = () => { if (drawChart) { choose(row); paint(); } };
    }
    if (!status) return;
    const range = rows.length ? `${start + 1}–${Math.min(start + pageRows, rows.length)} of ${rows.length.toLocaleString("en")}` : "No match";
    const cut = all.length < data.total ? `. Only the first ${all.length.toLocaleString("en")} of ${data.total.toLocaleString("en")} rows are here` : "";
    status.textContent = range + cut + (data.file ? `. The whole table is ${data.file}.` : ".");
  }

  function refresh() {
    rows = order;
    if (query) {
      searchable ??= all.map((row) => data.columns.filter((_, i) => !data.numeric[i] || !i).map((cells) => cells[row]).join("\t").toLowerCase());
      // A row with exactly this name comes before those that merely contain it.
      const isExact = (row) => `\t${searchable[row]}\t`.includes(`\t${query}\t`);
      const found = order.filter((row) => searchable[row].includes(query));
      rows = [...found.filter(isExact), ...found.filter((row) => !isExact(row))];
    }
    start = 0;
    choose(rows[0]);
    paint();
  }

  data.names.forEach((name, i) => {
    const cell = element(head, "th", name, { tabindex: 0, class: data.numeric[i] ? "number" : "" });
    cell.onclick = () => {
      const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1, cells = data.columns[i];
      const compare = data.numeric[i] ? (a, b) => a - b : collator.compare;
      for (const other of head.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      order = [...all].sort((a, b) => (cells[a] === null) - (cells[b] === null) || sign * compare(cells[a], cells[b]));
      refresh();
    };
    cell.onkeydown = (event) => { if (event.key === "Enter") cell.click(); };
  });
  if (long || drawChart) {
    const search = element(controls, "input", null, { type: "search", placeholder: "Search", "aria-label": "Search the table" });
    search.oninput = () => { query = search.value.trim().toLowerCase(); refresh(); };
    for (const [label, step] of [["Previous", -pageRows], ["Next", pageRows]]) {
      element(controls, "button", label).onclick = () => {
        if (start + step >= 0 && start + step < rows.length) start += step;
        paint();
      };
    }
    status = element(controls, "span", null, { class: "status" });
  }
  table.classList.toggle("choosable", Boolean(drawChart));
  refresh();
}

// In a notebook's frame, following "#section" would load the notebook's own address.
function scrollOnClick(link) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  };
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".table").forEach(buildTable);
  document.querySelectorAll("nav a").forEach(scrollOnClick);
});
