// Further kinds of chart, for two distributions and for a curve over tables.

function percent(share) {
  const nearest = Math.min(share, 1 - share);
  if (nearest > 0 && nearest < 0.0005) return share < 0.5 ? "<0.1%" : ">99.9%";
  return `${(100 * share).toFixed(nearest > 0 && nearest < 0.0095 ? 1 : 0)}%`;
}

Object.assign(PLOTS, {
  // Each series' `y` has a share for each bin between `chart.edges`, and `chart.missing` has its
  // share of missing values. Dates and durations bring their own `ticks`, as values with texts.
  histogram(chart, width) {
    const { edges } = chart;
    const shares = { ...numberScale([0, ...chart.series.flatMap((each) => each.y)], {}, 5), text: percent };
    const own = chart.ticks && new Map(chart.ticks);
    const scale = { ...numberScale(edges, {}, Math.floor(width / 80)), ...(own && { ticks: [...own.keys()], text: (tick) => own.get(tick) }) };
    const axes = frame(chart, scale, shares, width, 170);
    const outlines = chart.series.flatMap(({ y, style }) => {
      const steps = y.map((share, bin) => `V${axes.y(share).toFixed(1)}H${axes.x(edges[bin + 1]).toFixed(1)}`);
      const d = `M${axes.x(edges[0])} ${axes.y(0)}${steps.join("")}V${axes.y(0)}`;
      return [shape("path", { d, fill: style.colour, opacity: 0.15 }), stroke(style, d)];
    });
    const foot = axes.height - LINE_HEIGHT;
    const series = chart.series.map((each, side) => ({ ...each, y: [chart.missing?.[side]] }));
    const [bars, height] = chart.missing ? PLOTS.shares({ labels: ["(missing)"], series, longest: 1 }, width) : [[], 0];
    return [[...axes.shapes, ...outlines, shape("g", { transform: `translate(0 ${foot})` }, ...bars)], foot + height];
  },

  // Each series' `y` has a share for each of `chart.labels`, as bars that lie side by side.
  shares(chart, width) {
    const [breadth, gap] = [11, 8];
    const left = Math.min(widest(chart.labels), 0.4 * width) + gap;
    const longest = chart.longest ?? Math.max(...chart.series.flatMap((each) => each.y));
    const rowHeight = chart.series.length * breadth + gap;
    const rows = chart.labels.flatMap((text, row) => [
      shape("g", {}, tooltip(text), label(shortened(text, left - gap + 1, chart.labels), left - gap, (row + 0.5) * rowHeight - gap / 2, { anchor: "end" })),
      ...chart.series.flatMap(({ y, style }, place) => {
        const [top, length] = [row * rowHeight + place * breadth, (y[row] / longest) * (width - left - 44)];
        return [
          shape("rect", { x: left, y: top, width: length, height: breadth - 1, fill: style.colour }),
          label(percent(y[row]), left + length + 4, top + breadth / 2, { fill: FAINT, "font-size": 10 }),
        ];
      }),
    ]);
    return [rows, chart.labels.length * rowHeight];
  },

  // Series over named steps, perhaps with an interval at each. `chart.mark` points out a step.
  course(chart, width) {
    const axes = axesFor(chart, ["y", "low", "high"], width, { categories: true, including: chart.including });
    const apart = Math.min(8, axes.room / 4);
    const drawn = chart.series.flatMap((each, place) => {
      const own = { ...axes, x: (step) => axes.x(step) + (place % 2) * apart };
      const line = stroke({ ...each.style, dash: "2 3" }, `M${route(own, each, "y").join("L")}`);
      const spans = known(each, "low").map((index) =>
        stroke(each.style, `M${own.x(each.x[index])} ${own.y(each.low[index])}V${own.y(each.high[index])}`));
      return each.reference ? line : [line, ...spans, ...markers(own, each, "y")];
    });
    const at = chart.mark && axes.x(chart.mark.x) - axes.room / 2;
    const mark = chart.mark ? [
      shape("rect", { x: at, width: axes.room, height: PLOT_HEIGHT, fill: "#fff6e0" }),
      at > width / 2 ? label(chart.mark.text, at + axes.room, -8, { anchor: "end" }) : label(chart.mark.text, at, -8),
    ] : [];
    const top = chart.mark ? LINE_HEIGHT : 0;
    return [[shape("g", { transform: `translate(0 ${top})` }, ...mark, ...axes.shapes, ...drawn)], top + axes.height];
  },
});
