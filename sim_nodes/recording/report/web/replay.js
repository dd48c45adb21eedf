// The run seen from above, with its controls.

const CLOSE_UP = 14; // pixels a metre
const TRAIL = 4; // s
const LEAD_UP = 5; // s
const MOST_LABELS = 12;
const KIND_COLOURS = {vehicle: "#e8ecf2", pedestrian: "#f0abfc", object: "#b08968"};

class Replay {
  constructor(run, backdrop) {
    Object.assign(this, {run, backdrop, scale: CLOSE_UP, playing: false});
    const {left, right, bottom, top} = backdrop.box;
    const lead = run.ego?.count ? run.ego : run.other.value;
    this.centre = lead?.count ? {x: lead.x.at(-1), y: lead.y.at(-1)} : {x: (left + right) / 2, y: (bottom + top) / 2};
    this.canvas = el("canvas", {ariaLabel: "The run from above"});
    this.readout = el("output.readout");
    this.pointed = el("output.pointed");
    const tools = el("div.tools", {}, this.followMenu(lead),
      el("button", {onclick: () => this.zoom(1.5), ariaLabel: "Zoom in"}, "+"),
      el("button", {onclick: () => this.zoom(1 / 1.5), ariaLabel: "Zoom out"}, "−"),
      el("button", {onclick: () => this.showAll()}, "Whole map"));
    this.node = el("section.card.replay", {}, el("div.stage", {}, this.canvas, tools, this.readout, this.pointed), this.controls());
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    run.time.watch(() => this.draw());
    run.other.watch(() => this.draw());
  }

  followMenu(lead) {
    const options = this.run.tracks.entities.filter((e) => e.count).map((e) => el("option", {value: e.number}, e.name));
    this.menu = el("select", {ariaLabel: "Follow"}, el("option", {value: ""}, "nothing"), options);
    this.menu.onchange = () => this.follow(this.run.tracks.entities[this.menu.value]);
    this.menu.value = lead?.number ?? "";
    this.followed = lead;
    return el("label", {}, "Follow ", this.menu);
  }

  controls() {
    const {time, tracks} = this.run;
    this.button = el("button.play", {onclick: () => this.play(!this.playing)}, "Play");
    this.rate = el("select", {ariaLabel: "Playback speed"}, [0.25, 1, 4, 16, 64].map((r) => el("option", {value: r, selected: r === 1}, `${r}×`)));
    const scrub = el("input", {type: "range", min: 0, max: tracks.end, step: "any", ariaLabel: "Time", oninput: () => time.set(scrub.valueAsNumber)});
    const clock = el("output.clock");
    time.watch((now) => {
      scrub.value = now;
      clock.value = seconds(now);
    });
    const leadUp = () => {
      time.set(Math.max(tracks.end - LEAD_UP, 0));
      this.play(true);
    };
    return el("div.controls", {}, this.button, el("button", {onclick: leadUp}, `Last ${LEAD_UP} s`), scrub, clock, this.rate);
  }

  listen() {
    let pressed, last;
    onDrag(this.canvas, (event) => {
      if (event.type === "pointerdown") pressed = last = event;
      if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) < 4) return;
      this.centre = {x: this.centre.x - (event.x - last.x) / this.scale, y: this.centre.y + (event.y - last.y) / this.scale};
      [pressed, last] = [null, event];
      this.follow(undefined);
    });
    this.canvas.onclick = (event) => pressed && this.pick(this.placeOf(event));
    this.canvas.onmouseleave = () => (this.pointed.value = "");
    this.canvas.onmousemove = (event) => {
      const {x, y} = this.placeOf(event);
      const lanes = this.backdrop.lanesAt(this.canvas.getContext("2d"), x, y);
      this.pointed.value = `x ${x.toFixed(1)}, y ${y.toFixed(1)}${lanes.length ? `, lane ${lanes.join(", ")}` : ""}`;
    };
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 400), this.placeOf(event));
    }, {passive: false});
  }

  onKey(event) {
    const {time, tracks} = this.run;
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (event.altKey || event.target.matches("select")) return;
    if (step) time.set(clamp(time.value + step * (event.shiftKey ? 1 : 0.05), 0, tracks.end));
    else if (event.key === " " && !event.target.matches("button, summary")) this.play(!this.playing);
    else return;
    event.preventDefault();
  }

  play(playing) {
    const {time, tracks} = this.run;
    cancelAnimationFrame(this.request);
    this.playing = playing;
    this.button.textContent = playing ? "Pause" : "Play";
    if (!playing) return;
    if (time.value >= tracks.end) time.set(0);
    let before = performance.now();
    const advance = () => {
      const now = performance.now();
      time.set(Math.min(time.value + (this.rate.value * (now - before)) / 1000, tracks.end));
      before = now;
      if (time.value < tracks.end) this.request = requestAnimationFrame(advance);
      else this.play(false);
    };
    this.request = requestAnimationFrame(advance);
  }

  follow(entity) {
    this.followed = entity;
    this.menu.value = entity?.number ?? "";
    if (entity && entity !== this.run.ego) this.run.other.set(entity);
    this.draw();
  }

  pick(place) {
    const away = ({pose}) => Math.hypot(pose.x - place.x, pose.y - place.y);
    const [nearest] = this.present().sort((a, b) => away(a) - away(b));
    if (nearest && away(nearest) < Math.max(nearest.entity.size[0], 12 / this.scale)) this.follow(nearest.entity);
  }

  zoom(factor, about = this.centre) {
    const scale = clamp(this.scale * factor, 0.005, 200);
    const keep = (axis) => about[axis] + ((this.centre[axis] - about[axis]) * this.scale) / scale;
    this.centre = {x: keep("x"), y: keep("y")};
    this.scale = scale;
    this.draw();
  }

  showAll() {
    const {left, right, bottom, top} = this.backdrop.box;
    this.centre = {x: (left + right) / 2, y: (bottom + top) / 2};
    this.scale = 0.9 * Math.min(this.canvas.clientWidth / (right - left), this.canvas.clientHeight / (top - bottom));
    this.follow(undefined);
  }

  placeOf({offsetX, offsetY}) {
    const {centre, scale, canvas} = this;
    return {x: centre.x + (offsetX - canvas.clientWidth / 2) / scale, y: centre.y - (offsetY - canvas.clientHeight / 2) / scale};
  }

  present() {
    const {tracks, time} = this.run;
    return tracks.entities.map((entity) => ({entity, pose: tracks.pose(entity, time.value)})).filter(({pose}) => pose);
  }

  draw() {
    const {canvas, scale, backdrop, run} = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const pose = this.followed && run.tracks.pose(this.followed, run.time.value);
    if (pose) this.centre = {x: pose.x, y: pose.y};
    this.readout.value = pose ? `${this.followed.name}: x ${pose.x.toFixed(2)}, y ${pose.y.toFixed(2)}, ${pose.speed.toFixed(2)} m/s` : "";
    Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
    const pen = canvas.getContext("2d");
    const {x, y} = this.centre;
    const seen = {left: x - width / 2 / scale, right: x + width / 2 / scale, bottom: y - height / 2 / scale, top: y + height / 2 / scale};
    const near = ({pose: p, entity: {size: [reach]}}) => p.x > seen.left - reach && p.x < seen.right + reach && p.y > seen.bottom - reach && p.y < seen.top + reach;
    const shown = this.present().filter(near).sort((a, b) => a.pose.z - b.pose.z);

    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.save();
    pen.transform(scale, 0, 0, -scale, (backdrop.origin.x - seen.left) * scale, (seen.top - backdrop.origin.y) * scale);
    pen.lineJoin = "round";
    backdrop.draw(pen, seen, 1 / scale, (signal) => run.tracks.aspect(signal, run.time.value));
    for (const {entity} of shown) this.drawTrail(pen, entity);
    for (const {entity, pose} of shown) this.drawBody(pen, entity, pose);
    pen.restore();
    const labelled = shown.filter(({entity}) => shown.length <= MOST_LABELS || entity === run.ego || entity === run.other.value);
    drawLabels(pen, labelled.map(({entity, pose}) => {
      const middle = middleOf(entity, pose);
      const rise = (entity.size[0] * Math.abs(Math.sin(pose.heading)) + entity.size[1] * Math.abs(Math.cos(pose.heading))) / 2;
      return {text: entity.name, x: (middle.x - seen.left) * scale, y: (seen.top - middle.y) * scale, rise: rise * scale, northward: Math.sin(pose.heading) > 0.5};
    }));
    drawScale(pen, scale, width, height);
    pen.resetTransform();
  }

  colourOf(entity) {
    return entity === this.run.ego ? "#3b82f6" : entity === this.run.other.value ? COLOURS.other : KIND_COLOURS[entity.kind];
  }

  drawTrail(pen, entity) {
    const {tracks, time} = this.run;
    const {origin} = this.backdrop;
    const [first, last] = [Math.max(lastUpTo(entity.time, time.value - TRAIL), 0), lastUpTo(entity.time, time.value)];
    pen.beginPath();
    for (let n = first; n <= last; n++) {
      pen[n > first && tracks.drivesOn(entity, n - 1) ? "lineTo" : "moveTo"](entity.x[n] - origin.x, entity.y[n] - origin.y);
    }
    pen.strokeStyle = `${this.colourOf(entity)}a0`;
    pen.lineWidth = Math.max(0.3, 1 / this.scale);
    pen.stroke();
  }

  drawBody(pen, entity, pose) {
    const {collisions, time} = this.run;
    const [length, width] = entity.size.map((side) => Math.max(side, 4 / this.scale));
    const hit = collisions.some((c) => c.entities.includes(entity.number) && time.value >= c.time - 1e-9 && time.value < c.time + 1);
    const middle = middleOf(entity, pose);
    pen.save();
    pen.translate(middle.x - this.backdrop.origin.x, middle.y - this.backdrop.origin.y);
    pen.rotate(pose.heading);
    pen.beginPath();
    pen.rect(-length / 2, -width / 2, length, width);
    pen.fillStyle = this.colourOf(entity);
    pen.strokeStyle = hit ? "#ff2d2d" : "#111827";
    pen.lineWidth = (hit ? 3 : 1) / this.scale;
    pen.fill();
    pen.stroke();
    pen.fillStyle = "#11182799";
    if (entity.kind !== "object") pen.fillRect(0.12 * length, -0.38 * width, 0.17 * length, 0.76 * width);
    pen.restore();
  }
}

function middleOf({centre: [ahead, left]}, {x, y, heading}) {
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  return {x: x + ahead * cos - left * sin, y: y + ahead * sin + left * cos};
}

// A label goes above or below its entity: behind it, unless something else is there.
function drawLabels(pen, labels) {
  Object.assign(pen, {font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle"});
  const taken = labels.map(({x, y, rise}) => ({x, y, width: 16, height: 2 * rise}));
  for (const {text, x, y, rise, northward} of labels) {
    const width = Math.min(pen.measureText(text).width, 200) + 10;
    const free = (at) => taken.every((box) => 2 * Math.abs(box.x - x) > box.width + width || 2 * Math.abs(box.y - at) > box.height + 18);
    const places = (northward ? [1, -1] : [-1, 1]).map((side) => y + side * (rise + 13));
    const at = places.find(free) ?? places[0];
    taken.push({x, y: at, width, height: 18});
    pen.beginPath();
    pen.roundRect(x - width / 2, at - 9, width, 18, 4);
    pen.fillStyle = "#ffffffe6";
    pen.fill();
    pen.fillStyle = "#111827";
    pen.fillText(text, x, at, 200);
  }
}

function drawScale(pen, scale, width, height) {
  const metres = roundStep(60 / scale);
  pen.fillStyle = "#ffffffe6";
  pen.fillRect(width - 20 - metres * scale, height - 34, metres * scale + 12, 26);
  pen.fillStyle = "#111827";
  pen.fillRect(width - 14 - metres * scale, height - 15, metres * scale, 2);
  pen.fillText(`${metres} m`, width - 14 - (metres * scale) / 2, height - 24);
}
