// A table's columns, and which of its rows pass the search and the filters. The grid is handed one page of them at a
// time, which is why 60,000 rows cost it nothing.

const POWERS = Array.from({ length: 309 }, (_, power) => Number(`1e${power}`));
const MOST_CHOICES = 60;
const natural = new Intl.Collator("en", { numeric: true }).compare;

class NumberColumn {
  numeric = true;

  constructor(name, { digits, places }) {
    this.name = name;
    this.values = new Float64Array(digits);
    for (let row = 0; row < digits.length; row++) this.values[row] /= POWERS[places[row]];
  }

  value(row) {
    const value = this.values[row];
    return Math.abs(value) < 1e-15 ? +value.toPrecision(4) : value; // dividing by so large a power is not exact
  }

  text(row) { return shown(this.values[row]); }
  choices() { return [...new Set(this.values)].filter(Number.isFinite).sort((a, b) => a - b).map(String); }
  sortKeys() { return this.values; }
  at(rows) { return Object.assign(Object.create(this), { values: rows.map((row) => this.values[row]) }); }

  test({ choice, low = -Infinity, high = Infinity }) {
    if (choice !== undefined) low = high = Number(choice);
    return (row) => this.value(row) >= low && this.value(row) <= high;
  }
}

class TextColumn {
  numeric = false;

  constructor(name, { texts, codes }, listsGenes) {
    Object.assign(this, { name, texts, listsGenes, codes: codes ?? Int32Array.from(texts.keys()) });
    this.sequences = texts.slice(0, 20).every((text) => /^([ACGTUN-]{12,})?$/i.test(text));
  }

  value(row) { return this.texts[this.codes[row]]; }
  text(row) { return this.value(row); }
  at(rows) { return new TextColumn(this.name, { texts: this.texts, codes: rows.map((row) => this.codes[row]) }, this.listsGenes); }
  parts(text) { return text.split(this.listsGenes ? /, ?/ : "; "); }
  choices() { return [...new Set(this.texts.flatMap((text) => this.parts(text)))].filter(Boolean); }

  sortKeys() {
    if (!this.keys) {
      const ranks = new Float64Array(this.texts.length);
      [...this.texts.keys()].sort((a, b) => natural(this.texts[a], this.texts[b]))
        .forEach((code, rank) => { ranks[code] = this.texts[code] ? rank : NaN; });
      this.keys = Float64Array.from(this.codes, (code) => ranks[code]);
    }
    return this.keys;
  }

  // For each distinct text: 2 if it is one of the words or lists one, 1 if it contains the only word, else 0.
  scores(words) {
    this.lowered ??= this.texts.map((text) => text.toLowerCase());
    const [word] = words, scores = new Uint8Array(this.texts.length);
    this.lowered.forEach((text, code) => {
      if (words.size === 1 && !text.includes(word)) return;
      const listed = () => (this.listsGenes || text.includes("; ")) && this.parts(text).some((part) => words.has(part));
      scores[code] = words.has(text) || listed() ? 2 : words.size === 1;
    });
    return scores;
  }

  test({ choice, contains }) {
    const passes = choice === undefined
      ? this.scores(new Set([contains.toLowerCase()]))
      : this.texts.map((text) => text === choice || (text.includes(choice) && this.parts(text).includes(choice)));
    return (row) => passes[this.codes[row]];
  }
}

class Rows {
  filters = new Map();
  query = "";

  // Columns that are borrowed come from `lender`, whose row numbers are then the last of this table's own.
  constructor(data, lender) {
    const own = data.columns.values(), places = lender && new NumberColumn("", data.columns.at(-1)).values;
    this.columns = data.names.map((name) => {
      if (data.borrowed.includes(name)) return lender.column(name).at(places);
      const column = own.next().value;
      return column.digits ? new NumberColumn(name, column) : new TextColumn(name, column, data.geneLists.includes(name));
    });
    this.all = this.sorted = this.passing = Array.from({ length: data.rows }, (_, row) => row);
    this.symbols = this.column(data.symbols);
  }

  column(name) { return this.columns.find((column) => column.name === name); }
  name(row) { return this.columns[0].text(row); }

  title(row) {
    const symbol = this.symbols?.text(row);
    return symbol && symbol !== this.name(row) ? `${symbol} (${this.name(row)})` : this.name(row);
  }

  // Blanks come last either way.
  sort(column, sign) {
    const keys = column?.sortKeys();
    const order = (a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0;
    this.sorted = keys ? [...this.all].sort(order) : this.all;
  }

  // The rows that match a query, those with exactly that name first. Failing that, a pasted list finds its names.
  search(query, among = this.sorted) {
    const lowered = query.toLowerCase(), list = new Set(lowered.split(/[\s,;]+/).filter(Boolean));
    const found = this.matching(new Set([lowered]), among);
    return found.exact.length || found.partial.length || list.size < 2 ? found : this.matching(list, among);
  }

  matching(words, among) {
    const best = new Uint8Array(this.all.length), [first] = this.columns;
    for (const column of this.columns.filter((each) => !each.numeric)) {
      const scores = column.scores(words), codes = column.codes;
      for (let row = 0; row < best.length; row++) best[row] = Math.max(best[row], scores[codes[row]]);
    }
    if (first.numeric) for (const row of among) if (words.has(first.text(row))) best[row] = 2;
    return { exact: among.filter((row) => best[row] === 2), partial: among.filter((row) => best[row] === 1) };
  }

  update() {
    const { exact, partial } = this.query ? this.search(this.query) : { exact: [], partial: this.sorted };
    this.passing = exact.concat(partial);
    this.exact = exact;
    for (const [column, filter] of this.filters) this.passing = this.passing.filter(column.test(filter));
  }

  // The search and the filters, in words.
  conditions() {
    const filters = [...this.filters].map(([{ name }, { choice, contains, low, high }]) => {
      if (choice !== undefined) return `${name} is ${choice}`;
      if (contains) return `${name} contains “${contains}”`;
      return [low !== undefined && `${name} ≥ ${low}`, high !== undefined && `${name} ≤ ${high}`].filter(Boolean).join(", ");
    });
    const query = this.query.length > 60 ? `${this.query.slice(0, 60)}…` : this.query;
    return [...(query ? [`search “${query}”`] : []), ...filters].join(", ");
  }
}
