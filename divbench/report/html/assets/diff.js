// Each of DATA.tables is one comparison with the same P. Its `columns` hold a name, js, p and change.
const MOST_HEAT_COLUMNS = 20;
const FEWEST_ROWS_TO_FILTER = 16;

const isClear = (pValue) => (pValue ?? 1) <= DATA.level;
const isChanged = ([, , pValue]) => isClear(pValue);
const pToRead = (pValue) => (pValue < 1e-4 ? "<0.0001" : shown(pValue));
const places = (count) => (value) => shown(Number(value.toFixed(count)));

// A long table gets a filter on its first column.
function tableBlock(title, caption, options) {
  const names = options.rows.map(([name]) => String(name));
  let wanted = new Set(names);
  const { buttons, table, refill } = sortableTable({ title, ...options, keep: ([name]) => wanted.has(String(name)) });
  const count = element("p", { className: "caption" });
  function oninput({ target }) {
    wanted = new Set(matching(names, target.value));
    count.textContent = wanted.size < names.length ? `Filtered to ${wanted.size} of ${names.length}.` : "";
    refill();
  }
  const filter = options.name && names.length >= FEWEST_ROWS_TO_FILTER
    && element("div", { className: "controls" }, labelled(`Filter by ${options.name}`, element("input", { type: "search", oninput })));
  return element("div", { className: "block" }, heading(title, ...buttons), paragraph("caption", caption), filter, count, table);
}

function card(title, figure, caption) {
  return element("div", { className: "card" },
    paragraph("caption", title), element("p", {}, element("strong", {}, figure)), paragraph("caption", caption));
}

function estimateCard(title, { js, interval, pValue }, meaning) {
  const allowing = DATA.tables.length > 1 ? `, allowing for ${DATA.tables.length} tables` : "";
  const test = pValue === null ? "no test" : `p ${pValue < 1e-4 ? "< 0.0001" : `= ${shown(pValue)}`}`;
  return card(title, places(4)(js), `${interval ? `95% interval ${shown(interval)}` : "No interval"}, ${test}${allowing}. ${meaning}`);
}

function cards({ inputs, given, label, labelShift, explained, copies }) {
  const scope = `${label ? " of the inputs" : ""}${given.length ? `, given ${given.join(", ")}` : ""}`;
  return element("div", { className: "cards" },
    estimateCard(`Jensen-Shannon divergence (js)${scope}`, inputs, "It is 0 for equal distributions, and 0.693 with no overlap."),
    labelShift && estimateCard(`js of the label (${label}), given the inputs`, labelShift, "It is 0 if the label's rule has not changed."),
    explained !== null && card("Explained by the columns one at a time", `about ${5 * Math.round(20 * explained)}%`,
      "The rest lies in how the columns go together, or is noise."),
    copies === null
      ? card("Copies of P's rows in Q", "cannot tell", "P's rows are too few or too much alike for a copy to stand out.")
      : card("Copies of P's rows in Q", copies ? `about ${percent(copies)}` : "none found", "Rows nearer to a row of P than chance would put them."));
}

function legendName({ names }, side) {
  return names[side] === "PQ"[side] ? names[side] : `${"PQ"[side]}: ${names[side]}`;
}

function columnChart(table, { column, p, q, ...layout }) {
  const [, js, , change] = table.columns.find(([name]) => name === column);
  return {
    ...layout, kind: layout.edges ? "histogram" : "shares", title: column, y: { title: "share of rows" },
    subtitle: `js ${shown(js)}: ${change}.`,
    series: [p, q].map((y, side) => ({ name: legendName(table, side), y })),
  };
}

function addColumns(parent, table) {
  if (!table.outlines.length) return;
  const changed = table.columns.filter(isChanged).length;
  const some = changed > table.outlines.length ? `${table.outlines.length} of the ${changed} changes are drawn. ` : "";
  const figures = element("div", { className: "figures" });
  parent.append(element("h2", {}, "Columns that changed"),
    paragraph("caption", `${some}Changes run from P to Q. A histogram's outer bins hold its tails.`), figures);
  for (const outline of table.outlines) addFigure(figures, () => columnChart(table, outline));
}

function outcomeTables({ label, labelSubgroups, labelIsNumber, performance }) {
  const outcome = labelIsNumber ? shown : percent;
  return [
    performance.length && tableBlock("The model's performance",
      "“Expected” is what Q's rows would show if only the inputs had changed. A value outside its range points to a change in the label's rule.", {
        columns: ["metric", "in P", "expected", "95% range", "in Q"], name: "metric",
        rows: performance.map(([metric, p, expected, low, high, q]) => [metric, p, expected, low === null ? null : [low, high], q]),
      }),
    labelSubgroups.length && tableBlock(`Where the rule for ${label} moved`, "In Q's rows. “Expected” is what P's rule gives for them.", {
      columns: ["rule", "of Q", "expected", "seen"], name: "rule", formats: { "of Q": percent, expected: outcome, seen: outcome },
      rows: labelSubgroups.map(([rule, share, what, expected, seen]) => [`${what}, in ${rule}`, share, expected, seen]),
    }),
  ];
}

function inputTables({ subgroups, pairs, columns, telling }) {
  const changeOf = new Map(columns.map(([name, , , change]) => [name, change]));
  return [
    subgroups.length && tableBlock("Subgroups", "Their shares of the rows. Each was found on some rows and confirmed on the others.", {
      columns: ["rule", "in P", "in Q"], name: "rule", rows: subgroups, formats: { "in P": percent, "in Q": percent },
    }),
    pairs.length && tableBlock("Pairs that go together differently", "Numbers count by their ranks; the extreme ones are those far from the median.", {
      columns: ["correlation of", "in P", "in Q"], name: "correlation of", rows: pairs, formats: { "in P": places(2), "in Q": places(2) },
    }),
    tableBlock("All columns", "Each column's own js. The p-values allow for the number of columns.", {
      columns: ["column", "js", "p", "change"], name: "column", prose: ["change"], rows: columns,
      formats: { js: places(4), p: pToRead }, describe: (name) => changeOf.get(name),
    }),
    ...telling.map((sample, side) => tableBlock(`Rows most typical of ${"PQ"[side]}`, "Rows count from 1. The columns that changed come first.", {
      ...sample, formats: Object.fromEntries(sample.columns.map((name) => [name, allDigits])),
    })),
  ];
}

function allDigits(value) {
  return String(typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(12)) : value);
}

function showDetail(table) {
  const parent = document.getElementById("detail");
  const add = (parts) => parent.append(...parts.filter(Boolean));
  const samples = [0, 1].map((side) => `${legendName(table, side)}, ${table.rows[side].toLocaleString("en")} rows`);
  parent.replaceChildren();
  add([
    ...(DATA.tables.length > 1 ? table.verdict.map((text) => paragraph("verdict", text)) : []),
    paragraph("caption", `${samples.join(". ")}.`),
    cards(table),
    ...table.warnings.map((warning) => paragraph("notice", capitalised(warning))),
    ...outcomeTables(table),
  ]);
  addColumns(parent, table);
  add([...inputTables(table), paragraph("caption", table.routine && `In reading the tables: ${table.routine}.`)]);
}

// `axis` has the tables' `steps`, and the `x` that titles them.
function addDistances(parent, tables, { steps, x }) {
  const course = (name, estimates) => ({
    name, x: steps, y: estimates.map((each) => each?.js), hollow: estimates.map((each) => !isClear(each?.pValue)),
    low: estimates.map((each) => each?.interval?.[0]), high: estimates.map((each) => each?.interval?.[1]),
  });
  const [{ names, label }] = tables;
  const series = [course(`${label ? "the inputs" : "js"}, against ${names[0]}`, tables.map((each) => each.inputs))];
  if (tables.some((each) => each.labelShift)) series.push(course(`${label}, given the inputs`, tables.map((each) => each.labelShift)));
  const first = steps.find((_, index) => series.some((each) => !each.hollow[index]));
  addFigure(parent, () => ({
    kind: "course", title: "Distance from the reference", x, y: { title: "js" }, series, including: [0],
    mark: first && { x: first, text: "first difference" },
    caption: "The 95% intervals hold for all tables at once. A hollow point may be chance.",
  }));
}

function addPerformance(parent, tables, { steps, x }) {
  const metrics = unique(tables.flatMap((each) => each.performance.map(([metric]) => metric)));
  if (!metrics.length) return;
  const menu = element("select");
  offer(menu, metrics.map((metric) => [metric]));
  addFigure(parent, () => {
    const rows = tables.map((each) => each.performance.find(([metric]) => metric === menu.value) ?? []);
    const [p, expected, low, high, q] = [1, 2, 3, 4, 5].map((index) => rows.map((row) => row[index]));
    const series = [
      { name: "expected from the inputs", y: expected, low, high },
      { name: "observed", y: q },
      { name: `in ${tables[0].names[0]}`, y: p, reference: true },
    ];
    return {
      kind: "course", title: `The model's ${menu.value}`, x, y: { title: menu.value },
      series: series.filter((each) => each.y.some(Number.isFinite)).map((each) => ({ ...each, x: steps })),
      caption: "The expected value needs no labels. An observed one outside its 95% interval points to a change in the label's rule.",
    };
  }, [labelled("Metric", menu)]);
}

function addChangedColumns(parent, tables, { steps, x }) {
  const changed = tables.map((each) => new Map(each.columns.filter(isChanged)));
  const changes = changed.flatMap((each) => [...each]).sort((a, b) => b[1] - a[1]);
  const onset = (name) => changed.findIndex((each) => each.has(name));
  const columns = unique(changes.map(([name]) => name)).slice(0, MOST_HEAT_COLUMNS).sort((a, b) => onset(a) - onset(b));
  if (!columns.length) return;
  addFigure(parent, () => ({
    kind: "heat", title: "The columns that changed most", x, y: { title: "js" }, colourRange: [0, changes[0][1]],
    caption: "Each column's own js, in the order in which they first changed. A blank means no clear change.",
    series: columns.map((name) => ({ name, x: steps, y: changed.map((each) => each.get(name)) })),
  }));
}

function everyTable(tables) {
  const changesOf = new Map(tables.map(({ names, changes }) => [names[1], changes.slice(0, 3).join(", ") + (changes.length > 3 ? ` and ${changes.length - 3} more` : "")]));
  const untold = tables.some((each) => each.copies === null) ? " Where no share is given, copies cannot be told from fresh rows." : "";
  return tableBlock("Every table", `If rows are copies of the reference's, a small js proves little.${untold}`, {
    columns: ["table", "js", "copies", "p", "label's js", "changed"], name: "table", prose: ["changed"],
    rows: tables.map(({ names, inputs, copies, labelShift }) => [names[1], inputs.js, copies, inputs.pValue, labelShift?.js ?? null, changesOf.get(names[1])]),
    formats: { js: places(4), copies: percent, p: pToRead, "label's js": places(4) }, describe: (name) => changesOf.get(name),
  });
}

function showOverview(tables) {
  const parent = document.getElementById("overview");
  const names = tables.map((each) => each.names[1]);
  // Groups of one table share a beginning, such as "month = ", which the axes need only once.
  const shared = names[0].match(/^.* = /)?.[0];
  const group = shared && names.every((name) => name.startsWith(shared)) ? shared : "";
  const axis = { steps: names.map((name) => name.slice(group.length)), x: { title: group.slice(0, -3) } };
  for (const add of [addDistances, addPerformance, addChangedColumns]) add(parent, tables, axis);

  const farthest = tables.reduce((best, each) => (each.inputs.js > best.inputs.js ? each : best));
  const menu = element("select", { onchange: () => { remember({ table: menu.value }, { step: true }); show(); } });
  const title = element("h2", {}, "One table in detail");
  parent.append(everyTable(tables), title, element("div", { className: "controls" }, labelled("Table", menu)));
  function show() {
    offer(menu, names.map((name) => [name]), address().get("table") ?? farthest.names[1]);
    showDetail(tables[menu.selectedIndex]);
  }
  followAddress(() => {
    show();
    if (address().has("table")) title.scrollIntoView();
  });
}

for (const part of document.querySelectorAll("h1, #verdict p")) part.textContent = isolated(part.textContent);
if (DATA.tables.length > 1) showOverview(DATA.tables);
else if (DATA.tables.length) showDetail(DATA.tables[0]);
