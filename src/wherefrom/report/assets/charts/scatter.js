// One point per sample for the table's chosen row. Its data comes from report/charts.py.
charts.scatter = (data) => {
  const unpack = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const levels = unpack(data.levels), ranges = new Float32Array(unpack(data.ranges).buffer);
  const count = data.samples.length, GAP = 255;
  const left = 58, right = 600, top = 28, bottom = 262;

  function scale(values, from, to) {
    const low = Math.min(...values), high = Math.max(...values), pad = (high - low) * 0.06 || 0.5;
    const place = (value) => from + ((value - low + pad) / (high - low + 2 * pad)) * (to - from);
    return { place, marks: ticks(low - pad, high + pad) };
  }

  function plot(container, row, title, axis) {
    const points = data.samples
      .map((name, i) => ({ name, x: axis.values[i], level: levels[row * count + i], group: data.groups?.[i] ?? 0 }))
      .filter((point) => point.level !== GAP)
      .map((point) => ({ ...point, y: ranges[2 * row] + point.level * ranges[2 * row + 1] }));
    if (!points.length) return element(container, "p", `${title} has no values.`, { class: "status" });
    const x = scale(points.map((p) => p.x), left, right), y = scale(points.map((p) => p.y), bottom, top);
    const svg = element(container, "svg", null, { viewBox: "0 0 760 310", role: "img", "aria-label": title });
    const label = (text, px, py, anchor, more = {}) => element(svg, "text", text, { x: px, y: py, "text-anchor": anchor, ...more });
    label(title, left, 16, "start", { "font-weight": "bold", "font-size": 14 });
    element(svg, "path", null, { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#555" });
    for (const mark of y.marks) {
      element(svg, "path", null, { d: `M${left} ${y.place(mark)}H${right}`, stroke: "#eee" });
      label(shown(mark), left - 6, y.place(mark) + 4, "end");
    }
    const widest = 7 * Math.max(...(data.xTicks ?? []).map((text) => text.length)) + 8;
    const every = Math.ceil((data.xTicks?.length * widest) / (right - left));
    const marks = data.xTicks ? data.xTicks.map((text, i) => [i, text]).filter(([i]) => i % every === 0) : x.marks.map((m) => [m, shown(m)]);
    for (const [mark, text] of marks) label(text, x.place(mark), bottom + 17, "middle");
    label(axis.label, (left + right) / 2, bottom + 38, "middle");
    label(data.yLabel, -(top + bottom) / 2, 14, "middle", { transform: "rotate(-90)" });
    if (data.joinMeans) {
      const means = [...new Set(points.map((p) => p.x))].sort((a, b) => a - b).map((place) => {
        const here = points.filter((p) => p.x === place);
        return `${x.place(place)},${y.place(here.reduce((sum, p) => sum + p.y, 0) / here.length)}`;
      });
      element(svg, "polyline", null, { points: means.join(" "), fill: "none", stroke: "#888" });
    }
    for (const point of points) {
      const dot = element(svg, "circle", null, {
        cx: x.place(point.x), cy: y.place(point.y), r: count > 150 ? 2.5 : 4.5, fill: data.colours[point.group], "fill-opacity": 0.85,
      });
      element(dot, "title", `${point.name}: ${point.y.toPrecision(3)}`);
    }
    data.groupNames.slice(0, 14).forEach((name, i) => {
      element(svg, "circle", null, { cx: right + 22, cy: top + 8 + 17 * i, r: 4.5, fill: data.colours[i] });
      label(name, right + 32, top + 12 + 17 * i, "start");
    });
  }

  return (container, row, title) => {
    if (2 * row >= ranges.length) {
      return element(container, "p", `To keep this file small, only the first ${ranges.length / 2} rows can be plotted.`, { class: "status" });
    }
    const first = data.xChoice?.[row] ?? 0, picture = element(container, "div");
    plot(picture, row, title, data.x[first]);
    if (data.x.length > 1) {
      const menu = element(element(container, "label", "Plot against ", { class: "controls" }), "select");
      data.x.forEach((axis) => element(menu, "option", axis.label));
      menu.selectedIndex = first;
      menu.onchange = () => { picture.replaceChildren(); plot(picture, row, title, data.x[menu.selectedIndex]); };
    }
  };
};
