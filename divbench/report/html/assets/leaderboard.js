// Shows one task, and the view of it that the address asks for.
const MOST_SIDE_BY_SIDE = 9; // with more entrants, each figure takes the whole width

// A card for each measure that has the chosen datasets and size, with its winner on them.
function showWinners({ task, measure: current, group, size }) {
  const cards = task.measures.map((measure) => {
    const own = measure.choices.find((each) => each.name === group.name);
    const sizes = own ? sizesOf(measure, own) : new Map();
    const view = address().get("size") === size ? sizes.get(size) : [...sizes.values()][0];
    if (!view) return null;
    const href = `#${changedAddress({ task: task.name, measure: measure.name, also: "", filter: "" })}`;
    const baselines = view.baselines.map(([role, { name, score }]) => `; ${role}: ${name}, ${score}`);
    return element("a", { className: "card", href, ariaCurrent: measure === current ? "true" : null },
      element("p", { className: "caption" }, element("b", {}, measure.name), ` ${measure.summary}`),
      view.winner && element("p", {}, element("strong", {}, view.winner.name), ` ${view.scoreName} ${view.winner.score}`),
      paragraph("caption", view.margin + baselines.join("")),
      paragraph("caption notice", view.fallback && `Here ${view.fallback}`),
      paragraph("caption", `On ${view.pooled}.`));
  }).filter(Boolean);
  const parent = document.getElementById("winners");
  parent.replaceChildren(...cards);
  parent.scrollLeft = cards.find((card) => card.ariaCurrent).offsetLeft - cards[0].offsetLeft;
}

function addRanks(parent, { task, words, measure, group, view, matches, most, also, entrants }) {
  const nameOf = (row) => row[view.columns.indexOf("entrant")];
  const rows = view.rows.filter((row) => [...matches, also].includes(nameOf(row)));
  const { columns } = view;
  const explain = (column) => (column === "score" && view.fallback ? capitalised(view.fallback) : words.columns.get(column));
  const notices = [view.fallback && `Here ${view.fallback}`, view.caveat].filter(Boolean);
  const { buttons, table } = sortableTable({
    title: `${task.name}, ${measure.name} on ${view.pooled}`, columns, rows,
    name: "entrant", describe: (name) => words.entrants.get(name), explain,
    remarks: [words.columns.get("score"), "= marks a tie.", view.missingRule, ...notices].filter(Boolean),
    keep: (row, place) => place < most || nameOf(row) === also,
    sort: address().get("sort") ?? "", onSort: (sort) => remember({ sort }),
  });
  const about = group.datasets.length === 1 ? group.datasets[0] : group.name;
  const datasetWords = words.datasets.get(about) ?? group.description;
  const { winner, margin } = view;
  parent.append(element("section", { id: "ranks" },
    heading(`${view.fallback ? capitalised(view.scoreName) : measure.name} on ${view.pooled}`, ...buttons),
    paragraph("caption", `${measure.name}: ${measure.summary} ${measure.reach}`),
    paragraph("caption", datasetWords && `${about}: ${datasetWords} ${words.credits.get(about) ?? ""}`),
    element("p", { id: "verdict" }, ...(winner
      ? [element("b", {}, winner.name), ` comes first, with ${view.scoreName} ${winner.score}: ${margin}.`]
      : [`${capitalised(margin)}.`])),
    ...notices.map((text) => paragraph("notice", text)),
    table,
    paragraph("caption", `${entrants.length} of ${view.rows.length} entrants. A heading sorts them all. ${view.missingRule}`),
    paragraph("caption", view.unscored && `Counted among the cells, but not averaged into the score: ${view.unscored}. Choose one as the dataset to see it alone.`),
    element("details", { open: true }, element("summary", {}, "What the columns mean"),
      terms(columns.filter((column) => column !== "entrant"), explain)),
  ));
}

function addMissing(parent, { task, words, measure, view, covers }) {
  const missing = measure.missing.filter((each) => covers(each.dataset, each.size) && rowsOf(view).has(each.entrant));
  const total = (rows) => rows.reduce((sum, row) => sum + row.cells, 0);
  const places = (rows) => {
    const sizesOf = (dataset) => rows.filter((row) => row.dataset === dataset).map((row) => row.size || words.sizes.get(0)).join(", ");
    const datasets = unique(rows.map((row) => row.dataset));
    return grouped(datasets, sizesOf).map(([sizes, same]) => `${same.join(", ")} at ${sizes}`).join("; ");
  };
  const rows = grouped(missing, (row) => JSON.stringify([row.entrant, row.status, row.reason]))
    .map(([, same]) => [same[0].entrant, same[0].status, total(same), places(same), same[0].reason]);
  const columns = ["entrant", "status", "cells", "dataset and size", "reason"];
  const title = `Cells of ${measure.name} without a value`;
  const count = total(missing);
  const others = task.measures.filter((each) => each !== measure && each.missing.length).map((each) => each.name);
  const body = count
    ? element("details", { open: rows.length <= 5 },
      element("summary", {}, `${count} of the chosen cells ${count > 1 ? "have" : "has"} none`),
      paragraph("caption", "“not run”: another entrant has that cell and this one has not. “not applicable”: the entrant declined it. “too slow”: it takes too long at that size."),
      sortableTable({ title, columns, rows, name: "entrant", prose: columns.slice(3) }).table)
    : paragraph("", `None: every entrant finished every chosen cell of ${measure.name}.`);
  parent.append(element("section", { id: "missing", className: "block" }, heading("Cells without a value"), body,
    paragraph("caption", others.length && `Other measures that lack cells: ${others.join(", ")}.`)));
}

function addDatasets(parent, { words, group }) {
  const explained = terms(group.datasets, (name) => `${words.datasets.get(name)} ${words.credits.get(name)}`);
  parent.append(element("details", { id: "datasets" }, element("summary", {}, "What the datasets are"), explained));
}

function showChosen() {
  const chosen = readChoices();
  const current = DATA.indexOf(chosen.task);
  for (const parts of [".task", ".provenance"]) {
    document.querySelectorAll(parts).forEach((part, index) => { part.hidden = index !== current; });
  }
  document.querySelectorAll("nav a").forEach((link, index) => { link.ariaCurrent = index === current ? "true" : null; });
  showWinners(chosen);

  // Held at its height while it is refilled, so that the page does not jump.
  const parent = document.getElementById("view");
  parent.style.minHeight = `${parent.offsetHeight}px`;
  parent.replaceChildren();
  addRanks(parent, chosen);
  if (chosen.entrants.length) {
    const figures = element("div", { className: chosen.entrants.length > MOST_SIDE_BY_SIDE ? "" : "figures" });
    parent.append(figures);
    addScoreBySize(figures, chosen);
    addScoreByProblem(figures, chosen);
    addScoreAgainstTime(figures, chosen);
    chosen.measure.figures.forEach((figure) => addOwnFigure(figures, chosen, figure));
  }
  addMissing(parent, chosen);
  addDatasets(parent, chosen);
  parent.style.minHeight = "";
}

for (const [key, [label, control]] of Object.entries(CONTROLS)) {
  document.getElementById("choices").append(labelled(label, control));
  control.addEventListener("input", () => {
    // Back undoes a choice from a menu, but not each letter of a filter.
    remember({ [key]: control.value }, { step: key !== "filter" });
    const top = control.getBoundingClientRect().top;
    showChosen();
    scrollBy(0, control.getBoundingClientRect().top - top); // the cards above may have changed in height
  });
}
// In a frame, a link's own address would be that of the page around it.
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link) return;
  event.preventDefault();
  location.hash = link.getAttribute("href");
});
Promise.all(DATA.map(async (task) => { task.measures = await unpacked(task.measures); })).then(() => followAddress(() => {
  showChosen();
  // A link that chooses more than a task opens on its leaderboard.
  if ([...address().keys()].some((key) => key !== "task")) document.getElementById("board").scrollIntoView();
}));
