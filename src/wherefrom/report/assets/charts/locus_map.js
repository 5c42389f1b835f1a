// The candidates and chosen probes along the table's chosen locus. Its data comes from report/design.py.
charts.locus_map = (data) => (container, row, title) => {
  const regions = data.loci[row];
  if (!regions) return element(container, "p", `To draw ${title}, run the design with --show.`, { class: "status" });
  const whole = chartWidth(container), left = 70, right = whole - 15, bandHeight = 18, levelHeight = 48;
  const low = Math.min(...regions.map((region) => region[2])), high = Math.max(...regions.map((region) => region[3]));
  const place = (position) => left + ((position - low) / (high - low || 1)) * (right - left);
  const levels = [...new Set(regions.map((region) => region[1]))], bottom = 42 + levelHeight * levels.length;
  const svg = chartCanvas(container, whole, title);
  const label = (text, x, y, anchor, more = {}) => element(svg, "text", text, { x, y, "text-anchor": anchor, ...more });
  const box = (x, y, width, height, more) => element(svg, "rect", null, { x, y, width, height, ...more });

  label(title, 2, 16, "start", { "font-weight": "bold", "font-size": 14 });
  levels.forEach((name, level) => label(name, left - 8, 73 + levelHeight * level, "end"));
  for (const [name, orientation, start, end, states, probes, obstacle] of regions) {
    const level = levels.indexOf(orientation), top = 60 + levelHeight * level, width = place(end) - place(start);
    for (const run of states.matchAll(/(.)\1*/g)) {
      const [, fill] = data.states[Number(run[1])] ?? [], unit = width / states.length;
      if (fill) box(place(start) + run.index * unit, top, run[0].length * unit, bandHeight, { fill, "shape-rendering": "crispEdges" });
    }
    box(place(start), top, width, bandHeight, { fill: "none", stroke: "#555", "stroke-width": 0.6 });
    if (!level && width > 5.5 * name.length) label(name, place(start) + width / 2, 38, "middle", { "font-size": 11 });
    for (const code of probes) {
      const position = start + (code >> 1), [category, fill] = data.states[code & 1];
      const mark = element(svg, "path", null, { d: `M${place(position + data.length / 2)} ${top - 2}l-4.5 -10h9z`, fill, stroke: "#fff", "stroke-width": 0.5 });
      element(mark, "title", `${category} probe at ${position.toLocaleString("en")}`);
    }
    if (obstacle) element(container, "div", `${name} ${orientation}: ${obstacle}`, { class: "status" });
  }
  element(svg, "path", null, { d: `M${left} ${bottom}H${right}`, stroke: "#555" });
  for (const mark of ticks(low, high, whole / 150).filter((mark) => place(mark) < right - 20)) {
    element(svg, "path", null, { d: `M${place(mark)} ${bottom}v4`, stroke: "#555" });
    label(mark.toLocaleString("en"), place(mark), bottom + 17, "middle");
  }
  const states = [...new Map(data.states)];
  endChart(svg, bottom + 28, states.map(([name]) => name), (i, x, y) => box(x - 5, y - 5, 11, 11, { fill: states[i][1] }));
};
