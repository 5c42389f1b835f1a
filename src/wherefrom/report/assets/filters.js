// The control under a column's name: labels by choice, numbers by range, other text by what it contains.
// Each gives `read`, for the filter that it holds or null, and `write`.

function filterControl(cell, column, isLabel, rowCount) {
  const repeats = !column.numeric && !column.listsGenes && column.texts.length - 1 < Math.min(rowCount, Math.max(10 * MOST_CHOICES, rowCount / 4));
  const choices = isLabel || repeats ? column.choices() : null;
  if (choices && choices.length <= (isLabel ? 5 * MOST_CHOICES : MOST_CHOICES)) return choiceControl(cell, column, column.numeric ? choices : choices.sort(natural));
  return column.numeric ? rangeControl(cell, column) : textControl(cell, column);
}

function choiceControl(cell, column, choices) {
  const menu = element(cell, "select", null, { "aria-label": `Filter ${column.name}` });
  element(menu, "option", "All", { value: "" });
  const add = (choice) => element(menu, "option", choice, { value: choice });
  choices.forEach(add);
  return {
    read: () => (menu.value ? { choice: menu.value } : null),
    write(choice = "") {
      if (![...menu.options].some((option) => option.value === choice)) add(choice); // a group with no rows
      menu.value = choice;
    },
  };
}

function rangeControl(cell, column) {
  const box = (placeholder, bound) => element(cell, "input", null, { type: "number", step: "any", placeholder, "aria-label": `${column.name} ${bound}` });
  const boxes = [box("min", "at least"), box("max", "at most")];
  return {
    read() {
      const [low, high] = boxes.map((each) => (each.value === "" ? undefined : each.valueAsNumber));
      return low === undefined && high === undefined ? null : { low, high };
    },
    write(choice = "") { for (const each of boxes) each.value = choice; },
  };
}

function textControl(cell, column) {
  const box = element(cell, "input", null, { type: "text", placeholder: "contains", "aria-label": `Filter ${column.name}` });
  let chosen; // set by a link, which means this very name and not all that contain it
  return {
    read: () => (!box.value.trim() ? null : box.value === chosen ? { choice: chosen } : { contains: box.value.trim() }),
    write(choice = "") { box.value = chosen = choice; },
  };
}
