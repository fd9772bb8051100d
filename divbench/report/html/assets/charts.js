// A chart has a `kind` from plots.js, a `title`, `subtitle` and `caption`, axes `x` and `y` with a
// `title` and `log`, and `series`. A series may be a `reference`, such as the truth, or `muted`.
// A `hint` on using the page is not saved with it.
const SAVED_WIDTH = 760;
const SAVED_MARGIN = 12;

function legend(chart, width) {
  const keyWidth = 28;
  const joined = ["lines", "bands", "course"].includes(chart.kind);
  let [x, y] = [0, LINE_HEIGHT / 2];
  const shapes = chart.series.flatMap(({ name, style, reference, hollow }) => {
    const span = keyWidth + textWidth(name) + LINE_HEIGHT;
    if (x && x + span - LINE_HEIGHT > width) [x, y] = [0, y + LINE_HEIGHT + 2];
    const symbol = ["bars", "histogram", "shares"].includes(chart.kind) ? "M-6-5h12v10h-12z" : style.symbol;
    const staircase = reference && chart.kind === "points";
    const entry = [
      (joined || staircase) && stroke(style, `M${x} ${y}h${keyWidth - 4}`),
      !staircase && marker({ ...style, symbol }, x + keyWidth / 2 - 2, y, hollow?.every(Boolean)),
      label(shortened(name, width - keyWidth, chart.series.map((each) => each.name)), x + keyWidth, y, { class: "legend" }),
    ];
    x += span;
    return entry;
  });
  return [shapes, y + LINE_HEIGHT + 4];
}

function textBlock(text, width, attributes, scale = 1) {
  const lines = wrappedLines(text ?? "", width / scale);
  const shapes = lines.map((line, index) => label(line, 0, (index + 0.5) * scale * LINE_HEIGHT, attributes));
  return [shapes, lines.length && lines.length * scale * LINE_HEIGHT + 6];
}

// A chart that `standsAlone` carries its title and caption.
function drawChart(chart, width, standsAlone = false) {
  const references = chart.series.filter((each) => each.reference).length;
  const series = chart.series.map((each, index) => {
    const plain = each.muted ? MUTED_STYLE : each.reference && references === 1 ? REFERENCE_STYLE : null;
    return { ...each, style: plain ?? styleOf(each.styleIndex ?? index) };
  });
  chart = { ...chart, series };
  const parts = [chart.kind === "heat" ? [[], 0] : legend(chart, width), PLOTS[chart.kind](chart, width)];
  if (standsAlone) {
    const title = textBlock(chart.title, width, { class: "title", "font-size": 16, "font-weight": "bold" }, 1.5);
    parts.unshift(title, textBlock(chart.subtitle, width));
    parts.push(textBlock(chart.caption, width, { fill: FAINT }));
  }
  const margin = standsAlone ? SAVED_MARGIN : 0;
  let height = margin;
  const groups = parts.map(([shapes, own]) => {
    height += own;
    return shape("g", { transform: `translate(${margin} ${height - own})` }, ...shapes);
  });
  const size = { width: Math.max(width, ...parts.map((part) => part[2] ?? 0)) + 2 * margin, height: height + margin };
  return shape("svg", {
    ...size, viewBox: `0 0 ${size.width} ${size.height}`, role: "img", "aria-label": chart.title,
    fill: INK, "font-family": FONT, "font-size": FONT_SIZE,
  }, standsAlone && shape("rect", { ...size, fill: "#fff" }), ...groups);
}

// Adds a figure to `parent`, which is on the page. `chartOf()` is asked again when a control changes.
function addFigure(parent, chartOf, controls = []) {
  const save = saveButton("SVG", "svg", () => {
    const chart = chartOf();
    const text = new XMLSerializer().serializeToString(drawChart(chart, SAVED_WIDTH, true));
    return [`${chart.title} ${chart.subtitle ?? ""}`, text];
  });
  const head = heading("", save);
  const caption = element("p", { className: "caption" });
  const plot = element("div", { className: "scroll plot" });
  const menus = controls.length > 0 && element("div", { className: "controls", onchange: draw }, ...controls);
  parent.append(element("figure", {}, head, caption, menus, plot));
  let width;

  function draw() {
    const chart = chartOf();
    width = plot.clientWidth;
    plot.parentNode.className = chart.kind;
    head.firstChild.textContent = isolated(chart.title);
    caption.textContent = isolated([chart.subtitle, chart.caption, chart.hint].filter(Boolean).join(" "));
    save.disabled = !chart.series.length;
    plot.replaceChildren(save.disabled ? "There is nothing to draw for this choice." : drawChart(chart, width || SAVED_WIDTH));
  }

  draw();
  new ResizeObserver(() => plot.clientWidth && plot.clientWidth !== width && requestAnimationFrame(draw)).observe(plot);
}
