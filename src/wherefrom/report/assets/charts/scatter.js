// One point per sample for the table's chosen row. Its data comes from report/charts.py.
charts.scatter = (data) => {
  const { levels, ranges, samples, xTicks, groupNames } = data, GAP = 255, TOP = 26, HEIGHT = 170, LINE = 16;
  // Shapes as well as colours tell the groups apart.
  const SHAPES = ["M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0", "M-.9-.9h1.8v1.8h-1.8z", "M0-1.2l1.15 2h-2.3z", "M0-1.25l1.25 1.25L0 1.25-1.25 0z", "M0 1.2l1.15-2h-2.3z"];
  const mark = (svg, group, x, y, size, more = {}) => element(svg, "path", null, {
    d: SHAPES[group % SHAPES.length], transform: `translate(${x} ${y}) scale(${size})`, fill: data.colours[group], "fill-opacity": 0.85,
    stroke: "#333", "stroke-width": 0.08, ...more,
  });

  function scale(values, from, to, least = 0) {
    const low = Math.min(...values), high = Math.max(...values), pad = Math.max((high - low) * 0.06, least) || 0.5;
    const place = (value) => from + ((value - low + pad) / (high - low + 2 * pad)) * (to - from);
    return { place, marks: ticks(low - pad, high + pad, Math.abs(to - from) > 400 ? 8 : 5) };
  }

  // Every name is kept: names that do not fit side by side are slanted, or stood upright.
  function tickLayout(room) {
    const widest = Math.max(...(xTicks ?? [""]).map(textWidth));
    if (!xTicks || widest + 6 <= room) return { angle: 0, height: LINE };
    return room >= 20 && widest < 90 ? { angle: 45, height: 0.71 * widest + LINE } : { angle: 90, height: widest + 8 };
  }

  function meanLines(svg, points, x, y) {
    const placesOf = (some) => [...new Set(some.map((p) => p.x))].sort((a, b) => a - b);
    const groups = groupNames.map((_, group) => points.filter((p) => p.group === group));
    const apart = groups.flatMap(placesOf).length > placesOf(points).length && groups.every((some) => placesOf(some).length !== 1);
    for (const [group, some] of (apart ? groups : [points]).entries()) {
      const means = placesOf(some).map((place) => {
        const here = some.filter((p) => p.x === place);
        return `${x.place(place)},${y.place(here.reduce((sum, p) => sum + p.y, 0) / here.length)}`;
      });
      element(svg, "polyline", null, { points: means.join(" "), fill: "none", stroke: apart ? data.colours[group] : "#777" });
    }
  }

  function plot(container, row, title, axis) {
    const points = samples
      .map((name, i) => ({ name, x: axis.values[i], level: levels[row * samples.length + i], group: data.groups?.[i] ?? 0 }))
      .filter((point) => point.level !== GAP)
      .map((point) => ({ ...point, y: ranges[2 * row] + point.level * ranges[2 * row + 1] }));
    if (!points.length) return element(container, "p", `${title} has no values.`, { class: "status" });
    const left = 58, bottom = TOP + HEIGHT;
    const width = Math.max(chartWidth(container), left + 12 + 13 * (xTicks?.length ?? 0), textWidth(title) * 1.3 + 8, ...groupNames.map((name) => textWidth(name) + 24)), right = width - 12;
    const x = xTicks ? scale([...xTicks.keys()], left, right, 0.5) : scale(axis.values, left, right), y = scale(points.map((p) => p.y), bottom, TOP);
    const room = x.place(1) - x.place(0), { angle, height } = tickLayout(room);
    const svg = chartCanvas(container, width, title);
    const label = (text, px, py, anchor, more = {}) => element(svg, "text", text, { x: px, y: py, "text-anchor": anchor, ...more });
    label(title, 2, 16, "start", { "font-weight": "bold", "font-size": 14 });
    for (const value of y.marks) {
      element(svg, "path", null, { d: `M${left} ${y.place(value)}H${right}`, stroke: "#eee" });
      label(String(value), left - 6, y.place(value) + 4, "end");
    }
    element(svg, "path", null, { d: `M${left} ${TOP}V${bottom}H${right}`, fill: "none", stroke: "#555" });
    for (const [value, text] of xTicks?.entries() ?? x.marks.map((each) => [each, String(each)])) {
      if (angle) label(text, 0, 4, "end", { transform: `translate(${x.place(value)} ${bottom + 7}) rotate(${-angle})` });
      else label(text, x.place(value), bottom + LINE, "middle");
    }
    label(axis.label, (left + right) / 2, bottom + height + LINE + 2, "middle");
    label(data.yLabel, -Math.max((TOP + bottom) / 2, textWidth(data.yLabel) / 2 + TOP), 14, "middle", { transform: "rotate(-90)" });
    if (data.joinMeans) meanLines(svg, points, x, y);
    points.forEach((point, i) => {
      // Samples of one named position are spread a little, so that none hides another.
      const spread = xTicks ? (((i * 0.618) % 1) - 0.5) * Math.min(room * 0.35, 36) : 0;
      const dot = mark(svg, point.group, x.place(point.x) + spread, y.place(point.y), samples.length > 150 ? 2.5 : 4.5, { class: "sample" });
      element(dot, "title", `${point.name}${data.groups ? ` (${groupNames[point.group]})` : ""}: ${point.y.toPrecision(3)}`);
    });
    const below = Math.max(bottom + height + LINE + 8, textWidth(data.yLabel) + TOP);
    endChart(svg, below, groupNames, (group, px, py) => mark(svg, group, px, py, 4.5));
  }

  return (container, row, title) => {
    if (2 * row >= ranges.length) {
      const why = `to keep this file small, it holds the ${count(samples.length)} samples of only ${count(ranges.length / 2)} rows, best first`;
      return element(container, "p", `${title} cannot be drawn: ${why}.`, { class: "status" });
    }
    const first = data.xChoice?.[row] ?? 0, picture = element(container, "div", null, { class: "scroll" });
    plot(picture, row, title, data.x[first]);
    if (data.x.length > 1) {
      const menu = element(element(element(container, "div", null, { class: "controls small" }), "label", "Plot against "), "select");
      data.x.forEach((axis) => element(menu, "option", axis.label));
      menu.selectedIndex = first;
      menu.onchange = () => { picture.replaceChildren(); plot(picture, row, title, data.x[menu.selectedIndex]); };
    }
  };
};
