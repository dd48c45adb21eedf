// One run's view. Its parts share the time, the range of time in view, and the entity that is compared with the ego.

async function runView(data, number) {
  const entry = data.runs[number];
  const replay = data.replays[number];
  if (!replay) return {nodes: [verdictView(entry, data.units, null)]};
  const [content, map] = await Promise.all([unpack(replay.content), unpack(data.maps[replay.map])]);
  const tracks = new Tracks(content.tracks);
  const run = {...content, result: entry.result, tracks, ego: protagonist(content, tracks)};
  run.time = new Shared(tracks.end);
  run.range = new Shared({start: 0, end: 1.015 * tracks.end || 1});
  run.other = new Shared(counterpart(run));
  const [player, plots] = [new Replay(run, new Backdrop(map)), new Plots(run)];
  return {
    nodes: [verdictView(entry, data.units, run), el("div.run", {}, player.node, el("div.charts", {}, timelineView(run), plots.plots.length > 0 && plots.node))],
    onKey: (event) => player.onKey(event),
    show: () => plots.show(),
    remove() {
      player.play(false);
      plots.remove();
    },
  };
}

// Where no entity has a vehicle model, the one that is called the ego, or else the first, stands in.
function protagonist({has_ego}, {entities}) {
  return has_ego ? entities[0] : entities.find(({name}) => /^ego$/i.test(name)) ?? entities[0];
}

// The entity that the ego hit or that the reason names first, or else the nearest to the ego at the end.
function counterpart({tracks, ego, result}) {
  const others = tracks.entities.filter((entity) => entity.count && entity !== ego);
  const hit = result.violations.filter(({name}) => name === "collision").map(({what}) => what);
  const checks = result.reason.slice(result.reason.indexOf("[") + 1 || Infinity).split(/[\s:,()[\]]+/);
  const named = [...hit, ...checks].map((word) => others.find((entity) => entity.name === word)).find(Boolean);
  const away = (entity) => (ego?.count ? Math.hypot(entity.x.at(-1) - ego.x.at(-1), entity.y.at(-1) - ego.y.at(-1)) : 0);
  return named ?? others.sort((a, b) => away(a) - away(b))[0];
}
