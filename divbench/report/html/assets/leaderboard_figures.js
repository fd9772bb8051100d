// The figures that every task has, and then the task's own.
const FEW_PROBLEMS = 12;
const MOST_LOSSES = 20;
const HOLLOW = "A hollow mark lacks some cells, which count against it.";

function scoreAxis(task, view) {
  return { title: `${view.scoreName}, ${task.higherIsBetter ? "higher" : "lower"} is better`, log: !task.higherIsBetter };
}

function withHollowNote(caption, series) {
  return series.some((each) => each.hollow?.some(Boolean)) ? `${caption} ${HOLLOW}`.trim() : caption;
}

function subtitle({ measure, view }, pooled = view.pooled) {
  return `${measure.name} on ${pooled}.${view.fallback && ` Here ${view.fallback}`}`;
}

// A series for each shown entrant that has a score in these pairs of an x and a view.
function scoresAcross(entrants, places) {
  return entrants.map((name, styleIndex) => {
    const scored = places.map(([x, view]) => [x, rowsOf(view).get(name)]).filter(([, row]) => Number.isFinite(row?.score));
    const column = (read) => scored.map(([, row]) => read(row));
    return {
      name, styleIndex, x: scored.map(([x]) => x), y: column((row) => row.score), hollow: column((row) => row.lacksCells),
      low: column((row) => row["95% range"]?.[0]), high: column((row) => row["95% range"]?.[1]),
    };
  }).filter((each) => each.x.length);
}

function addScoreBySize(parent, chosen) {
  const { task, measure, group, entrants } = chosen;
  const places = group.curve.map(([size, index]) => [size, measure.views[index]]);
  if (!places.length) return;
  const series = scoresAcross(entrants, places);
  const [[, view]] = places;
  const shaded = series.length <= MOST_SHADED && series.some((each) => known(each, "low").length);
  const common = group.curve.every(([size, index]) => group.sizes.some((each) => each[0] === size && each[1] === index));
  const gaps = entrants.flatMap((name) => {
    const unscored = places.map(([size, view]) => [size, rowsOf(view).get(name)]).filter(([, row]) => !row || row.score == null);
    return grouped(unscored, ([, row]) => row?.["the rest"] ?? "not run")
      .map(([why, same]) => `${name} at ${same.map(([size]) => size).join(", ")} (${why})`);
  });
  const caption = [shaded && "The shading is the 95% range.", gaps.length && `No point for ${gaps.join("; ")}.`];
  addFigure(parent, () => ({
    kind: "lines", title: `${capitalised(view.scoreName)} against rows`, series,
    subtitle: subtitle({ measure, view }, `${view.datasets}${common ? "" : " (those run at all of these sizes)"}`),
    caption: withHollowNote(caption.filter(Boolean).join(" "), series),
    x: { title: task.sizeName, log: true }, y: scoreAxis(task, view),
  }));
}

// How the entrant `name` fares in a problem's view. `lag` is 0 where it is first.
function outcome(name, view, task) {
  const [best] = rowsOf(view).values();
  const own = rowsOf(view).get(name);
  if (!own || own.lacksCells) return { remark: own?.["the rest"] ?? "not run", flag: true, lag: 0 };
  if (own.isReference) return { remark: "a reference", lag: 0 };
  if (!own.rank) return { remark: "has no score", flag: true, lag: 0 };
  if (own === best) return { remark: own.rank === "1=" ? "tied first" : "first", lag: 0 };
  const relative = !task.higherIsBetter && best.score > 0;
  const lag = Math.abs(own.score - best.score) / (relative ? best.score : 1);
  const gap = !relative ? shown(lag) : lag < 1 ? `${shown(Number((100 * lag).toPrecision(2)))}%` : `${shown(1 + lag)}×`;
  if (own.rank === "1=") return { remark: `tied with ${best.entrant}`, lag };
  return { remark: `${gap} behind ${best.entrant}`, flag: true, lag };
}

function addScoreByProblem(parent, chosen) {
  const { task, words, measure, view, entrants, also, covers } = chosen;
  const focus = also || entrants[0];
  const everyProblem = measure.choices.filter((each) => words.datasets.has(each.name)).flatMap((dataset) =>
    dataset.sizes.filter(([size]) => covers(dataset.name, size)).map(([size, index]) => ({
      name: size ? `${dataset.name} at ${size}` : `${dataset.name}, whole`,
      description: words.datasets.get(dataset.name), view: measure.views[index],
    })));
  const problems = everyProblem
    .filter((each) => each.view.winner && each.view.fallback === view.fallback)
    .map((each) => ({ ...each, ...outcome(focus, each.view, task) }))
    .sort((a, b) => !a.flag - !b.flag || b.lag - a.lag);
  if (problems.length < 2) return;

  const losses = problems.filter((each) => each.flag).length;
  const isReference = rowsOf(view).get(focus).isReference;
  const caption = isReference ? `${focus} is a reference, so it neither wins nor loses.` : [
    `${focus} loses on ${losses || "none"} of ${problems.length} problems${losses ? " (tinted, worst first)" : ""}.`,
    "It loses where it lacks cells, or is not tied with the best of all the entrants.",
    problems.some((each) => each.view.caveat) ? "With so few repeats, any loss may be luck." : "",
  ].join(" ").trim();
  const menu = element("select", { onchange: () => remember({ problems: menu.value }) });
  const few = Math.max(FEW_PROBLEMS, Math.min(losses, MOST_LOSSES));
  offer(menu, [["", `${isReference ? "the first" : "its worst"} ${few}`], ["all", `all ${problems.length}`]], address().get("problems"));
  addFigure(parent, () => {
    const rows = menu.value ? problems : problems.slice(0, few);
    const series = scoresAcross(entrants, rows.map((each, index) => [index, each.view]));
    const bests = rows.map((each) => [...rowsOf(each.view).values()][0]);
    series.push({
      name: "the best on that problem", reference: true, names: bests.map((row) => row.entrant),
      x: rows.map((_, index) => index), y: bests.map((row) => row.score),
    });
    return {
      kind: "dots", title: `${capitalised(view.scoreName)} on each problem`, subtitle: subtitle(chosen),
      caption: withHollowNote(caption, series), hint: "“And also” picks another entrant to follow.",
      rows, series, y: scoreAxis(task, view),
    };
  }, problems.length > few ? [labelled("Problems", menu)] : []);
}

function addScoreAgainstTime(parent, chosen) {
  const { task, view, entrants } = chosen;
  const scored = [...rowsOf(view).values()].filter((row) => Number.isFinite(row.score));
  const timed = scored.filter((row) => Number.isFinite(row.seconds));
  if (timed.length < 2) return;
  const loss = (row) => (task.higherIsBetter ? -row.score : row.score);
  const beats = (a, b) => a.seconds <= b.seconds && loss(a) <= loss(b) && (a.seconds < b.seconds || loss(a) < loss(b));
  const ranked = timed.filter((row) => !row.isReference);
  const unbeaten = ranked.filter((row) => !ranked.some((other) => !other.lacksCells && beats(other, row)));
  const front = unbeaten.filter((row) => !row.lacksCells);
  const named = unique([...entrants, ...unbeaten.map((row) => row.entrant)]);
  const points = (name, rows) => ({
    name, names: rows.map((row) => row.entrant), hollow: rows.map((row) => row.lacksCells),
    x: rows.map((row) => row.seconds), y: rows.map((row) => row.score),
  });
  const series = [
    ...named.map((name, styleIndex) => ({ ...points(name, timed.filter((row) => row.entrant === name)), styleIndex })),
    { ...points("the rest", timed.filter((row) => !named.includes(row.entrant))), muted: true },
    { ...points("the front", front.length > 1 ? front : []), reference: true },
  ].filter((each) => each.x.length);
  const untimed = scored.filter((row) => !timed.includes(row)).map((row) => row.entrant);
  const caption = [
    front.length > 1 && "Among the ranked entrants that finished every cell, none is both quicker and better than one on the front.",
    untimed.length && `Not drawn, for want of a time from the same kind of machine: ${untimed.join(", ")}.`,
  ].filter(Boolean).join(" ");
  addFigure(parent, () => ({
    kind: "points", title: `${capitalised(view.scoreName)} against time`, subtitle: subtitle(chosen), series,
    caption: withHollowNote(caption, series), x: { title: "seconds a cell", log: true }, y: scoreAxis(task, view),
  }));
}

function addOwnFigure(parent, chosen, figure) {
  const { words, measure, group, size, entrants } = chosen;
  if (figure.fault) {
    parent.append(element("div", { className: "block" }, heading(figure.title), paragraph("notice", figure.fault)));
    return;
  }
  const allowed = (menu, choice) =>
    (menu === "dataset" ? group.datasets.includes(choice) : menu !== "size" || [choice, "all"].includes(size));
  const onChosenDatasets = (series) => {
    const kept = series.x.map((x) => !words.datasets.has(x) || group.datasets.includes(x));
    const pick = ([key, values]) => [key, Array.isArray(values) ? values.filter((_, index) => kept[index]) : values];
    return Object.fromEntries(Object.entries(series).map(pick));
  };
  const views = figure.views
    .filter((view) => figure.menus.every((menu, index) => allowed(menu, view.choices[index])))
    .map((view) => ({ ...view, series: view.series.map(onChosenDatasets).filter((each) => each.x.length) }))
    .filter((view) => view.series.length);
  if (!views.length) return;

  const keyOf = (menu) => `figure-${menu}`;
  const textOf = (menu, choice) => (menu === "size" && words.sizes.get(Number(choice))) || choice;
  const selects = figure.menus.map((menu) => element("select", { onchange: (event) => remember({ [keyOf(menu)]: event.target.value }) }));
  const hasChoice = (_, index) => unique(views.map((view) => view.choices[index])).length > 1;
  const controls = figure.menus.map((menu, index) => labelled(capitalised(menu), selects[index])).filter(hasChoice);

  addFigure(parent, () => {
    // Each menu narrows the next.
    const [view] = figure.menus.reduce((left, menu, index) => {
      const choices = unique(left.map((each) => each.choices[index]));
      if (menu === "size") choices.sort((a, b) => b - a);
      const options = choices.map((choice) => [choice, textOf(menu, choice)]);
      // Not every dataset has every size, so open on one with the most to show.
      const span = (choice) => unique(left.filter((each) => each.choices[index] === choice).flatMap((each) => each.series.flatMap(({ x }) => x))).length;
      const [fullest] = ["dataset", "size"].includes(menu) ? [...choices].sort((a, b) => span(b) - span(a)) : choices;
      const choice = offer(selects[index], options, address().get(keyOf(menu)) ?? fullest);
      return left.filter((each) => each.choices[index] === choice);
    }, views);
    const own = entrants.flatMap((name, styleIndex) =>
      view.series.filter((each) => each.name === name).map((each) => ({ ...each, styleIndex })));
    const others = view.series.filter((each) => !words.entrants.has(each.name))
      .map((each, index) => ({ ...each, reference: true, styleIndex: entrants.length + index }));
    const parts = figure.menus.map((menu, index) => {
      const choice = view.choices[index];
      if (menu === "dataset") return `${choice} (${words.datasets.get(choice).replace(/\.$/, "") || "a dataset"})`;
      return menu === "size" ? textOf(menu, choice) : hasChoice(menu, index) && `${menu}: ${choice}`;
    }).filter(Boolean);
    // The figure's own menus decide what it pools, whatever is chosen above.
    const byDataset = figure.menus.includes("dataset") || view.series.some((each) => words.datasets.has(each.x[0]));
    const pooled = group.name && !byDataset ? ["not narrowed to the chosen datasets"] : [];
    return { ...figure, subtitle: `${[measure.name, ...parts, ...pooled].join(", ")}.`, series: [...others, ...own] };
  }, controls);
}
