// The top of a run's view: the verdict, the conditions behind it, and those that had not come true.

const RULES = {equalTo: "=", notEqualTo: "≠", greaterThan: ">", greaterOrEqual: "≥", lessThan: "<", lessOrEqual: "≤"};
const MOST_WAITING = 3;

// 'name' [what = measured (rule value), ...] as the reason has it, with its parts set apart and its numbers shortened.
function conditionLine([text, held]) {
  const [, name, check] = text.match(/^(?:'(.*?)' )?\[(.*)\]$/s) ?? [, , text];
  const parts = check.split(new RegExp(` = (.*?) \\((${Object.keys(RULES).join("|")}) (.*?)\\)`, "s"));
  const words = parts.map((part, n) => {
    if (n % 4 === 1) return [" is ", el("b", {}, shortened(part, parts[n + 2]))];
    if (n % 4 === 2) return !(held && parts[n - 1] === parts[n + 1] && part === "equalTo") && el("span.muted", {}, ` (${held ? "" : "needs "}${RULES[part]} ${parts[n + 1]})`);
    return n % 4 === 0 && part;
  });
  return el(`li.${held ? "held" : "open"}`, {title: text}, name && el("i", {}, name), words);
}

// Four digits, or as many more as it takes to tell it from its limit.
function shortened(measured, limit) {
  if (measured === "nan") return "not measurable";
  if (!/^-?\d+\.\d+(e[-+]\d+)?$/.test(measured)) return measured;
  const short = Number(Number(measured).toPrecision(4));
  return short === Number(limit) ? measured : String(short);
}

function conditionList(groups) {
  return el("ul.conditions", {}, groups.map((group, n) => [n > 0 && el("li.or", {}, "or"), group.map(conditionLine)]));
}

const rowTitle = (row) => (row.name ? `${row.kind} “${row.name}”` : `the ${row.kind} at ${fileName(row.where)}`);
const fileName = (path) => path.split("/").at(-1);

function causeOf(result, story) {
  const row = story?.rows.find((row) => row.decisive && row.kind === "event");
  if (row) {
    const heading = el("h2", {}, `Ended by ${rowTitle(row)} `, row.name && el("span.muted", {title: row.where}, fileName(row.where)));
    return [heading, conditionList(row.spans.at(-1).cause)];
  }
  if (!story?.stop.decisive) return [el("h2", {}, "Reason"), el("p.reason", {}, result.reason)];
  const fired = story.stop.conditions.filter((group) => group.every(([, held]) => held));
  return [el("h2", {}, "Ended by the storyboard's stop trigger"), conditionList(fired)];
}

// What stood between the run and success: its events first, and acts that never began.
function stillWaiting(story) {
  const rank = (row) => (row.verdict === "success" ? 0 : row.kind === "act" ? 1 : 2);
  const rows = story.rows.filter((row) => row.waiting.length && !row.count && row.verdict !== "failure");
  const listed = rows.sort((a, b) => rank(a) - rank(b)).map((row) => ({
    title: `${row.verdict ? "Success" : "The story"} still waited for ${rowTitle(row)}`, conditions: row.waiting,
  }));
  if (!listed.length && !story.stop.decisive && story.stop.conditions.length) {
    listed.push({title: "The stop trigger still waited", conditions: story.stop.conditions});
  }
  return listed.slice(0, MOST_WAITING).map(({title, conditions}) => [el("h2", {}, title), conditionList(conditions)]);
}

// Where the run has a replay, each violation's time leads to it.
function violationList(violations, time) {
  const when = (violation) => (time ? el("button.link", {onclick: () => time.set(violation.time)}, seconds(violation.time)) : seconds(violation.time));
  const line = (violation) => el("li.held", {}, el("i", {}, violation.name), when(violation), ` ${violation.message}`);
  return [el("h2", {}, "Criteria broken"), el("ul.conditions.violations", {}, violations.map(line))];
}

const amount = (value, unit) => (value === null ? "" : `${Number.isInteger(value) ? value : value.toFixed(2)} ${unit}`.trim());

function measureList(result, units) {
  const entry = (name, text) => el("span", {}, `${name} `, el("b", {}, text));
  const measures = Object.entries(units).filter(([name]) => result[name] !== null).map(([name, unit]) => entry(name, amount(result[name], unit)));
  const margins = Object.entries(result.margins).filter(([, margin]) => margin !== null).map(([name, margin]) => entry(`margin of ${name}`, amount(margin, "")));
  return el("details.measures", {}, el("summary", {}, "Measures and margins"), el("div", {}, measures, margins));
}

function verdictView({name, result}, units, run) {
  const ego = result.driver === "none" ? {} : {driver: result.driver, driven: `${result.ego_distance.toFixed(0)} m`};
  const gaps = {"least distance": amount(result.least_distance, "m"), "least TTC": amount(result.least_time_to_collision, "s")};
  const facts = Object.entries({...ego, collisions: result.collisions, ...gaps, ...run?.facts}).filter(([, value]) => value !== "");
  const fact = ([key, value]) => el("span", {title: value}, `${key} `, el("b", {}, key === "map" ? value.split("/").slice(-2).join("/") : value));
  const {violations} = result;
  const failedOnCriteria = violations.length > 0 && result.reason.startsWith(`${violations[0].name} at `);
  const waiting = run?.story && result.verdict !== "success" && !failedOnCriteria ? stillWaiting(run.story) : [];
  return el(`header.card.verdict.${result.verdict}`, {},
    el("div.headline", {}, badge(result.verdict), el("h1", {title: result.scenario}, name), el("span.at", {}, `at ${seconds(result.sim_time)}`),
      Object.entries(result.modifiers).map(([key, value]) => el("span.chip", {}, `${key} = ${value}`)),
      el("div.facts", {}, facts.map(fact))),
    el("div.why", {},
      !failedOnCriteria && el("div.cause", {title: result.reason}, causeOf(result, run?.story)),
      violations.length > 0 && el("div.broken", {}, violationList(violations, run?.time)),
      waiting.length > 0 && el("div.waiting", {}, waiting)),
    measureList(result, units));
}
