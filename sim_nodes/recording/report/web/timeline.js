// The storyboard against time. It shares the plots' range, and a row opens to show its conditions.

function timelineView(run) {
  const collisions = run.collisions.map(({time, entities}) => ({
    start: time, end: time, how: "end", cause: [[[entities.map((n) => run.tracks.entities[n].name).join(" touches "), true]]],
  }));
  const rows = [...(run.story?.rows ?? [])];
  if (collisions.length) {
    rows.push({kind: "event", name: "collisions", does: "", where: "", depth: 0, verdict: "failure", spans: collisions, waiting: [], count: run.result.collisions});
  }
  const bars = [];
  const axis = el("div.lane.axis");
  const cursor = el("div.cursor");
  const views = rows.map((row) => rowView(run, row, bars));
  const share = (time) => (time - run.range.value.start) / (run.range.value.end - run.range.value.start);
  const placeCursor = () => (cursor.style.left = `${100 * share(run.time.value)}%`);
  run.range.watch((range) => {
    for (const {bar, from, to} of bars) Object.assign(bar.style, {left: `${100 * share(from)}%`, width: `${100 * (share(to) - share(from))}%`});
    axis.replaceChildren(...ticksIn(range).map((time) => el("span", {style: {left: `${100 * share(time)}%`}}, `${Number(time.toPrecision(8))} s`)));
    placeCursor();
  });
  run.time.watch(placeCursor);
  scrubs(axis, run);
  return el("section.card.timeline", {}, el("div.row", {}, el("h2.label", {}, rows.length ? "Storyboard" : "Time"), axis), el("div.rows", {}, views), el("div.lane.over", {}, cursor));
}

function ticksIn({start, end}) {
  const step = roundStep((end - start) / 8);
  return Array.from({length: 9}, (_, n) => (Math.ceil(start / step) + n) * step).filter((time) => time <= end);
}

function rowView(run, row, bars) {
  const lane = el("div.lane", {onclick: (event) => event.preventDefault()}, row.spans.map((span) => {
    const bar = el(`div.bar.${span.how || "running"}`, {title: spanText(span)});
    bars.push({bar, from: span.start, to: span.end ?? run.tracks.end});
    return bar;
  }));
  scrubs(lane, run);
  const label = el("span.label", {title: row.does, style: {paddingLeft: `${row.depth * 10}px`}}, row.name || row.does || row.kind);
  const summary = el(`summary.row.${row.kind}.${row.verdict || "plain"}.${row.count ? "ran" : "idle"}`, {}, label, lane);
  const view = el("details", {}, summary);
  view.addEventListener("toggle", () => view.append(rowDetails(run, row)), {once: true});
  return view;
}

function rowDetails(run, row) {
  const span = (span) => [el("button.link", {onclick: () => run.time.set(span.start)}, spanText(span)), conditionList(span.cause)];
  return el("div.details", {},
    el("p.muted", {title: row.where}, [row.does, fileName(row.where)].filter(Boolean).join(" · ")),
    row.spans.map(span),
    row.count > row.spans.length && el("p", {}, `${row.count} times in all; those between the last two are left out.`),
    row.waiting.length > 0 && [el("p", {}, "Waiting at the end:"), conditionList(row.waiting)],
    !row.count && !row.waiting.length && el("p", {}, "It never started."));
}

function spanText({start, end, how}) {
  if (how === "skip") return `skipped at ${seconds(start)}`;
  if (end === null) return `from ${seconds(start)} to the end`;
  return (end > start ? `${seconds(start)} to ${seconds(end)}` : `at ${seconds(start)}`) + (how === "stop" ? ", stopped" : "");
}

function scrubs(lane, run) {
  onDrag(lane, (event) => {
    const [{left, width}, {start, end}] = [lane.getBoundingClientRect(), run.range.value];
    run.time.set(clamp(start + ((event.x - left) / width) * (end - start), 0, run.tracks.end));
  });
}
