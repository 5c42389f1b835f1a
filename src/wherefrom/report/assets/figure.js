// A drawn figure: saving it, and the points and areas of it that plots/links.py tied to a table.

const REACH = 12, DETAILS = 7; // pixels within which a point is hit; columns in its tooltip

function saveTool(figure, name) {
  const png = () => fromBase64(figure.querySelector("img").src.split(",")[1]);
  const title = "For PDF, SVG or 300 dpi, run the command again with --figures";
  button(figure.querySelector("figcaption"), "Save PNG", () => download(png(), `${name}.png`), { title, "aria-label": `Save PNG of ${name}` });
}

function hint(figure, text) {
  figure.querySelector("figcaption span").after(element(null, "span", ` ${text}`, { class: "hint" }));
}

function linkAreas(figure, areas, table) {
  for (const { choice, box: [left, top, right, bottom] } of areas) {
    const title = linkTitle(choice);
    const style = `left:${100 * left}%;top:${100 * top}%;width:${100 * (right - left)}%;height:${100 * (bottom - top)}%`;
    button(figure.querySelector(".frame"), null, () => table.reveal(choice), { class: "area", style, title, "aria-label": title });
  }
  hint(figure, "Click a part of the figure to see its rows in the table.");
}

function linkPoints(figure, { steps, x, y }, table) {
  const frame = figure.querySelector(".frame"), image = frame.querySelector("img"), { rows } = table;
  let sum = 0;
  const rowOf = steps.map((step) => (sum += step)).filter((row) => row < rows.all.length);
  const [hovered, chosen] = ["ring", "ring chosen"].map((kind) => element(frame, "div", null, { class: kind, hidden: "" }));
  const tip = element(frame, "div", null, { class: "tip", role: "status", hidden: "" });
  const panel = element(figure, "div", null, { class: "detail" });
  let current = -1;

  function place(mark, point) {
    mark.hidden = point < 0;
    if (point >= 0) Object.assign(mark.style, { left: `${x[point] / 10}%`, top: `${y[point] / 10}%` });
  }

  function nearest(event) {
    const { left, top, width, height } = image.getBoundingClientRect();
    let best = -1, least = REACH ** 2;
    for (let i = 0; i < rowOf.length; i++) {
      const distance = (left + (x[i] * width) / 1000 - event.clientX) ** 2 + (top + (y[i] * height) / 1000 - event.clientY) ** 2;
      if (distance < least) [best, least] = [i, distance];
    }
    return best;
  }

  function hover(point) {
    current = point;
    place(hovered, point);
    place(tip, point);
    image.style.cursor = point < 0 ? "" : "pointer";
    if (point < 0) return;
    const row = rowOf[point], others = rows.columns.slice(1).filter((column) => column !== rows.symbols && column.text(row));
    tip.replaceChildren(element(null, "b", rows.title(row)));
    for (const column of others.slice(0, DETAILS)) element(tip, "div", `${column.name}: ${folded(column, column.text(row), 30)[0]}`);
    tip.style.translate = `${x[point] > 500 ? "calc(-100% - 12px)" : "12px"} ${-y[point] / 10}%`;
  }

  function pick() {
    if (current < 0) return;
    const row = rowOf[current];
    table.turnTo(row);
    panel.replaceChildren();
    if (table.chart) table.draw(panel, row);
    button(panel.querySelector(".controls") ?? element(panel, "div", null, { class: "controls small" }), `Show ${rows.name(row)} in the table`, () => {
      table.container.scrollIntoView();
      (table.container.querySelector(".chosen button") ?? table.container).focus();
    });
    panel.scrollIntoView({ block: "nearest" });
  }

  image.tabIndex = 0;
  image.onpointermove = (event) => hover(nearest(event));
  image.onpointerleave = image.onblur = () => hover(-1);
  image.onclick = (event) => { hover(nearest(event)); pick(); };
  image.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step) hover(Math.max(0, Math.min(rowOf.length - 1, current + step)));
    else if (event.key === "Enter") pick();
    else if (event.key === "Escape") hover(-1);
    else return;
    event.preventDefault();
  };
  table.addEventListener("choose", () => place(chosen, table.picked ? rowOf.indexOf(table.chosen) : -1));
  hint(figure, "Hover over a point or click it; by keyboard, use ← → and Enter.");
}
