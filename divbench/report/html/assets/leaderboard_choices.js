// What the reader has chosen. It lives in the address, so that a view can be linked to.
const COUNTS_TO_SHOW = ["5", "10", "20"];

// A view's rows by entrant, best first, each with its cells by column.
function rowsOf(view) {
  view.byEntrant ??= new Map(view.rows.map((cells) => {
    const row = Object.fromEntries(view.columns.map((column, index) => [column, cells[index]]));
    const [finished, planned] = row.cells.split(" of ");
    return [row.entrant, { ...row, lacksCells: finished !== planned, isReference: !row.rank && row.score != null }];
  }));
  return view.byEntrant;
}

// Pairs of a size, or "all", and its view. The default is first: a size at which all were run.
function sizesOf(measure, group) {
  const sizes = [["all", group.view], ...group.sizes].map(([size, index]) => [String(size), measure.views[index]]);
  return new Map(sizes.sort(([a], [b]) => (b === String(measure.usualSize)) - (a === String(measure.usualSize))));
}

const CONTROLS = {
  measure: ["Measure", element("select")],
  dataset: ["Dataset", element("select")],
  size: ["Size", element("select")],
  show: ["Show", element("select")],
  also: ["And also", element("select")],
  filter: ["Filter by name", element("input", { type: "search", placeholder: "a name or *-glob" })],
};

// Sets the controls from the address, and returns what they choose.
function readChoices() {
  const settings = address();
  const choose = (key, options) => offer(CONTROLS[key][1], options, settings.get(key));
  const task = DATA.find((each) => each.name === settings.get("task")) ?? DATA[0];
  const words = Object.fromEntries(["sizes", "columns", "entrants", "datasets", "credits"].map((key) => [key, new Map(task[key])]));

  const measureName = choose("measure", task.measures.map((each) => [each.name]));
  const measure = task.measures.find((each) => each.name === measureName);
  const datasetName = choose("dataset", measure.choices.map((each) => [each.name, each.name || "all datasets"]));
  const group = measure.choices.find((each) => each.name === datasetName);
  const sizes = sizesOf(measure, group);
  const size = choose("size", [...sizes.keys()].map((each) => [each, words.sizes.get(Number(each)) ?? "all sizes"]));
  const view = sizes.get(size);

  const everyone = [...rowsOf(view).keys()];
  const show = choose("show", [...COUNTS_TO_SHOW.map((count) => [count, `first ${count}`]), ["all"]]);
  const also = choose("also", [["", "no other"], ...[...everyone].sort().map((name) => [name])]);
  const filter = settings.get("filter") ?? "";
  if (CONTROLS.filter[1].value !== filter) CONTROLS.filter[1].value = filter;
  const matches = matching(everyone, filter);
  const most = Number(show) || Infinity;
  const wanted = [...matches.slice(0, most), also];
  const entrants = everyone.filter((name) => wanted.includes(name));

  const covers = (dataset, at) => group.datasets.includes(dataset) && [String(at), "all"].includes(size);
  return { task, words, measure, group, size, view, matches, most, entrants, also, covers };
}
