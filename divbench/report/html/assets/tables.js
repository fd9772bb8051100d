const LATEX_SYMBOLS = {
  "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum",
  "<": "textless", ">": "textgreater", "|": "textbar",
};

const MOST_COLUMNS_ON_PAPER = 14; // a wider table is printed with a paragraph for each row

// Each takes the heading and the rows as they are shown, the lines that go with them, which columns
// are text, and the same rows as values.
const TABLE_FORMATS = {
  Markdown: ["md", (rows, remarks) => {
    const escape = (cell) => cell.replace(/[\\`*_[\]<>|&~$]/g, "\\$&");
    const lines = rows.map((row) => `| ${row.map(escape).join(" | ")} |`);
    lines.splice(1, 0, "|" + "---|".repeat(rows[0].length));
    return [...lines, "", remarks.map(escape).join(" ")];
  }],
  CSV: ["csv", ([columns], remarks, isText, values) => {
    const quote = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    const escape = (cell) => (typeof cell === "number" || cell === null ? cell : quote(String(cell)));
    const isRange = columns.map((_, index) => values.some((row) => Array.isArray(row[index])));
    const head = columns.flatMap((name, index) => (isRange[index] ? [`${name} from`, `${name} to`] : name));
    const body = values.map((row) => row.flatMap((cell, index) => cell ?? (isRange[index] ? [null, null] : null)));
    return [head, ...body].map((row) => row.map(escape).join(","));
  }],
  LaTeX: ["tex", (rows, remarks, isText) => {
    const symbol = (mark) => (mark in LATEX_SYMBOLS ? `\\${LATEX_SYMBOLS[mark]}{}` : `\\${mark}`);
    // After a line break, a bare [ or * would be read as its argument.
    const escape = (cell) => cell.replace(/[\\~^<>|&%$#_{}]/g, symbol).replace(/^[[*]/, "{$&}");
    const [head, ...body] = rows.map((row) => row.map(escape).join(" & ") + " \\\\");
    const alignment = isText.map((each) => (each ? "l" : "r")).join("");
    const comments = remarks.map((line) => `% ${line}`);
    return [...comments, `\\begin{tabular}{${alignment}}`, head, "\\hline", ...body, "\\end{tabular}"];
  }],
};

// As the command line's globs, but in any case.
function globExpression(glob) {
  const source = glob.replace(/\*+|\[(!?)(\][^\]]*|[^\]]+)\]|[^\w]/g, (token, negated, members) => {
    if (members) return `[${negated && "^"}${members.replace(/[\\\]^]/g, "\\$&")}]`;
    return token[0] === "*" ? ".*" : token === "?" ? "." : `\\${token}`;
  });
  try {
    return new RegExp(`^${source}$`, "i");
  } catch {
    return /(?!)/; // a range that runs backwards matches nothing
  }
}

// Words are parted by spaces or commas. Each is a name, or else a glob or a part of a name.
function matching(names, filter) {
  const words = names.includes(filter.trim()) ? [filter.trim()] : filter.match(/(\[[^\]]*\]|[^\s,'"])+/g);
  const tests = (words ?? ["*"]).map((word) => {
    if (names.includes(word)) return (name) => name === word;
    return (name) => globExpression(word).test(name) || name.toLowerCase().includes(word.toLowerCase());
  });
  return names.filter((name) => tests.some((test) => test(name)));
}

// Gaps go last in either direction, and a range sorts by its lower end.
function compareCells(first, second, direction) {
  const [a, b] = [first, second].map((cell) => (Array.isArray(cell) ? cell[0] : cell) ?? "");
  if (a === "" || b === "") return (a === "") - (b === "");
  const numbers = typeof a === "number" && typeof b === "number";
  return direction * (numbers ? a - b : String(a).localeCompare(String(b), "en", { numeric: true }));
}

// A table to sort and save. The column `name` stays in view, with `describe(name)` under each.
// `sort` is a column, after a minus sign if descending, and `remarks` go into saved files.
// `formats` has a function for each column that is not `shown` as usual. Of the sorted rows, those
// appear that pass `keep(row, place)`, which `refill` asks again.
function sortableTable({
  title, columns, rows, name, prose = [], remarks = [], sort = "",
  formats = {}, keep = () => true, describe = () => "", explain = () => "", onSort = () => {},
}) {
  const classOf = (column) => (column === name ? "name" : prose.includes(column) ? "prose" : "");
  const text = (value, index) => (value !== null && Object.hasOwn(formats, columns[index]) ? formats[columns[index]] : shown)(value);
  const body = element("tbody");
  let sorted;

  const headings = columns.map((column) => {
    function onclick() {
      sort = sort === column ? `-${column}` : column;
      onSort(sort);
      fill();
    }
    const button = element("button", { onclick, title: explain(column) }, column);
    return element("th", { scope: "col", className: classOf(column) }, button);
  });

  function cell(value, index) {
    const className = classOf(columns[index]);
    if (columns[index] !== name) {
      const plain = element("td", { className }, text(value, index));
      if (columns.length > MOST_COLUMNS_ON_PAPER) plain.dataset.column = isolated(columns[index]);
      return plain;
    }
    const description = describe(value) && element("small", { tabIndex: -1 }, describe(value));
    return element("th", { scope: "row", className }, element("span", {}, shown(value)), description);
  }

  // The headings stay, so that one keeps the focus.
  function fill() {
    const by = columns.findIndex((column) => [column, `-${column}`].includes(sort));
    const direction = sort === columns[by] ? 1 : -1;
    sorted = (by < 0 ? rows : [...rows].sort((a, b) => compareCells(a[by], b[by], direction))).filter(keep);
    headings.forEach((each, index) => {
      each.hidden = sorted.length > 0 && sorted.every((row) => row[index] === null);
      each.ariaSort = index !== by ? null : direction > 0 ? "ascending" : "descending";
    });
    const cells = (row) => row.map((value, index) => Object.assign(cell(value, index), { hidden: headings[index].hidden }));
    body.replaceChildren(...sorted.map((row) => element("tr", {}, ...cells(row))));
  }

  fill();
  const buttons = Object.entries(TABLE_FORMATS).map(([label, [suffix, write]]) =>
    saveButton(label, suffix, () => {
      const lines = write([columns, ...sorted.map((row) => row.map(text))], [`${title}.`, ...remarks], columns.map(classOf), sorted);
      return [title, lines.join("\n") + "\n"];
    }));
  const table = element("table", { ariaLabel: title }, element("thead", {}, element("tr", {}, ...headings)), body);
  return { buttons, refill: fill, table: element("div", { className: "scroll" }, table) };
}
