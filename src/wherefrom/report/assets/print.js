// Paper cannot scroll, so a wide table is printed in parts, each of which repeats the first column.

const PRINTED_ROWS = 100, PRINTED_LETTERS = 118, WRAPPED_LETTERS = 32, PRINTED_CELL = 200;

function printTable(paper, table) {
  const { rows } = table, { start, end } = table.grid.page.info(), whole = rows.passing.length <= PRINTED_ROWS;
  const printed = whole ? rows.passing : rows.passing.slice(start, end);
  const widest = (texts) => Math.max(0, ...texts.map((text) => text.length));
  const letters = (column) => 3 + Math.min(WRAPPED_LETTERS, widest([...column.name.split(" "), ...printed.map((row) => column.text(row))]));
  const [first, ...others] = rows.columns, parts = [[first]];
  for (const column of others) {
    const width = [...parts.at(-1), column].reduce((sum, each) => sum + letters(each), 0);
    if (width > PRINTED_LETTERS) parts.push([first]);
    parts.at(-1).push(column);
  }
  paper.replaceChildren();
  if (printed.length < table.data.total) {
    element(paper, "p", `Part of the table. ${table.status(whole ? 0 : start, whole ? printed.length : end)}`, { class: "partial" });
  }
  for (const [number, columns] of first ? parts.entries() : []) {
    const part = element(paper, "table"), style = (column) => ({ class: column.numeric ? "number" : "" });
    if (number) element(part, "caption", "The same rows, continued");
    const head = element(element(part, "thead"), "tr"), body = element(part, "tbody");
    for (const column of columns) element(head, "th", column.name, style(column));
    for (const row of printed) {
      const line = element(body, "tr");
      for (const column of columns) element(line, "td", folded(column, column.text(row), PRINTED_CELL).join(" "), style(column));
    }
  }
}
