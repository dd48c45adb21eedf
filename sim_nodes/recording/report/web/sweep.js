// The table of a sweep's runs. It starts with the worst, and a row leads to its run.

const VERDICTS = ["error", "failure", "timeout", "interrupted", "success"];
const PAGE_ROWS = 200;
const collator = new Intl.Collator("en", {numeric: true});

function sweepColumns(data) {
  const parameters = new Set(data.runs.flatMap(({result}) => Object.keys(result.modifiers)));
  const parameter = (name) => ({title: name, kind: "parameter", value: ({result}) => (Object.hasOwn(result.modifiers, name) ? result.modifiers[name] : "")});
  const margin = (title, key) => ({title, kind: "number", value: ({result}) => result[key]?.toFixed(2) ?? ""});
  const shown = ["sim_time", "collisions", "least_distance", "least_time_to_collision"];
  const bounded = Object.keys(data.units).filter((name) => !shown.includes(name) && data.runs.some(({result}) => name in result.margins));
  const link = ({number, name}) => el("a", {href: `#${number}`}, name);
  return [
    {title: "Verdict", value: ({result}) => VERDICTS.indexOf(result.verdict), cell: ({result}) => badge(result.verdict)},
    {title: "Run", value: ({name}) => name, cell: link},
    {title: "Replay", value: ({number}) => Number(!data.replays[number]), cell: ({number}) => data.replays[number] && el("a", {href: `#${number}`}, "watch")},
    ...[...parameters].map(parameter),
    {title: "Time, s", kind: "number", value: ({result}) => result.sim_time, cell: ({result}) => result.sim_time.toFixed(2)},
    {title: "Collisions", kind: "number", value: ({result}) => result.collisions},
    margin("Least distance, m", "least_distance"),
    margin("Least TTC, s", "least_time_to_collision"),
    ...bounded.map((name) => margin(data.units[name] ? `${name}, ${data.units[name]}` : name, name)),
    {title: "Reason", kind: "reason", value: ({result}) => shortReason(result)},
  ];
}

function shortReason({scenario, reason}) {
  return reason.replaceAll(scenario, fileName(scenario)).replace(/^exit\w+ at .*?:\d+ in (?=event)/, "");
}

// Numbers by their value and before any text; empty cells last.
function compared(a, b) {
  const rank = (value) => (value === "" ? 2 : Number(Number.isNaN(Number(value))));
  return rank(a) - rank(b) || (rank(a) ? collator.compare(a, b) : a - b);
}

function sweepView(data) {
  const runs = data.runs.map((run, number) => ({...run, number}));
  const columns = sweepColumns(data);
  const state = {column: columns[0], sign: 1, most: PAGE_ROWS};
  const body = el("tbody");
  const more = el("button", {onclick: () => update({most: 5 * state.most})});
  const filter = el("input", {type: "search", placeholder: "Filter by verdict, name or reason", oninput: () => update({})});
  const sortBy = (column) => update({column, sign: column === state.column ? -state.sign : 1});
  const heads = columns.map((column) => el(`th.${column.kind ?? "plain"}`, {}, el("button", {onclick: () => sortBy(column)}, column.title)));
  const cell = (run, {kind = "plain", value, cell = value}) => el(`td.${kind}`, {title: kind === "reason" ? run.result.reason : ""}, cell(run));

  function update(changes) {
    const {column, sign, most} = Object.assign(state, changes);
    const wanted = ({name, result}) => `${result.verdict} ${name} ${result.reason}`.toLowerCase().includes(filter.value.toLowerCase());
    const listed = runs.filter(wanted).sort((a, b) => sign * compared(column.value(a), column.value(b)));
    body.replaceChildren(...listed.slice(0, most).map((run) => el("tr", {}, columns.map((column) => cell(run, column)))));
    heads.forEach((head, n) => (head.ariaSort = columns[n] === column ? (sign > 0 ? "ascending" : "descending") : null));
    Object.assign(more, {hidden: listed.length <= most, textContent: `Show more of the ${listed.length}`});
  }

  update({});
  const counts = VERDICTS.map((verdict) => [verdict, runs.filter(({result}) => result.verdict === verdict).length]).filter(([, count]) => count);
  const failed = runs.filter(({result}) => ["failure", "timeout"].includes(result.verdict));
  const unseen = failed.filter(({number}) => !data.replays[number]).length;
  const header = el(`header.card.verdict.${counts[0]?.[0] ?? "interrupted"}`, {},
    el("div.headline", {}, el("h1", {}, `${runs.length}${runs.length < data.total ? ` of ${data.total}` : ""} runs`), counts.map(([verdict, count]) => el(`span.badge.${verdict}`, {}, `${count} ${verdict}`)), filter),
    el("div.shares", {}, counts.map(([verdict, count]) => el(`div.${verdict}`, {style: {flex: count}}))),
    unseen > 0 && el("p.muted", {}, `${unseen} of the ${failed.length} that failed have no replay here. Run one alone with --report to see it.`));
  return {nodes: [header, el("section.card.table", {}, el("table", {}, el("thead", {}, el("tr", {}, heads)), body), more)]};
}
