// Bokeh plots on one time range. Legends and the cursor are HTML: Bokeh would read $$ in a name as TeX, and
// would draw every line again to move a cursor.

const AXIS_WIDTH = 52; // This many pixels must equal --axis in page.css.
const AXIS_COLOURS = {x: COLOURS.red, y: COLOURS.green, z: COLOURS.ego};
const BOOK_COLOURS = {
  supplied: COLOURS.green,
  brake: COLOURS.red,
  dissipated: COLOURS.other,
  dH: COLOURS.ego,
  external: COLOURS.violet,
  override: "#0891b2",
  limiter: "#a16207",
  terrain: "#4d7c0f",
  numerical: COLOURS.grey,
};

// Returns the plots for which the run has data. `leastSpan` is the least range of a plot's vertical axis, and `other`
// names the column that it also shows of the entity that is compared with the ego. A plot that `needsAnother` has no
// value while the ego is alone.
function plotSpecs({curves, ego}) {
  const line = (label, key, colour = COLOURS.ego) => curves[key] && {label, colour, ...curves[key]};
  const dashed = (label, key) => curves[key] && {label, colour: COLOURS.grey, dashed: true, ...curves[key]};
  const withCommand = (key) => [line("achieved", key), dashed("commanded", `${key}_command`)];
  const axes = (prefix) => Object.entries(AXIS_COLOURS).map(([axis, colour]) => line(axis, prefix + axis, colour));

  // An ego without a vehicle model has no curves, so its track is used.
  function egoLine(key, column) {
    if (!ego) return null;
    const curve = curves[key] ?? {time: ego.time, value: ego[column]};
    return {label: ego.name, colour: COLOURS.ego, ...curve};
  }

  const speeds = [egoLine("speed", "speed"), dashed("commanded", "speed_command")];
  const times = [line("boxes", "time_to_collision"), dashed("closing", "closing_time_to_collision")];
  const residual = `residual ≤ ${peakOf(curves.residual).toPrecision(1)} J`;
  const specs = [
    {title: "Speed", unit: "m/s", leastSpan: 1, other: "speed", lines: speeds},
    {title: "Gap", unit: "m", leastSpan: 1, lines: [line("nearest", "gap")], needsAnother: true},
    {title: "Time to collision", unit: "s", leastSpan: 1, lines: times, needsAnother: true},
    {title: "Lane offset", unit: "m", leastSpan: 0.2, lines: [line("to the left", "lane_offset")]},
    {title: "Acceleration", unit: "m/s²", leastSpan: 0.2, lines: withCommand("acceleration")},
    {title: "Steering", unit: "rad", leastSpan: 0.02, lines: withCommand("steering")},
    {title: "Height", unit: "m", leastSpan: 0.5, other: "z", lines: [egoLine("height", "z")]},
    {title: "Accelerometer", unit: "m/s²", leastSpan: 0.2, lines: axes("a")},
    {title: "Gyroscope", unit: "rad/s", leastSpan: 0.02, lines: axes("g")},
    {title: "Energy books", unit: "kJ", leastSpan: 0.1, lines: bookLines(curves), note: residual},
  ];
  for (const spec of specs) spec.lines = spec.lines.filter(Boolean);
  return specs.filter((spec) => spec.lines.length);
}

// Returns the change of energy, and each other entry that reaches a thousandth of the largest, in kJ.
function bookLines(curves) {
  const keys = Object.keys(BOOK_COLOURS).filter((key) => curves[key]);
  const largest = Math.max(...keys.map((key) => peakOf(curves[key])));
  const shown = keys.filter((key) => key === "dH" || peakOf(curves[key]) > largest / 1000);
  return shown.map((key) => ({
    label: key,
    colour: BOOK_COLOURS[key],
    time: curves[key].time,
    value: curves[key].value.map((joules) => joules / 1000),
  }));
}

function peakOf(curve) {
  return curve ? curve.value.reduce((most, value) => Math.max(most, Math.abs(value)), 0) : 0;
}

class Plots {
  constructor(run) {
    this.plots = plotSpecs(run).map((spec) => new Plot(run, spec));
    const nodes = this.plots.map((plot) => plot.node);
    const byMouse = "Click to go to a time, drag to zoom, double-click to see it all.";
    const hint = el("p.hint", {}, `${byMouse} Keys: + and − zoom, comma and full stop pan, 0 shows all.`);
    this.node = el("section.card.plots", {}, nodes, hint);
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
    this.leastSpan = spec.leastSpan;
    this.figure = Bokeh.Plotting.figure({
      x_range: sharedTimeRange(run),
      y_range: new Bokeh.Range1d(),
      tools: [],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      min_border_left: AXIS_WIDTH,
      min_border_right: 0,
      min_border_top: 6,
      min_border_bottom: 6,
      outline_line_color: null,
    });
    this.styleAxes();
    this.lines = spec.lines.map((line) => this.addLine(line));
    if (spec.other) this.addOther(spec.other);
    this.cursor = el("div.cursor");
    this.area = el("div.area");
    const legend = el("div.legend", {},
      el("h2", {}, spec.title, el("span.muted", {}, ` ${spec.unit}`)),
      this.lines.map((line) => line.key),
      spec.note && el("span.muted", {}, spec.note));
    const over = el("div.over", {}, this.cursor);
    this.node = el("div.plot", {}, legend, el("div.frame", {}, this.area, over));
    this.needsAnother = spec.needsAnother;
    listenToPlot(over, run);
    run.range.watch(() => this.fit());
    run.other.watch(() => this.fit());
    run.time.watch(() => this.showReadings());
  }

  // The time axis is hidden, since the storyboard above has one for all plots.
  styleAxes() {
    const [timeAxis] = this.figure.below;
    const [valueAxis] = this.figure.left;
    const ticker = new Bokeh.FixedTicker();
    timeAxis.visible = false;
    this.figure.center.find((grid) => grid.dimension === 0).ticker = ticker;
    this.run.range.watch((range) => {
      ticker.ticks = ticksIn(range);
    });
    valueAxis.ticker.desired_num_ticks = 3;
    valueAxis.setv({
      axis_line_color: null,
      major_tick_line_color: null,
      minor_tick_line_color: null,
      major_tick_out: 0,
      major_label_text_color: COLOURS.grey,
      major_label_text_font_size: "10px",
    });
  }

  async show() {
    this.view = await Bokeh.Plotting.show(this.figure, this.area);
  }

  addLine({label, colour, dashed, time, value}) {
    const source = new Bokeh.ColumnDataSource({data: {time, value}});
    const look = {line_color: colour, line_width: 1.5, line_dash: dashed ? [4, 3] : []};
    this.figure.line({field: "time"}, {field: "value"}, {source, ...look});
    const sample = el("i", {style: {borderTop: `2px ${dashed ? "dashed" : "solid"} ${colour}`}});
    const name = el("span", {}, label);
    const reading = el("output");
    return {source, name, reading, entity: this.run.ego, key: el("span.key", {}, sample, name, reading)};
  }

  addOther(column) {
    const line = this.addLine({colour: COLOURS.other, time: [], value: []});
    this.lines.push(line);
    this.run.other.watch((entity) => {
      line.entity = entity;
      line.key.hidden = !entity;
      line.name.textContent = entity?.name;
      line.source.data = {time: entity?.time ?? [], value: entity?.[column] ?? []};
    });
  }

  // Fits the vertical axis to what is in view, but never so closely that round-off looks like a signal.
  fit() {
    const {start, end} = this.run.range.value;
    let low = Infinity;
    let high = -Infinity;
    for (const {source} of this.lines) {
      const {time, value} = source.data;
      for (const y of value.slice(Math.max(lastUpTo(time, start), 0), lastUpTo(time, end) + 2)) {
        low = Math.min(low, y);
        high = Math.max(high, y);
      }
    }
    if (low <= high) {
      const middle = (low + high) / 2;
      const half = 0.55 * Math.max(high - low, this.leastSpan);
      this.figure.y_range.setv({start: middle - half, end: middle + half});
    } else {
      this.figure.y_range.setv({start: -1, end: 1});
    }
    this.showReadings();
  }

  showReadings() {
    const now = this.run.time.value;
    const decimals = this.leastSpan < 0.1 ? 3 : 2;
    this.cursor.style.left = percent(shareOf(this.run.range.value, now));
    const {tracks, ego} = this.run;
    const isPresent = (entity) => entity && tracks.pose(entity, now);
    const isMeasured = !this.needsAnother || tracks.entities.some((entity) => entity !== ego && isPresent(entity));
    for (const {source, reading, entity} of this.lines) {
      const {time, value} = source.data;
      const latest = isMeasured && isPresent(entity) ? value[lastUpTo(time, now)] : undefined;
      const text = latest?.toFixed(decimals) ?? "";
      reading.value = text.replace(/^-(?=[0.]+$)/, ""); // A rounded zero has no sign.
    }
  }
}

// Returns a range for Bokeh that follows the run's.
function sharedTimeRange(run) {
  const range = new Bokeh.Range1d({...run.range.value});
  run.range.watch((value) => range.setv(value));
  return range;
}

// A click goes to a time, a drag zooms, and a double click shows the whole run at the time that it had before.
function listenToPlot(node, {time, range, tracks}) {
  const band = el("div.band", {hidden: true});
  let press = null;
  let timeBefore = 0;
  const span = (event) => [press, event].map((each) => range.timeAt(node, each)).sort((a, b) => a - b);
  node.append(band);
  onDrag(node, (event) => {
    if (event.type === "pointerdown") press = event;
    const [left, right] = span(event).map((each) => shareOf(range.value, each));
    band.hidden = Math.abs(event.x - press.x) < LEAST_DRAG;
    Object.assign(band.style, {left: percent(left), width: percent(right - left)});
  });
  node.onpointercancel = () => {
    band.hidden = true;
  };
  node.onclick = (event) => {
    if (!band.hidden) {
      const [start, end] = span(event);
      band.hidden = true;
      range.show(start, end - start);
    } else if (event.detail === 1) {
      timeBefore = time.value;
      time.set(Math.min(range.timeAt(node, event), tracks.end));
    }
  };
  node.ondblclick = () => {
    range.showAll();
    time.set(timeBefore);
  };
}
