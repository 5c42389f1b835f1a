// Preformatted text for the table's chosen row. Its data comes from report/charts.py.
charts.text = ({ texts }) => (container, row, title) => {
  if (row >= texts.length) {
    return element(container, "p", `${title} is not shown: to keep this file small, only the first ${count(texts.length)} rows are.`, { class: "status" });
  }
  element(container, "b", title);
  element(container, "pre", texts[row] || "Nothing to show.", { class: "aligned", tabindex: 0 });
};
