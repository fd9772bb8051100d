// SVG shapes, text and scales.
const FONT = "Helvetica, Arial, sans-serif";
const FONT_SIZE = 12;
const LINE_HEIGHT = 16;
const INK = "#1c2430";
const FAINT = "#566070";
const GRID = "#e3e7ed";
const LONGEST_TICK = 140;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_SIZE}px ${FONT}`;

function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
  }
  node.append(...children.filter(Boolean).map(isolated));
  return node;
}

// Centred on y, and turned about (x, y) by `turn` degrees.
function label(text, x, y, { anchor = "start", turn = 0, ...attributes } = {}) {
  if (turn) attributes.transform = `rotate(${turn} ${x} ${y})`;
  return shape("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...attributes }, text);
}

function tooltip(text) {
  return shape("title", {}, text);
}

function gridLine(x1, y1, x2, y2) {
  return shape("line", { x1, y1, x2, y2, stroke: GRID });
}

function textWidth(text) {
  return ruler.measureText(text).width;
}

function widest(texts) {
  return Math.max(0, ...texts.map(textWidth));
}

function sharedStart(first, second) {
  const place = first.findIndex((letter, index) => letter !== second[index]);
  return place < 0 ? first.length : place;
}

// Keeps the letters nearest to where the text parts from the `others`, or else to its two ends.
function shortened(text, room, others = []) {
  if (textWidth(text) <= room) return text;
  const letters = [...text];
  const forks = unique(others.filter((each) => each !== text).map((each) => sharedStart(letters, [...each])));
  const distances = letters.map((_, index) => Math.min(...(forks.length ? forks : [0, letters.length]).map((fork) => Math.abs(index - fork))));
  const within = (reach) => letters.map((letter, index) => (distances[index] < reach ? letter : "…")).join("").replace(/…+/g, "…");
  let reach = 1;
  while (textWidth(within(reach + 1)) <= room) reach += 1;
  return within(reach);
}

function wrappedLines(text, room) {
  const lines = [];
  for (const word of text.split(" ").filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer) <= room) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

function linearTicks(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function logTicks(low, high, most) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const decades = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const within = (factors) => decades
    .flatMap((decade) => factors.map((factor) => Number(`${factor}e${decade}`)))
    .filter((tick) => low <= tick && tick <= high);
  const ticks = [[1, 2, 5], [1, 3]].map(within).find((each) => each.length <= most) ?? within([1]);
  if (ticks.length < 3 && high < 10 * low) return linearTicks(low, high, most);
  return ticks.filter((_, index) => index % Math.ceil(ticks.length / most) === 0);
}

// Writes a tick with as many digits as tell it from its neighbours.
function tickText(ticks) {
  const sizes = ticks.filter(Boolean).map(Math.abs);
  const step = Math.min(...sizes, ...ticks.slice(1).map((tick, index) => Math.abs(tick - ticks[index]) || Infinity));
  const digits = Math.min(15, Math.max(6, 2 + Math.ceil(Math.log10(Math.max(...sizes) / step)) || 0));
  const plain = (tick) => (tick || 0).toLocaleString("en", { maximumSignificantDigits: digits, useGrouping: Math.abs(tick) >= 1e4 });
  const scientific = (tick) => (tick ? Number(tick.toPrecision(digits)).toExponential() : "0");
  const longest = (write) => Math.max(...ticks.map((tick) => write(tick).length));
  return longest(plain) > longest(scientific) + 3 ? scientific : plain;
}

// `share(value)` runs from 0 to 1 along the axis. A log scale needs positive values.
function numberScale(values, { log = false, ticks } = {}, mostTicks) {
  const known = values.filter(Number.isFinite);
  log &&= known.every((value) => value > 0);
  const [forth, back] = log ? [Math.log10, (value) => 10 ** value] : [Number, Number];
  let low = forth(known.reduce((a, b) => Math.min(a, b), known[0] ?? 1));
  let high = forth(known.reduce((a, b) => Math.max(a, b), known[0] ?? 1));
  const flat = high - low <= 1e-14 * Math.abs(high);
  const margin = flat ? (log ? 0.5 : Math.abs(high) / 2 || 1) : (high - low) / 20;
  [low, high] = [low - margin, high + margin];
  if (!ticks || ticks.length > mostTicks) ticks = (log ? logTicks : linearTicks)(back(low), back(high), mostTicks);
  return { log, ticks, text: tickText(ticks), share: (value) => (forth(value) - low) / (high - low) };
}

function categoryScale(values) {
  const ticks = unique(values);
  return { ticks, text: shown, share: (value) => (ticks.indexOf(value) + 0.5) / ticks.length };
}

function axisTitle(axis, scale) {
  return `${axis?.title ?? ""}${scale.log ? " (log scale)" : ""}`;
}

// Draws two axes. Returns their shapes, the whole height, and where a point goes.
function frame(chart, xScale, yScale, width, plotHeight) {
  const left = widest(yScale.ticks.map(yScale.text)) + 2 * LINE_HEIGHT;
  const plotWidth = width - left - LINE_HEIGHT;
  const x = (value) => left + xScale.share(value) * plotWidth;
  const y = (value) => (1 - yScale.share(value)) * plotHeight;
  const room = plotWidth / xScale.ticks.length;
  const texts = xScale.ticks.map(xScale.text).map((text, _, all) => shortened(text, Math.max(room - 4, LONGEST_TICK), all));
  const turned = widest(texts) > room - 4;
  const every = Math.ceil(FONT_SIZE / room);
  const foot = plotHeight + (turned ? widest(texts) + 8 : LINE_HEIGHT + 4);
  const style = turned ? { anchor: "end", turn: -90, fill: FAINT } : { anchor: "middle", fill: FAINT };
  const shapes = [
    ...yScale.ticks.flatMap((tick) => [
      gridLine(left, y(tick), left + plotWidth, y(tick)),
      label(yScale.text(tick), left - 6, y(tick), { anchor: "end", fill: FAINT }),
    ]),
    ...xScale.ticks.flatMap((tick, index) => (index % every ? [] : [
      gridLine(x(tick), 0, x(tick), plotHeight),
      label(texts[index], x(tick), plotHeight + (turned ? 6 : 12), style),
    ])),
    shape("path", { d: `M${left} 0V${plotHeight}h${plotWidth}`, fill: "none", stroke: FAINT }),
    label(axisTitle(chart.x, xScale), left + plotWidth / 2, foot + 10, { anchor: "middle", class: "axis" }),
    label(axisTitle(chart.y, yScale), 8, plotHeight / 2, { anchor: "middle", turn: -90, class: "axis" }),
  ];
  return { shapes, height: foot + LINE_HEIGHT + 4, x, y, room };
}
