// Builds the page from its data, top to bottom, so that the first table works while the others are unpacked.

async function makeChart(packed) {
  const { kind, data, rows } = await unpack(packed);
  let places;
  const rowOf = (name) => (places ??= new Map(rows.map((each, row) => [each, row]))).get(name) ?? Infinity;
  return { draw: charts[kind](data), rowOf: rows && rowOf };
}

async function buildReport() {
  const data = JSON.parse(document.getElementById("data").textContent), figures = document.querySelectorAll("figure.plot");
  figures.forEach((figure, i) => saveTool(figure, data.figures[i].name));
  const report = { tables: [], DataTable: (await unpack(data.grid))?.default }, made = [];
  for (const [number, container] of document.querySelectorAll(".table").entries()) {
    const chart = data.chartOf[number], own = [...data.figures.entries()].filter(([, { table }]) => table === number);
    const content = await unpack(data.tables[number]);
    content.labels.push(...own.flatMap(([, { areas }]) => areas.flatMap(({ choice }) => Object.keys(choice))));
    const table = new ReportTable(container, content, chart === null ? null : await (made[chart] ??= makeChart(data.charts[chart])), report);
    report.tables.push(table);
    for (const [i, { areas, points }] of own) {
      const usable = areas.filter(({ choice }) => Object.keys(choice).every((name) => table.rows.column(name)));
      if (usable.length) linkAreas(figures[i], usable, table);
      if (points) linkPoints(figures[i], await unpack(points), table);
    }
  }
  report.leftOut = report.tables[data.leftOut];
  report.tables.forEach((table) => table.explainAbsent());

  const toPaper = () => report.tables.forEach((table) => printTable(table.paper, table));
  addEventListener("beforeprint", toPaper);
  matchMedia("print").addEventListener("change", (event) => event.matches && toPaper());
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) report.tables.forEach((table) => table.choose(table.chosen, table.picked));
    width = innerWidth;
  });
}

// In a notebook's frame, following "#section" would load the notebook's own address.
for (const link of document.querySelectorAll('nav a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  };
}

buildReport().then(
  () => document.body.removeAttribute("aria-busy"),
  (error) => {
    element(document.querySelector("header"), "p", "This browser could not show the tables. They are also in the TSV files beside this report.", { class: "caution" });
    throw error;
  },
);
