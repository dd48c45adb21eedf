// Bokeh plots on one time range. Legends and the cursor are HTML: Bokeh would read $$ in a name as TeX, and
// would draw every line again to move a cursor.

const AXIS_WIDTH = 52; // px, as --axis in page.css
const XYZ = [COLOURS.red, COLOURS.green, COLOURS.ego];
const BOOKS = {
  supplied: COLOURS.green, brake: COLOURS.red, dissipated: COLOURS.other, dH: COLOURS.ego, external: COLOURS.violet,
  override: "#0891b2", limiter: "#a16207", terrain: "#4d7c0f", numerical: COLOURS.grey,
};

function plotSpecs({curves, ego}) {
  const line = (label, key, colour, more) => curves[key] && {label, colour, ...curves[key], ...more};
  const own = (key, column) => ego && {label: ego.name, colour: COLOURS.ego, ...(curves[key] ?? {time: ego.time, value: ego[column]})};
  const commanded = (key) => line("commanded", `${key}_command`, COLOURS.grey, {dashed: true});
  const achieved = (key) => [line("achieved", key, COLOURS.ego), commanded(key)];
  const axes = (prefix) => [..."xyz"].map((axis, n) => line(axis, prefix + axis, XYZ[n]));
  const peak = (key) => curves[key]?.value.reduce((most, value) => Math.max(most, Math.abs(value)), 0) ?? 0;
  const largest = Math.max(...Object.keys(BOOKS).map(peak));
  const books = Object.keys(BOOKS).filter((key) => key === "dH" || peak(key) > largest / 1000).map((key) => line(key, key, BOOKS[key]));
  const inKilojoules = (line) => line && {...line, value: line.value.map((value) => value / 1000)};
  return [
    {title: "Speed", unit: "m/s", least: 1, other: "speed", lines: [own("speed", "speed"), commanded("speed")]},
    {title: "Gap", unit: "m", least: 1, lines: [line("nearest", "gap", COLOURS.ego)]},
    {title: "Time to collision", unit: "s", least: 1, lines: [line("boxes", "time_to_collision", COLOURS.ego), line("closing", "closing_time_to_collision", COLOURS.grey, {dashed: true})]},
    {title: "Lane offset", unit: "m", least: 0.2, lines: [line("to the left", "lane_offset", COLOURS.ego)]},
    {title: "Acceleration", unit: "m/s²", least: 0.2, lines: achieved("acceleration")},
    {title: "Steering", unit: "rad", least: 0.02, lines: achieved("steering")},
    {title: "Height", unit: "m", least: 0.5, other: "z", lines: [own("height", "z")]},
    {title: "Accelerometer", unit: "m/s²", least: 0.2, lines: axes("a")},
    {title: "Gyroscope", unit: "rad/s", least: 0.02, lines: axes("g")},
    {title: "Energy books", unit: "kJ", least: 0.1, lines: books.map(inKilojoules), note: `residual ≤ ${peak("residual").toPrecision(1)} J`},
  ].map((spec) => ({...spec, lines: spec.lines.filter(Boolean)})).filter((spec) => spec.lines.length);
}

class Plots {
  constructor(run) {
    const whole = run.range.value;
    this.plots = plotSpecs(run).map((spec) => new Plot(run, spec));
    const hint = el("p.hint", {}, "Click to go to a time, drag to zoom, double-click to see it all.");
    this.node = el("section.card.plots", {ondblclick: () => run.range.set(whole)}, this.plots.map((plot) => plot.node), hint);
  }

  async show() {
    for (const plot of this.plots) await plot.show();
  }

  remove() {
    for (const plot of this.plots) plot.view?.remove();
  }
}

class Plot {
  constructor(run, spec) {
    this.run = run;
    const range = new Bokeh.Range1d({...run.range.value, min_interval: 0.01});
    range.change.connect(() => {
      const {start, end} = range;
      if (start !== run.range.value.start || end !== run.range.value.end) run.range.set({start, end});
    });
    run.range.watch((value) => range.setv(value));
    this.figure = Bokeh.Plotting.figure({
      x_range: range, y_range: new Bokeh.Range1d(), tools: [new Bokeh.BoxZoomTool({dimensions: "width"})], toolbar_location: null,
      sizing_mode: "stretch_both", min_border_left: AXIS_WIDTH, min_border_right: 0, min_border_top: 6, min_border_bottom: 6, outline_line_color: null,
    });
    this.style();
    this.figure.on_event("tap", ({x}) => run.time.set(clamp(x, 0, run.tracks.end)));
    this.lines = spec.lines.map((line) => this.add(line));
    this.least = spec.least;
    if (spec.other) this.addOther(spec.other);
    this.cursor = el("div.cursor");
    this.area = el("div.area");
    const legend = el("div.legend", {}, el("h2", {}, spec.title, el("span.muted", {}, ` ${spec.unit}`)), this.lines.map((line) => line.key), spec.note && el("span.muted", {}, spec.note));
    this.node = el("div.plot", {}, legend, el("div.frame", {}, this.area, el("div.over", {}, this.cursor)));
    run.range.watch(() => this.fit());
    run.other.watch(() => this.fit());
    run.time.watch(() => this.read());
  }

  // The time axis is the storyboard's, above.
  style() {
    const [[time], [value]] = [this.figure.below, this.figure.left];
    const ticker = new Bokeh.FixedTicker();
    time.visible = false;
    this.figure.center.find((grid) => grid.dimension === 0).ticker = ticker;
    this.run.range.watch((range) => (ticker.ticks = ticksIn(range)));
    value.ticker.desired_num_ticks = 3;
    value.setv({axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null, major_tick_out: 0});
    value.setv({major_label_text_color: COLOURS.grey, major_label_text_font_size: "10px"});
  }

  async show() {
    this.view = await Bokeh.Plotting.show(this.figure, this.area);
  }

  add({label, colour, dashed, time, value}) {
    const source = new Bokeh.ColumnDataSource({data: {time, value}});
    this.figure.line({field: "time"}, {field: "value"}, {source, line_color: colour, line_width: 1.5, line_dash: dashed ? [4, 3] : []});
    const [name, reading] = [el("span", {}, label), el("output")];
    return {source, name, reading, key: el("span.key", {}, el("i", {style: {borderTop: `2px ${dashed ? "dashed" : "solid"} ${colour}`}}), name, reading)};
  }

  addOther(column) {
    const line = this.add({colour: COLOURS.other, time: [], value: []});
    this.lines.push(line);
    this.run.other.watch((entity) => {
      line.key.hidden = !entity;
      line.name.textContent = entity?.name;
      line.source.data = {time: entity?.time ?? [], value: entity?.[column] ?? []};
    });
  }

  // Fit what is in view, but never so closely that round-off looks like a signal.
  fit() {
    const {start, end} = this.run.range.value;
    let [low, high] = [Infinity, -Infinity];
    for (const {source: {data: {time, value}}} of this.lines) {
      for (const y of value.slice(Math.max(lastUpTo(time, start), 0), lastUpTo(time, end) + 2)) [low, high] = [Math.min(low, y), Math.max(high, y)];
    }
    const [middle, half] = low <= high ? [(low + high) / 2, 0.55 * Math.max(high - low, this.least)] : [0, 1];
    this.figure.y_range.setv({start: middle - half, end: middle + half});
    this.read();
  }

  read() {
    const [now, {start, end}] = [this.run.time.value, this.run.range.value];
    this.cursor.style.left = `${(100 * (now - start)) / (end - start)}%`;
    for (const {source: {data: {time, value}}, reading} of this.lines) {
      reading.value = value[lastUpTo(time, now)]?.toFixed(this.least < 0.1 ? 3 : 2).replace(/^-(?=[0.]+$)/, "") ?? "";
    }
  }
}
