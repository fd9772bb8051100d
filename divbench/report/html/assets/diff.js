// Each of DATA.tables is one comparison with the same P. Its `columns` hold a name, js, p and change.
const MOST_HEAT_COLUMNS = 20;

function isChanged([, , pValue]) {
  return pValue <= DATA.level;
}

function pToRead(pValue) {
  return pValue < 1e-4 ? "<0.0001" : pValue;
}

function tableBlock(title, caption, options) {
  const { buttons, table } = sortableTable({ title, ...options });
  return element("div", { className: "block" }, heading(title, ...buttons), paragraph("caption", caption), table);
}

function card(title, figure, caption) {
  return element("div", { className: "card" },
    paragraph("caption", title), element("p", {}, element("strong", {}, figure)), paragraph("caption", caption));
}

function cards({ js, interval, pValue, explained, copies }) {
  const allowing = DATA.tables.length > 1 ? `, allowing for ${DATA.tables.length} tables` : "";
  const test = pValue === null ? "no test" : `p ${pValue < 1e-4 ? "< 0.0001" : `= ${shown(pValue)}`}`;
  const range = interval ? `95% interval ${shown(interval)}` : "No interval";
  return element("div", { className: "cards" },
    card("Jensen-Shannon divergence (js)", shown(js),
      `${range}, ${test}${allowing}. It is 0 for equal distributions, and 0.693 with no overlap.`),
    explained !== null && card("Explained by the columns one at a time", `about ${5 * Math.round(20 * explained)}%`,
      "The rest lies in how the columns go together, or is noise."),
    card("Copies of P's rows in Q", copies ? `about ${percent(copies)}` : "none found",
      "Rows nearer to a row of P than chance would put them."));
}

function columnChart(table, { column, p, q, labels, edges, missing }) {
  const [, js, , change] = table.columns.find(([name]) => name === column);
  const gaps = missing ? ` Not drawn: missing in ${percent(missing[0])} of P and ${percent(missing[1])} of Q.` : "";
  return {
    kind: edges ? "histogram" : "shares", title: column, edges, labels, y: { title: "share of rows" },
    subtitle: `js ${shown(js)}: ${change}.${gaps}`,
    series: [p, q].map((y, side) => ({ name: legendName(table, side), y })),
  };
}

function legendName({ names }, side) {
  return names[side] === "PQ"[side] ? names[side] : `${"PQ"[side]}: ${names[side]}`;
}

function showColumns(parent, table) {
  const changed = table.columns.filter(isChanged);
  if (!changed.length) return;
  const some = changed.length > table.outlines.length ? `The ${table.outlines.length} largest of ${changed.length} changes. ` : "";
  const figures = element("div", { className: "figures" });
  parent.append(element("h2", {}, "Columns that changed"),
    paragraph("caption", `${some}Changes run from P to Q. A histogram's outer bins hold its tails.`), figures);
  for (const outline of table.outlines) addFigure(figures, () => columnChart(table, outline));
}

function showDetail(table) {
  const parent = document.getElementById("detail");
  const samples = [0, 1].map((side) => `${legendName(table, side)}, ${table.rows[side].toLocaleString("en")} rows`);
  parent.replaceChildren(...[
    DATA.tables.length > 1 && paragraph("verdict", table.verdict),
    paragraph("caption", `${samples.join(". ")}.`),
    cards(table),
    ...table.warnings.map((warning) => paragraph("notice", warning)),
  ].filter(Boolean));
  showColumns(parent, table);
  if (table.subgroups.length) {
    parent.append(tableBlock("Subgroups", "Each was found on some rows and confirmed on the others.", {
      columns: ["rule", "share of P", "share of Q"], prose: ["rule"],
      rows: table.subgroups.map(([rule, ...shares]) => [rule, ...shares.map(percent)]),
    }));
  }
  if (table.pairs.length) {
    parent.append(tableBlock("Pairs whose link changed", "Numbers count by their ranks; the extreme ones are those far from the median.", {
      columns: ["correlation of", "in P", "in Q"], prose: ["correlation of"],
      rows: table.pairs.map(([between, ...both]) => [between, ...both.map((each) => Number(each.toFixed(2)))]),
    }));
  }
  parent.append(tableBlock("All columns", "Each column's own js. The p-values allow for the number of columns.", {
    columns: ["column", "js", "p", "change"], name: "column", prose: ["change"],
    rows: table.columns.map(([name, js, pValue, change]) => [name, Number(js.toFixed(4)), pToRead(pValue), change]),
  }));
  table.telling.forEach(({ columns, rows }, side) => {
    // As text, a value keeps all its digits.
    const exact = rows.map((row) => row.map((cell) => String(typeof cell === "number" && !Number.isInteger(cell) ? +cell.toPrecision(12) : cell ?? "")));
    parent.append(tableBlock(`Rows most typical of ${"PQ"[side]}`, "Rows count from 1.", { columns, rows: exact }));
  });
  if (table.routine) parent.append(paragraph("caption", `In reading the tables: ${table.routine}.`));
}

function showOverview(tables) {
  const parent = document.getElementById("overview");
  const names = tables.map((each) => each.names[1]);
  // Groups of one table share a beginning, such as "month = ", which the axes need only once.
  const shared = names[0].match(/^.* = /)?.[0];
  const group = shared && names.every((name) => name.startsWith(shared)) ? shared : "";
  const [steps, x] = [names.map((name) => name.slice(group.length)), { title: group.slice(0, -3) }];
  addFigure(parent, () => ({
    kind: "course", title: "Distance from the reference", x, y: { title: "js" },
    caption: "The 95% intervals hold for all tables at once. A hollow point may be chance.",
    series: [{
      name: `js from ${tables[0].names[0]}`, x: steps, y: tables.map((each) => each.js),
      low: tables.map((each) => each.interval?.[0] ?? each.js), high: tables.map((each) => each.interval?.[1] ?? each.js),
      hollow: tables.map((each) => (each.pValue ?? 1) > DATA.level),
    }],
  }));
  const changes = tables.flatMap((each) => each.columns.filter(isChanged)).sort((a, b) => b[1] - a[1]);
  const columns = unique(changes.map(([name]) => name)).slice(0, MOST_HEAT_COLUMNS);
  if (columns.length) {
    addFigure(parent, () => ({
      kind: "heat", title: "The columns that changed most", x, y: { title: "js" }, colourRange: [0, changes[0][1]],
      caption: "Each column's own js. A blank means no clear change.",
      series: columns.map((name) => ({
        name, x: steps, y: tables.map((each) => each.columns.filter(isChanged).find(([own]) => own === name)?.[1]),
      })),
    }));
  }
  const menu = element("select", { onchange: () => showDetail(tables[menu.selectedIndex]) });
  const farthest = tables.reduce((best, each) => (each.js > best.js ? each : best));
  offer(menu, names.map((name, index) => [`${index}`, name]), `${tables.indexOf(farthest)}`);
  parent.append(element("h2", {}, "One table in detail"), element("div", { className: "controls" }, labelled("Table", menu)));
  showDetail(farthest);
}

if (DATA.tables.length > 1) showOverview(DATA.tables);
else if (DATA.tables.length) showDetail(DATA.tables[0]);
