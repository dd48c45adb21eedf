// The table of a sweep's runs. It starts with the worst, and a row leads to its run.

const VERDICTS = ["error", "failure", "timeout", "interrupted", "success"];
const FIRST_ROWS = 200;
const MEASURES_ALWAYS_SHOWN = ["sim_time", "collisions", "least_distance", "least_time_to_collision"];
const collator = new Intl.Collator("en", {numeric: true});

function sweepView(data) {
  const runs = data.runs.map((run, number) => ({...run, number}));
  const columns = sweepColumns(data);
  let sortColumn = columns[0];
  let ascending = true;
  let mostRows = FIRST_ROWS;
  const body = el("tbody");
  const more = el("button", {onclick: showMore});
  const filter = el("input", {type: "search", placeholder: "Filter by verdict, name, reason or NAME=VALUE", oninput: update});
  const heads = columns.map((column) => {
    const button = el("button", {onclick: () => sortBy(column)}, column.title);
    return el(`th.${column.kind ?? "plain"}`, {}, button);
  });

  function showMore() {
    mostRows *= 5;
    update();
  }

  function sortBy(column) {
    ascending = column === sortColumn ? !ascending : true;
    sortColumn = column;
    update();
  }

  function update() {
    const sign = ascending ? 1 : -1;
    const listed = runs.filter((run) => matches(run, filter.value));
    listed.sort((a, b) => sign * compareCells(sortColumn.value(a), sortColumn.value(b)));
    const rowOf = (run) => el("tr", {}, columns.map((column) => cellOf(run, column)));
    body.replaceChildren(...listed.slice(0, mostRows).map(rowOf));
    for (const head of heads) head.ariaSort = null;
    heads[columns.indexOf(sortColumn)].ariaSort = ascending ? "ascending" : "descending";
    more.hidden = listed.length <= mostRows;
    more.textContent = `Show more of the ${listed.length}`;
  }

  update();
  const table = el("table", {}, el("thead", {}, el("tr", {}, heads)), body);
  const card = el("section.card.table", {}, table, more);
  let place = {page: 0, left: 0, top: 0, focus: null}; // The reader was here when they opened a run.
  return {
    nodes: [sweepHeader(data, runs, filter), card],
    remove() {
      place = {page: scrollY, left: card.scrollLeft, top: card.scrollTop, focus: document.activeElement};
    },
    show() {
      place.focus?.focus({preventScroll: true});
      card.scrollTo(place.left, place.top);
      scrollTo(0, place.page);
    },
  };
}

// Every word must be found. One that sets a parameter must give its whole value, so that gap=6 is not gap=60.
function matches({name, result}, query) {
  const parameters = Object.entries(result.modifiers).map(([key, value]) => [key.toLowerCase(), value.toLowerCase()]);
  const text = [result.verdict, name, result.reason, ...parameters.flat()].join(" ").toLowerCase();
  return query.toLowerCase().replace(/ *= */g, "=").split(/\s+/).every((word) => {
    const [key, value] = parameters.find(([each]) => word.startsWith(`${each}=`)) ?? [];
    if (key === undefined) return text.replace(/ *= */g, "=").includes(word);
    const wanted = word.slice(key.length + 1);
    return ["", value].includes(wanted) || Number(wanted) === Number(value);
  });
}

function sweepHeader(data, runs, filter) {
  const countOf = (verdict) => runs.filter(({result}) => result.verdict === verdict).length;
  const verdicts = VERDICTS.filter(countOf);
  const failed = runs.filter(({result}) => ["failure", "timeout"].includes(result.verdict));
  const withoutReplay = failed.filter(({number}) => !data.replays[number]).length;
  const title = runs.length < data.total ? `${runs.length} of ${data.total} runs` : `${runs.length} runs`;
  const badges = verdicts.map((verdict) => el(`span.badge.${verdict}`, {}, `${countOf(verdict)} ${verdict}`));
  const shares = verdicts.map((verdict) => el(`div.${verdict}`, {style: {flex: countOf(verdict)}}));
  const header = el(`header.card.verdict.${verdicts[0] ?? "interrupted"}`, {},
    el("div.headline", {}, el("h1", {}, title), badges, filter),
    el("div.shares", {}, shares));
  if (withoutReplay) {
    const note = `${withoutReplay} of the ${failed.length} that failed have no replay here.`;
    header.append(el("p.muted", {}, `${note} Run one alone with --report to see it.`));
  }
  return header;
}

// A column sorts by its `value` of a run. It shows that too, unless it has a `cell`.
function sweepColumns(data) {
  const parameters = new Set(data.runs.flatMap(({result}) => Object.keys(result.modifiers)));
  const isRequired = (name) => data.runs.some(({result}) => name in result.margins);
  const required = Object.keys(data.units).filter((name) => !MEASURES_ALWAYS_SHOWN.includes(name) && isRequired(name));
  const link = (number, text) => el("a", {href: `#${number}`}, text);
  return [
    {
      title: "Verdict",
      value: ({result}) => VERDICTS.indexOf(result.verdict),
      cell: ({result}) => badge(result.verdict),
    },
    {title: "Run", value: ({name}) => name, cell: ({number, name}) => link(number, name)},
    {
      title: "Replay",
      value: ({number}) => (data.replays[number] ? 0 : 1),
      cell: ({number}) => data.replays[number] && link(number, "watch"),
    },
    ...[...parameters].map(parameterColumn),
    {
      title: "Time, s",
      kind: "number",
      value: ({result}) => result.sim_time,
      cell: ({result}) => result.sim_time.toFixed(2),
    },
    {title: "Collisions", kind: "number", value: ({result}) => result.collisions},
    measureColumn("Least distance, m", "least_distance"),
    measureColumn("Least TTC, s", "least_time_to_collision"),
    ...required.map((name) => measureColumn(data.units[name] ? `${name}, ${data.units[name]}` : name, name)),
    {title: "Reason", kind: "reason", value: ({result}) => shortReason(result)},
  ];
}

function parameterColumn(name) {
  const value = ({result}) => (Object.hasOwn(result.modifiers, name) ? result.modifiers[name] : "");
  return {title: name, kind: "parameter", value};
}

function measureColumn(title, name) {
  return {title, kind: "number", value: ({result}) => result[name]?.toFixed(2) ?? ""};
}

function cellOf(run, {kind = "plain", value, cell = value}) {
  return el(`td.${kind}`, {title: kind === "reason" ? run.result.reason : ""}, cell(run));
}

function shortReason({scenario, reason}) {
  return reason.replaceAll(scenario, fileName(scenario)).replace(/^exit\w+ at .*?:\d+ in (?=event)/, "");
}

// Numbers sort by their value and before any text, and empty cells come last.
function compareCells(a, b) {
  const rank = (value) => {
    if (value === "") return 2;
    return Number.isNaN(Number(value)) ? 1 : 0;
  };
  if (rank(a) !== rank(b)) return rank(a) - rank(b);
  return rank(a) === 0 ? a - b : collator.compare(a, b);
}
