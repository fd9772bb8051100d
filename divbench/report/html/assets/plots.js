// The kinds of chart. Each takes a chart and a width, and gives its shapes and their height.
// A series has a `name`, `x` and `y`, and perhaps `low`, `high` and `hollow`, all point by point.

// Okabe and Ito's colours, which stay apart under colour blindness. Symbols differ as well.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666"];
const SYMBOLS = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-3.5-3.5h7v7h-7z", "M0-5l5 5-5 5-5-5z", "M0-5l4.5 8.5h-9z",
  "M0 5l4.5-8.5h-9z", "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z", "M5 0l-8.5 4.5v-9z", "M-5 0l8.5 4.5v-9z",
];
const DASHES = ["none", "7 3", "2 3"];
const REFERENCE_STYLE = { colour: "#000", dash: "5 4", symbol: "M-1-7h2v14h-2z" };
const MUTED_STYLE = { colour: "#a5aebb", dash: "none", symbol: "M-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0" };
const DIVERGING = [[33, 102, 172], [146, 197, 222], [247, 247, 247], [244, 165, 130], [178, 24, 43]];
const SEQUENTIAL = [[255, 247, 214], [161, 218, 180], [65, 182, 196], [44, 127, 184], [37, 52, 148]];
const MOST_SHADED = 7;
const PLOT_HEIGHT = 280;

function styleOf(index) {
  const dash = DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
  return { colour: COLOURS[index % COLOURS.length], symbol: SYMBOLS[index % SYMBOLS.length], dash };
}

function marker({ colour, symbol }, x, y, hollow, text) {
  const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)})`;
  const paint = { fill: hollow ? "#fff" : colour, stroke: colour, "stroke-width": hollow ? 1.5 : 0.5 };
  return shape("path", { d: symbol, transform, ...paint }, text && tooltip(text));
}

function stroke({ colour, dash }, d) {
  return shape("path", { d, fill: "none", stroke: colour, "stroke-width": 1.8, "stroke-dasharray": dash });
}

// The indices of a series' points that have this value, from left to right.
function known(series, key) {
  const indices = series.x.map((_, index) => index).filter((index) => Number.isFinite(series[key]?.[index]));
  return typeof series.x[0] === "number" ? indices.sort((a, b) => series.x[a] - series.x[b]) : indices;
}

function axesFor(chart, keys, width, { categories = false, including = [] } = {}) {
  const xs = chart.series.flatMap((each) => each.x);
  const ys = chart.series.flatMap((each) => keys.flatMap((key) => each[key] ?? []));
  categories ||= typeof xs[0] === "string";
  const ticks = chart.kind === "points" ? undefined : unique(xs);
  const xScale = categories ? categoryScale(xs) : numberScale(xs, { ...chart.x, ticks }, Math.floor(width / 60));
  return { ...frame(chart, xScale, numberScale([...ys, ...including], chart.y, 7), width, PLOT_HEIGHT), categories };
}

function route(axes, series, key) {
  return known(series, key).map((index) => `${axes.x(series.x[index]).toFixed(1)} ${axes.y(series[key][index]).toFixed(1)}`);
}

function markers(axes, series, key) {
  return known(series, key).map((index) => {
    const [x, y] = [series.x[index], series[key][index]];
    const text = `${series.names?.[index] ?? series.name}: ${shown(y)} at ${shown(x)}`;
    return marker(series.style, axes.x(x), axes.y(y), series.hollow?.[index], text);
  });
}

// The first series is drawn last, on top.
function curves(axes, series, keys) {
  return [...series].reverse().flatMap((each) => keys.flatMap((key) => {
    const points = route(axes, each, key);
    return [points.length > 1 && !axes.categories && stroke(each.style, `M${points.join("L")}`), ...markers(axes, each, key)];
  }));
}

function mixed(palette, share) {
  const place = Math.min(Math.max(share, 0), 1) * (palette.length - 1);
  const [from, to] = [palette[Math.floor(place)], palette[Math.ceil(place)]];
  return from.map((channel, index) => Math.round(channel + (to[index] - channel) * (place % 1)));
}

const PLOTS = {
  lines(chart, width) {
    const shaded = chart.series.length <= MOST_SHADED ? chart.series : [];
    // On a log scale, a range that reaches 0 is left out rather than the scale given up.
    const ranged = shaded.filter((each) => known(each, "low").length && !(chart.y?.log && each.low.some((end) => end <= 0)));
    const axes = axesFor(chart, ["y"], width, { including: ranged.flatMap((each) => [...each.low, ...each.high]) });
    const shades = ranged.map((each) => {
      const outline = [...route(axes, each, "high"), ...route(axes, each, "low").reverse()];
      const paint = { fill: each.style.colour, stroke: each.style.colour, "stroke-width": each.x.length > 1 ? 0 : 6 };
      return shape("path", { d: `M${outline.join("L")}z`, ...paint, opacity: 0.12 });
    });
    return [[...axes.shapes, ...shades, ...curves(axes, chart.series, ["y"])], axes.height];
  },

  bands(chart, width) {
    const keys = ["low", "high", "y"];
    const axes = axesFor(chart, keys, width);
    if (!axes.categories) return [[...axes.shapes, ...curves(axes, chart.series, keys)], axes.height];
    // Within a category, the ranges stand side by side.
    const ranges = chart.series.flatMap((each, place) => {
      const x = (value) => axes.x(value) + 0.7 * axes.room * ((place + 0.5) / chart.series.length - 0.5);
      const spans = known(each, "low").map((index) =>
        stroke(each.style, `M${x(each.x[index])} ${axes.y(each.low[index])}V${axes.y(each.high[index] ?? each.low[index])}`));
      const levels = known(each, "y").map((index) => shape("path", {
        d: `M${axes.x(each.x[index]) - 0.45 * axes.room} ${axes.y(each.y[index])}h${0.9 * axes.room}`,
        stroke: each.style.colour, "stroke-width": 1.5, "stroke-dasharray": each.style.dash,
      }));
      return [...spans, ...levels, ...["low", "high"].flatMap((key) => markers({ ...axes, x }, each, key))];
    });
    return [[...axes.shapes, ...ranges], axes.height];
  },

  bars(chart, width) {
    const axes = axesFor({ ...chart, y: { ...chart.y, log: false } }, ["y"], width, { categories: true, including: [0] });
    const breadth = (0.8 * axes.room) / chart.series.length;
    const bars = chart.series.flatMap((each, place) => known(each, "y").map((index) => {
      const [x, y] = [each.x[index], each.y[index]];
      return shape("rect", {
        x: axes.x(x) + (place - chart.series.length / 2) * breadth, y: axes.y(Math.max(y, 0)),
        width: breadth, height: Math.abs(axes.y(y) - axes.y(0)), fill: each.style.colour,
      }, tooltip(`${each.name}: ${shown(y)} at ${shown(x)}`));
    }));
    return [[...axes.shapes, ...bars], axes.height];
  },

  // Scattered points. A reference series is a staircase.
  points(chart, width) {
    const axes = axesFor(chart, ["y"], width);
    const drawn = [...chart.series].reverse().flatMap((each) => {
      if (!each.reference) return markers(axes, each, "y");
      return stroke(each.style, `M${route(axes, each, "y").reduce((path, point) => `${path}H${point.replace(" ", "V")}`)}`);
    });
    return [[...axes.shapes, ...drawn], axes.height];
  },

  // A line of dots for each of `chart.rows`, which have a `name`, a `description`, a `remark`
  // and perhaps a `flag`. A series' x is the index of a row.
  dots(chart, width) {
    const [rowHeight, inset] = [2 * LINE_HEIGHT + 4, 8];
    const scale = numberScale(chart.series.flatMap((each) => each.y), chart.y, Math.floor(width / 70));
    const x = (value) => 2 * inset + scale.share(value) * (width - 4 * inset);
    const middle = (row) => LINE_HEIGHT + row * rowHeight + LINE_HEIGHT + 10;
    const foot = LINE_HEIGHT + chart.rows.length * rowHeight;
    const rows = chart.rows.flatMap(({ name, description, remark, flag }, row) => {
      const top = LINE_HEIGHT + row * rowHeight;
      const said = shortened(remark, 0.55 * width);
      const named = shortened(name, width - textWidth(said) - 3 * inset, chart.rows.map((each) => each.name));
      const [start, ...rest] = wrappedLines(description, width - textWidth(named) - textWidth(said) - 6 * inset);
      return [
        shape("rect", { y: top, width, height: rowHeight - 2, fill: flag ? "#fdeee4" : "#f4f6f8" }, tooltip(`${name}: ${description} ${remark}`)),
        ...scale.ticks.map((tick) => shape("path", { d: `M${x(tick)} ${middle(row) - 6}v12`, stroke: "#c5ccd6" })),
        label(named, inset, top + 10, { class: flag ? "row flagged" : "row" }),
        start?.includes(" ") && label(`${start}${rest.length ? "…" : ""}`, 2 * inset + textWidth(named), top + 10, { fill: FAINT }),
        label(said, width - inset, top + 10, { anchor: "end", fill: flag ? "#a33c00" : FAINT, class: "remark" }),
      ];
    });
    const ticks = scale.ticks.flatMap((tick) =>
      [6, foot + 8].map((y) => label(scale.text(tick), x(tick), y, { anchor: "middle", fill: FAINT })));
    const dots = [...chart.series].reverse().flatMap((each) => known(each, "y").map((index) =>
      marker(each.style, x(each.y[index]), middle(each.x[index]), each.hollow?.[index], `${each.names?.[index] ?? each.name}: ${shown(each.y[index])}`)));
    const title = label(axisTitle(chart.y, scale), width / 2, foot + LINE_HEIGHT + 10, { anchor: "middle", class: "axis" });
    return [[...rows, ...ticks, ...dots, title], foot + 2 * LINE_HEIGHT + 4];
  },

  // The longer side runs down the page.
  heat(chart, width) {
    const [rowHeight, leastCell, barWidth] = [20, 11, 120];
    const [names, xs] = [chart.series.map((each) => each.name), unique(chart.series.flatMap((each) => each.x))];
    const turned = xs.length > names.length;
    const [down, across] = (turned ? [xs, names] : [names, xs]).map((each) => each.map(shown));
    const values = chart.series.flatMap((each) => each.y).filter(Number.isFinite);
    const [low, high] = chart.colourRange ?? [Math.min(...values), Math.max(...values)];
    const palette = low === -high ? DIVERGING : SEQUENTIAL;
    const left = Math.min(widest(down), 0.4 * width) + 8;
    const cell = Math.min(Math.max((width - left) / across.length, leastCell), 160);
    const upright = widest(across) > cell - 4;
    const top = 2 * LINE_HEIGHT + (upright ? Math.min(widest(across), 160) + 8 : LINE_HEIGHT);
    const cells = chart.series.flatMap((each, place) => known(each, "y").flatMap((index) => {
      const at = xs.indexOf(each.x[index]);
      const [x, y] = [left + (turned ? place : at) * cell, top + (turned ? at : place) * rowHeight];
      const value = each.y[index];
      const [red, green, blue] = mixed(palette, (value - low) / (high - low || 1));
      const text = Math.abs(value) < 10 && Math.max(-low, high) >= 0.1 ? value.toFixed(2).replace("-0.00", "0.00") : shown(value);
      const fill = 0.3 * red + 0.6 * green + 0.1 * blue < 140 ? "#fff" : INK;
      return [
        shape("rect", { x, y, width: cell - 1, height: rowHeight - 1, fill: `rgb(${red},${green},${blue})` },
          tooltip(`${each.name}, ${shown(each.x[index])}: ${shown(value)}`)),
        textWidth(text) < cell - 2 && label(text, x + cell / 2, y + rowHeight / 2, { anchor: "middle", fill, "pointer-events": "none" }),
      ];
    }));
    const key = `${chart.y?.title ?? ""}  ${shown(low)}`;
    const steps = Array.from({ length: barWidth / 4 }, (_, step) => shape("rect", {
      x: textWidth(key) + 6 + 4 * step, y: 1, width: 4.5, height: 10, fill: `rgb(${mixed(palette, (4 * step) / (barWidth - 4))})`,
    }));
    const style = upright ? { turn: -90 } : { anchor: "middle" };
    const foot = top + down.length * rowHeight;
    return [[
      label(key, 0, 6, { class: "axis" }), ...steps, label(shown(high), textWidth(key) + barWidth + 12, 6),
      ...across.map((text, index) => label(shortened(text, 160, across), left + (index + 0.5) * cell, top - 8, style)),
      ...down.map((text, index) => label(shortened(text, left - 7, down), left - 6, top + (index + 0.5) * rowHeight, { anchor: "end" })),
      label(chart.x?.title ?? "", turned ? 0 : left, turned ? top - 8 : 1.5 * LINE_HEIGHT, { fill: FAINT, class: "axis" }),
      ...cells,
    ], foot + 4, left + across.length * cell];
  },
};
