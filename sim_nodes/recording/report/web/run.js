// One run's view. Its parts share the time, the range of time in view, and the entity that is compared with the ego.

async function runView(data, number) {
  const entry = data.runs[number];
  const replay = data.replays[number];
  if (!replay) {
    return {nodes: [verdictView(entry, data.units, null), el("p.card.no-replay", {}, whyNoReplay(entry.result))]};
  }
  const [content, map] = await Promise.all([unpack(replay.content), unpack(data.maps[replay.map])]);
  const tracks = new Tracks(content.tracks);
  const run = {...content, result: entry.result, tracks, ego: egoOf(content, tracks)};
  run.time = new Observable(tracks.end);
  run.range = new TimeRange(run.time, tracks.end);
  run.other = new Observable(entityToCompare(run));
  const player = new Replay(run, new Basemap(map));
  const plots = new Plots(run);
  const charts = el("div.charts", {}, timelineView(run), plots.plots.length > 0 && plots.node);
  return {
    nodes: [verdictView(entry, data.units, run), el("div.run", {}, player.node, charts)],
    onKey(event) {
      if (event.altKey || event.ctrlKey || event.metaKey || document.activeElement.matches("select")) return;
      player.onKey(event);
      run.range.onKey(event);
    },
    show: () => plots.show(),
    remove() {
      player.play(false);
      plots.remove();
    },
  };
}

function whyNoReplay({verdict, reason, steps}) {
  const alone = "Run it alone with --report to see it.";
  if (verdict === "success") return `There is no replay, as a sweep keeps only those of runs that fail. ${alone}`;
  if (verdict === "interrupted") return "There is no replay, as the run was stopped or never begun.";
  if (!steps) return "There is no replay, as the run ended before its first tick.";
  if (reason.endsWith("of wall time")) return "There is no replay, as the run ran out of wall time.";
  return `There is no replay, as the report was full, or the run did not fail the same way again. ${alone}`;
}

// Where no entity has a vehicle model, the one that is called the ego, or else the first, stands in.
function egoOf(content, {entities}) {
  if (content.ego !== null) return entities[content.ego];
  return entities.find(({name}) => /^ego$/i.test(name)) ?? entities[0];
}

// Returns the entity that the ego hit or that the reason names first, or else the nearest to the ego at the end.
function entityToCompare({tracks, ego, result}) {
  const others = tracks.entities.filter((entity) => entity.count && entity !== ego);
  const hit = result.violations.filter(({name}) => name === "collision").map(({what}) => what);
  const bracket = result.reason.indexOf("["); // A reason lists its conditions in brackets.
  const conditions = bracket < 0 ? "" : result.reason.slice(bracket + 1);
  for (const word of [...hit, ...conditions.split(/[\s:,()[\]]+/)]) {
    const named = others.find((entity) => entity.name === word);
    if (named) return named;
  }
  if (!ego?.count) return others[0];
  const distance = (entity) => Math.hypot(entity.x.at(-1) - ego.x.at(-1), entity.y.at(-1) - ego.y.at(-1));
  return others.sort((a, b) => distance(a) - distance(b))[0];
}
