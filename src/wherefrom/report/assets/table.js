// A table on the page. DataTables draws, sorts and pages it; `Rows` answers its requests.

const PAGE_ROWS = 10, SHORT_TABLE = 25, TINY_TABLE = 8, LONG_TEXT = 30, FOLDED_TEXT = 70, NAMED_ABSENT = 5;

// The start of a long cell, and words for what is missing from it.
function folded(column, text, length) {
  if (column.listsGenes) {
    const genes = column.parts(text), kept = Math.floor(length / 20);
    return genes.length > kept + 1 ? [genes.slice(0, kept).join(", "), `and ${count(genes.length - kept)} more`] : [genes.join(", ")];
  }
  return text.length > length + 20 ? [text.slice(0, length), "… more"] : [text];
}

const linkTitle = (choices) => `Show the rows with ${Object.entries(choices).map((pair) => pair.join(" ")).join(", ")}`;

class ReportTable extends EventTarget {
  controls = new Map();
  chosen = undefined;

  // `report` holds DataTables, the page's tables, and the one of genes that were left out.
  constructor(container, data, chart, report) {
    super();
    Object.assign(this, { container, data, chart, report, rows: new Rows(data, report.tables[data.lender]?.rows) });
    const filtered = data.rows > TINY_TABLE || data.labels.length > 0, paged = data.rows > SHORT_TABLE;
    if (chart) this.panel = element(container, "div", null, { class: "chart" });
    if (filtered || chart) this.addSearch();
    this.absent = element(container, "div", null, { class: "absent", role: "status" });
    const table = this.addHead(filtered);
    const footer = element(container, "p", null, { class: "status rows", role: "status" });
    this.said = exportTools(container, this.rows, data.name, report.DataTable.Buttons.jszip(), filtered || data.geneLists.length > 0);
    this.paper = element(container, "div", null, { class: "paper" });
    this.addKey();
    this.grid = new report.DataTable(table, {
      serverSide: true,
      ajax: (request, respond) => respond(this.page(request)),
      columns: this.rows.columns.map((column) => ({
        data: null, type: "string", className: column.numeric ? "number" : column.sequences ? "sequence" : "",
        render: () => "", createdCell: (cell, _, { row }) => this.fill(cell, column, row),
      })),
      createdRow: (line, { row }) => this.prepare(line, row),
      drawCallback: () => {
        footer.textContent = paged || this.rows.conditions() ? this.status(...this.range) : "";
        this.mark();
      },
      order: [], orderMulti: false, titleRow: 0, autoWidth: false, paging: paged,
      pageLength: chart ? PAGE_ROWS : 15, lengthMenu: [10, 15, 50, 200],
      layout: { topStart: null, topEnd: null, bottomStart: paged ? { paging: { buttons: 5, firstLast: false } } : null, bottomEnd: paged ? "pageLength" : null },
      language: { lengthMenu: "_MENU_ rows a page", zeroRecords: "No row matches.", emptyTable: "No rows.", paginate: { previous: "Previous", next: "Next" } },
    });
    table.parentElement.classList.add("scroll");
    this.choose(this.rows.passing[0], false);
  }

  addSearch() {
    const tools = element(this.container, "div", null, { class: "controls" });
    this.search = element(tools, "input", null, { type: "search", placeholder: "Search, or paste a list", "aria-label": "Search the table" });
    this.search.oninput = () => this.refresh();
    this.clearer = button(tools, "Clear filters", () => { this.filterTo({}); this.search.focus(); }, { hidden: "" });
    this.back = button(tools, "Go back", () => { this.back.hidden = true; this.origin.focus(); }, { hidden: "" });
  }

  addHead(filtered) {
    const table = element(this.container, "table", null, { "aria-label": this.data.name, class: this.chart ? "choosable" : "" });
    const head = element(table, "thead"), names = element(head, "tr"), key = new Map(this.data.key);
    for (const { name } of this.rows.columns) element(names, "th", name, { scope: "col", title: key.get(name) ?? "" });
    if (!filtered) return table;
    const line = element(head, "tr", null, { class: "filters", "data-dt-order": "disable" });
    line.oninput = () => this.refresh();
    for (const column of this.rows.columns) {
      this.controls.set(column, filterControl(element(line, "td"), column, this.data.labels.includes(column.name), this.data.rows));
    }
    return table;
  }

  addKey() {
    if (!this.data.key.length) return;
    const list = element(this.container, "dl", null, { class: "key" });
    for (const [name, meaning] of this.data.key) list.append(element(null, "dt", name), element(null, "dd", meaning));
  }

  page({ draw, start, length, order: [order] = [] }) {
    const sorting = order?.dir ? `${order.column} ${order.dir}` : "";
    if (sorting !== (this.sorting ?? "")) {
      this.sorting = sorting;
      this.rows.sort(sorting ? this.rows.columns[order.column] : null, order?.dir === "desc" ? -1 : 1);
      this.rows.update();
    }
    const { passing, all } = this.rows, rows = length > 0 ? passing.slice(start, start + length) : passing;
    this.range = [start, start + rows.length];
    return { draw, recordsTotal: all.length, recordsFiltered: passing.length, data: rows.map((row) => ({ row })) };
  }

  status(start, end) {
    const { rows, total, file } = this.data, passing = this.rows.passing.length, conditions = this.rows.conditions();
    return (passing ? `Rows ${count(start + 1)}–${count(end)} of ${count(passing)}` : "No rows")
      + (conditions ? `, filtered from ${count(rows)} by: ${conditions}.` : ".")
      + (rows < total ? ` To keep this file small, only the first ${count(rows)} of ${count(total)} rows are here to search or download.` : "")
      + (file ? ` The whole table is ${file}.` : "");
  }

  fill(cell, column, row) {
    const text = column.text(row), link = this.data.links.find(({ on }) => on === column.name);
    if (text.length > LONG_TEXT && !column.sequences) cell.classList.add(text.includes("\n") ? "lines" : "prose");
    if (link && text) {
      const choices = Object.fromEntries(Object.entries(link.by).map(([theirs, ours]) => [theirs, String(this.rows.column(ours).value(row))]));
      button(cell, text, () => this.report.tables[link.table].reveal(choices), { class: "link", title: linkTitle(choices) });
    } else if (this.chart && column === this.rows.columns[0]) {
      button(cell, text, null, { class: "name" });
    } else {
      const [start, more] = folded(column, text, FOLDED_TEXT), words = element(cell, "span", start);
      if (!more) return;
      const toggle = button(cell, more, () => {
        const open = toggle.ariaExpanded !== "true";
        words.textContent = open ? folded(column, text, Infinity)[0] : start;
        Object.assign(toggle, { ariaExpanded: open, textContent: open ? "less" : more });
      }, { class: "link more", "aria-expanded": false });
    }
  }

  prepare(line, row) {
    line.dataset.row = row;
    if (!this.chart) return;
    line.onclick = (event) => {
      if (event.target.closest(".link")) return;
      this.choose(row);
      this.panel.scrollIntoView({ block: "nearest" });
    };
    line.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], next = step && this.rows.passing[this.rows.passing.indexOf(row) + step];
      if (next === undefined) return;
      event.preventDefault();
      this.turnTo(next);
      this.container.querySelector(".chosen button").focus();
    };
  }

  mark() {
    for (const line of this.container.querySelectorAll("tr[data-row]")) {
      const chosen = Number(line.dataset.row) === this.chosen && Boolean(this.chart || this.picked);
      line.classList.toggle("chosen", chosen);
      line.ariaCurrent = chosen || null;
    }
  }

  // `picked` is false for the row that is drawn only because it comes first.
  choose(row, picked = true) {
    Object.assign(this, { chosen: row, picked });
    this.mark();
    if (this.chart) this.draw(this.panel, row);
    this.dispatchEvent(new Event("choose"));
  }

  draw(panel, row) {
    panel.replaceChildren();
    if (row === undefined) return element(panel, "p", "No row to draw.", { class: "status" });
    const picture = element(panel, "div", null, { class: "picture" });
    this.chart.draw(picture, this.chart.rowOf?.(this.rows.name(row)) ?? row, this.rows.title(row));
    if (!picture.querySelector("svg")) return;
    chartTools(picture.querySelector(".controls") ?? element(picture, "div", null, { class: "controls small" }), picture);
  }

  refresh() {
    const { rows } = this;
    rows.query = this.search?.value.trim() ?? "";
    rows.filters = new Map([...this.controls].map(([column, control]) => [column, control.read()]).filter(([, filter]) => filter));
    rows.update();
    if (this.clearer) this.clearer.hidden = !rows.conditions();
    this.said.textContent = "";
    this.grid.draw();
    this.choose(rows.passing[0], Boolean(rows.query));
    this.explainAbsent();
  }

  // Says where a sought name is, if it is not among the rows that pass.
  explainAbsent() {
    const { rows, report: { leftOut } } = this, say = (text) => element(this.absent, "p", text, { class: "caution" });
    this.absent.replaceChildren();
    if (!rows.query) return;
    const passing = new Set(rows.filters.size ? rows.passing : rows.exact), hidden = rows.exact.filter((row) => !passing.has(row));
    if (hidden.length) say(`The column filters hide ${counted(hidden.length, "row")} that the search finds.`);
    if (!rows.exact.length) this.pointElsewhere(rows.query);
    if (!leftOut || leftOut === this) return;
    const { exact, partial } = leftOut.rows.search(rows.query, leftOut.rows.all);
    const found = exact.length || rows.passing.length ? exact : partial, reasons = leftOut.rows.column("reason");
    for (const row of found.slice(0, NAMED_ABSENT)) say(`${leftOut.rows.title(row)} was left out: ${reasons.text(row)}.`);
    if (found.length > NAMED_ABSENT) button(this.absent, `Show all ${count(found.length)} that were left out`, () => leftOut.reveal({}, rows.query));
  }

  // A table of findings alone lacks the genes that were not called, which a longer one of the page may hold.
  pointElsewhere(query) {
    const { data } = this, name = new Set([query.toLowerCase()]);
    const holds = ({ rows }) => [rows.columns[0], rows.symbols].some((column) => column?.scores?.(name).includes(2));
    const other = this.report.tables.find((table) => table.search && table.data.rows > data.rows && table.data.names[0] === data.names[0] && holds(table));
    if (!other) return;
    const title = other.container.closest("section").querySelector("h2").textContent;
    button(element(this.absent, "p", `${query} is not in this table. `), `Show it under “${title}”`, () => other.reveal({}, query), { class: "link" });
  }

  // Replaces the search and the filters by these choices, by column name.
  filterTo(choices, query = "") {
    if (this.search) this.search.value = query;
    for (const [column, control] of this.controls) control.write(Object.hasOwn(choices, column.name) ? choices[column.name] : undefined);
    this.refresh();
  }

  reveal(choices, query) {
    this.origin = document.activeElement;
    this.back.hidden = this.origin === document.body;
    this.filterTo(choices, query);
    this.container.scrollIntoView();
    this.container.focus({ preventScroll: true });
  }

  // Chooses a row and turns to its page, dropping the filters if they hide it.
  turnTo(row) {
    if (!this.rows.passing.includes(row)) this.filterTo({});
    const { length, page } = this.grid.page.info(), wanted = length > 0 ? Math.floor(this.rows.passing.indexOf(row) / length) : 0;
    if (wanted !== page) this.grid.page(wanted).draw("page");
    this.choose(row);
  }
}
