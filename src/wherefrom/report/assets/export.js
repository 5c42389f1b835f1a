// Copying and downloading the rows that pass, and saving charts.

function download(content, name) {
  const address = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  element(null, "a", null, { href: address, download: name.replace(/[\\/:*?"<>|\s]+/g, "_") }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// navigator.clipboard is refused in a notebook's frame, and on a page served without https.
function copy(text) {
  const fill = (event) => { event.clipboardData.setData("text/plain", text); event.preventDefault(); };
  document.addEventListener("copy", fill);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return done;
}

// A spreadsheet would run text that starts like a formula; after an apostrophe it stays text. As in core/tsv.py.
const FORMULA = /^\s*([=@]|[+-](?![\d.]*([eE][+-]?\d+)?$))/;

function field(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : shown(value);
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /["\t\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const records = ({ columns, passing }) => [
  columns.map((column) => column.name), ...passing.map((row) => columns.map((column) => column.value(row))),
];
const asLines = (lines) => lines.map((cells) => `${cells.map(field).join("\t")}\n`).join("");

function namesIn(column, passing) {
  const cells = passing.map((row) => column.text(row));
  return [...new Set(column.listsGenes ? cells.flatMap((cell) => column.parts(cell)) : cells)].filter(Boolean);
}

// Cells are typed, so that MARCH1 does not become a date. The Buttons extension's own export guesses the types.
function workbook(Zip, lines) {
  const ROOT = "http://schemas.openxmlformats.org", TYPE = "application/vnd.openxmlformats-";
  const escaped = (text) => text.slice(0, 32_767).replace(/[\0-\x08\x0b\x0c\x0e-\x1f]/g, " ").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const cell = (value) => Number.isFinite(value) ? `<c><v>${value}</v></c>`
    : shown(value) ? `<c t="inlineStr"><is><t xml:space="preserve">${escaped(shown(value))}</t></is></c>` : "<c/>";
  const relation = (kind, target) => `<Relationships xmlns="${ROOT}/package/2006/relationships"><Relationship Id="r" Type="${ROOT}/officeDocument/2006/relationships/${kind}" Target="${target}"/></Relationships>`;
  const part = (name, kind) => `<Override PartName="/xl/${name}.xml" ContentType="${TYPE}officedocument.spreadsheetml.${kind}+xml"/>`;
  return new Zip()
    .file("[Content_Types].xml", `<Types xmlns="${ROOT}/package/2006/content-types"><Default Extension="rels" ContentType="${TYPE}package.relationships+xml"/>${part("workbook", "sheet.main")}${part("worksheets/sheet1", "worksheet")}</Types>`)
    .file("_rels/.rels", relation("officeDocument", "xl/workbook.xml"))
    .file("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml"))
    .file("xl/workbook.xml", `<workbook xmlns="${ROOT}/spreadsheetml/2006/main" xmlns:r="${ROOT}/officeDocument/2006/relationships"><sheets><sheet name="Rows" sheetId="1" r:id="r"/></sheets></workbook>`)
    .file("xl/worksheets/sheet1.xml", `<worksheet xmlns="${ROOT}/spreadsheetml/2006/main"><sheetData>${lines.map((cells) => `<row>${cells.map(cell).join("")}</row>`).join("")}</sheetData></worksheet>`)
    .generateAsync({ type: "blob", compression: "DEFLATE", compressionOptions: { level: 1 } });
}

function exportTools(parent, rows, name, Zip, withList) {
  const tools = element(parent, "div", null, { class: "controls small" });
  const said = element(null, "span", null, { class: "status said", role: "status" });
  const copied = (text, what) => { said.textContent = copy(text) ? `Copied ${what}.` : "The browser refused to copy. Download instead."; };
  // Not the name of the whole table's file, which a download into the same folder could replace.
  const stem = `${name}-shown`;
  button(tools, "Copy table", () => copied(asLines(records(rows)), counted(rows.passing.length, "row")));
  button(tools, "Download TSV", () => download(asLines(records(rows)), `${stem}.tsv`));
  button(tools, "Download Excel", async () => download(await workbook(Zip, records(rows)), `${stem}.xlsx`));
  if (withList) {
    const listed = rows.columns.filter((column) => column.listsGenes);
    const sources = [...new Set([...listed, rows.columns[0], rows.symbols].filter(Boolean))];
    const group = element(tools, "span", null, { class: "controls list" }), menu = element(null, "select", null, { "aria-label": "Column to list" });
    const names = () => namesIn(sources[menu.selectedIndex], rows.passing).map((each) => [each]);
    sources.forEach((column) => element(menu, "option", column.name));
    button(group, "Copy list", () => copied(asLines(names()), counted(names().length, "name")));
    button(group, "Download list", () => download(asLines(names()), `${stem}.txt`));
    group.append("of ", sources.length > 1 ? menu : sources[0].name);
  }
  tools.append(said);
  return said;
}

function chartTools(parent, picture) {
  const svg = () => picture.querySelector("svg"), name = () => svg().getAttribute("aria-label");
  const source = () => new XMLSerializer().serializeToString(svg());
  button(parent, "Save SVG", () => download(source(), `${name()}.svg`));
  button(parent, "Save PNG", async () => {
    const image = new Image(), { width, height } = svg().viewBox.baseVal;
    image.src = `data:image/svg+xml,${encodeURIComponent(source())}`;
    await image.decode();
    const canvas = element(null, "canvas", null, { width: 3 * width, height: 3 * height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((blob) => download(blob, `${name()}.png`));
  });
}
