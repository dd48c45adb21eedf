// Shows the run from above, with its controls.

const FIRST_SCALE = 14; // pixels a metre
const TRAIL = 4; // s
const LEAD_UP = 5; // s
const LEAST_DRAG = 4; // A press that moves fewer pixels than this is a click.
const MOST_LABELS = 12;
const PLAYBACK_RATES = [0.25, 1, 4, 16, 64];
const KIND_COLOURS = {vehicle: "#e8ecf2", pedestrian: "#f0abfc", object: "#b08968"};

class Replay {
  constructor(run, basemap) {
    this.run = run;
    this.basemap = basemap;
    this.scale = FIRST_SCALE;
    this.playing = false;
    this.followed = run.ego?.count ? run.ego : run.other.value;
    this.centre = this.followed?.count ? lastPosition(this.followed) : centreOf(basemap.box);
    this.canvas = el("canvas", {ariaLabel: "The run from above"});
    this.readout = el("output.readout");
    this.pointed = el("output.pointed");
    const tools = el("div.tools", {},
      this.followMenu(),
      el("button", {onclick: () => this.zoom(1.5), ariaLabel: "Zoom in"}, "+"),
      el("button", {onclick: () => this.zoom(1 / 1.5), ariaLabel: "Zoom out"}, "−"),
      el("button", {onclick: () => this.showAll()}, "Whole map"));
    const stage = el("div.stage", {}, this.canvas, tools, this.readout, this.pointed);
    this.node = el("section.card.replay", {}, stage, this.controls());
    this.listenToPointer();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    run.time.watch(() => this.draw());
    run.other.watch(() => this.draw());
  }

  followMenu() {
    const {entities} = this.run.tracks;
    const option = (entity) => el("option", {value: entity.number}, entity.name);
    const options = entities.filter((entity) => entity.count).map(option);
    this.menu = el("select", {ariaLabel: "Follow"}, el("option", {value: ""}, "nothing"), options);
    this.menu.onchange = () => this.follow(entities[this.menu.value]);
    this.menu.value = this.followed?.number ?? "";
    return el("label", {}, "Follow ", this.menu);
  }

  controls() {
    const {time, tracks} = this.run;
    this.button = el("button.play", {onclick: () => this.play(!this.playing)}, "Play");
    const rates = PLAYBACK_RATES.map((rate) => el("option", {value: rate, selected: rate === 1}, `${rate}×`));
    this.rate = el("select", {ariaLabel: "Playback speed"}, rates);
    const slider = el("input", {type: "range", min: 0, max: tracks.end, step: "any", ariaLabel: "Time"});
    slider.oninput = () => time.set(slider.valueAsNumber);
    const clock = el("output.clock");
    time.watch((now) => {
      slider.value = now;
      clock.value = seconds(now);
    });
    const leadUp = el("button", {}, `Last ${LEAD_UP} s`);
    leadUp.onclick = () => {
      time.set(Math.max(tracks.end - LEAD_UP, 0));
      this.play(true);
    };
    return el("div.controls", {}, this.button, leadUp, slider, clock, this.rate);
  }

  listenToPointer() {
    let press = null; // This is null once the press has become a drag.
    let previous = null;
    onDrag(this.canvas, (event) => {
      if (event.type === "pointerdown") {
        press = event;
        previous = event;
      }
      if (press && Math.hypot(event.x - press.x, event.y - press.y) < LEAST_DRAG) return;
      this.centre = {
        x: this.centre.x - (event.x - previous.x) / this.scale,
        y: this.centre.y + (event.y - previous.y) / this.scale,
      };
      press = null;
      previous = event;
      this.follow(undefined);
    });
    this.canvas.onclick = (event) => {
      if (press) this.pick(this.pointOf(event));
    };
    this.canvas.onmouseleave = () => {
      this.pointed.value = "";
    };
    this.canvas.onmousemove = (event) => {
      const {x, y} = this.pointOf(event);
      const lanes = this.basemap.lanesAt(this.canvas.getContext("2d"), x, y);
      const laneText = lanes.length ? `, lane ${lanes.join(", ")}` : "";
      this.pointed.value = `x ${x.toFixed(1)}, y ${y.toFixed(1)}${laneText}`;
    };
    const onWheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : 30 * event.deltaY;
      this.zoom(Math.exp(-clamp(pixels, -200, 200) / 400), this.pointOf(event));
    };
    this.canvas.addEventListener("wheel", onWheel, {passive: false});
  }

  onKey(event) {
    const {time, tracks} = this.run;
    const direction = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (direction) {
      const step = event.shiftKey ? 1 : 0.05;
      time.set(clamp(time.value + direction * step, 0, tracks.end));
      event.preventDefault();
    } else if (event.key === " " && !document.activeElement.matches("button, summary")) {
      this.play(!this.playing);
      event.preventDefault();
    }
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

  // Follows the entity at this point of the map, if there is one.
  pick(point) {
    const distance = ({pose}) => Math.hypot(pose.x - point.x, pose.y - point.y);
    const [nearest] = this.present().sort((a, b) => distance(a) - distance(b));
    if (!nearest) return;
    const [length] = nearest.entity.size;
    if (distance(nearest) < Math.max(length, 12 / this.scale)) this.follow(nearest.entity);
  }

  zoom(factor, about = this.centre) {
    const scale = clamp(this.scale * factor, 0.005, 200);
    const zoomed = (axis) => about[axis] + ((this.centre[axis] - about[axis]) * this.scale) / scale;
    this.centre = {x: zoomed("x"), y: zoomed("y")};
    this.scale = scale;
    this.draw();
  }

  showAll() {
    const {left, right, bottom, top} = this.basemap.box;
    this.centre = centreOf(this.basemap.box);
    this.scale = 0.9 * Math.min(this.canvas.clientWidth / (right - left), this.canvas.clientHeight / (top - bottom));
    this.follow(undefined);
  }

  // Returns the point of the map that is under the pointer.
  pointOf({offsetX, offsetY}) {
    const {centre, scale, canvas} = this;
    return {
      x: centre.x + (offsetX - canvas.clientWidth / 2) / scale,
      y: centre.y - (offsetY - canvas.clientHeight / 2) / scale,
    };
  }

  // Returns the box of the map that the canvas shows.
  view() {
    const {x, y} = this.centre;
    const halfWidth = this.canvas.clientWidth / 2 / this.scale;
    const halfHeight = this.canvas.clientHeight / 2 / this.scale;
    return {left: x - halfWidth, right: x + halfWidth, bottom: y - halfHeight, top: y + halfHeight};
  }

  // Returns each entity that is in the world now, with its pose.
  present() {
    const {tracks, time} = this.run;
    return tracks.entities.map((entity) => ({entity, pose: tracks.pose(entity, time.value)})).filter(({pose}) => pose);
  }

  draw() {
    const {canvas, scale, basemap, run} = this;
    const {clientWidth: width, clientHeight: height} = canvas;
    this.centreOnFollowed();
    const view = this.view();
    const shown = this.present().filter(({entity, pose}) => isInView(entity, pose, view));
    shown.sort((a, b) => a.pose.z - b.pose.z);

    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.save();
    const {origin} = basemap;
    context.transform(scale, 0, 0, -scale, (origin.x - view.left) * scale, (view.top - origin.y) * scale);
    context.lineJoin = "round";
    basemap.draw(context, view, 1 / scale, (signal) => run.tracks.aspect(signal, run.time.value));
    for (const {entity} of shown) this.drawTrail(context, entity);
    for (const {entity, pose} of shown) this.drawBody(context, entity, pose);
    context.restore();

    const isCompared = ({entity}) => entity === run.ego || entity === run.other.value;
    const labelled = shown.length <= MOST_LABELS ? shown : shown.filter(isCompared);
    drawLabels(context, labelled.map(({entity, pose}) => labelOf(entity, pose, view, scale)));
    drawScaleBar(context, scale, width, height);
    context.resetTransform();
  }

  centreOnFollowed() {
    const pose = this.followed && this.run.tracks.pose(this.followed, this.run.time.value);
    if (!pose) {
      this.readout.value = "";
      return;
    }
    const {x, y, speed} = pose;
    this.centre = {x, y};
    this.readout.value = `${this.followed.name}: x ${x.toFixed(2)}, y ${y.toFixed(2)}, ${speed.toFixed(2)} m/s`;
  }

  colourOf(entity) {
    if (entity === this.run.ego) return "#3b82f6";
    if (entity === this.run.other.value) return COLOURS.other;
    return KIND_COLOURS[entity.kind];
  }

  drawTrail(context, entity) {
    const {tracks, time} = this.run;
    const {origin} = this.basemap;
    const first = Math.max(lastUpTo(entity.time, time.value - TRAIL), 0);
    const last = lastUpTo(entity.time, time.value);
    context.beginPath();
    for (let n = first; n <= last; n++) {
      const x = entity.x[n] - origin.x;
      const y = entity.y[n] - origin.y;
      if (n > first && tracks.isContinuous(entity, n - 1)) context.lineTo(x, y);
      else context.moveTo(x, y);
    }
    context.strokeStyle = `${this.colourOf(entity)}a0`;
    context.lineWidth = Math.max(0.3, 1 / this.scale);
    context.stroke();
  }

  drawBody(context, entity, pose) {
    const [length, width] = entity.size.map((side) => Math.max(side, 4 / this.scale));
    const hit = this.hasJustCollided(entity);
    const centre = boxCentre(entity, pose);
    context.save();
    context.translate(centre.x - this.basemap.origin.x, centre.y - this.basemap.origin.y);
    context.rotate(pose.heading);
    context.beginPath();
    context.rect(-length / 2, -width / 2, length, width);
    context.fillStyle = this.colourOf(entity);
    context.strokeStyle = hit ? "#ff2d2d" : "#111827";
    context.lineWidth = (hit ? 3 : 1) / this.scale;
    context.fill();
    context.stroke();
    if (entity.kind !== "object") {
      // A windscreen shows which way it faces.
      context.fillStyle = "#11182799";
      context.fillRect(0.12 * length, -0.38 * width, 0.17 * length, 0.76 * width);
    }
    context.restore();
  }

  hasJustCollided(entity) {
    const now = this.run.time.value;
    const isRecent = ({time}) => now >= time - 1e-9 && now < time + 1;
    return this.run.collisions.some((collision) => collision.entities.includes(entity.number) && isRecent(collision));
  }
}

const lastPosition = (entity) => ({x: entity.x.at(-1), y: entity.y.at(-1)});

function isInView(entity, {x, y}, view) {
  const [length] = entity.size;
  return x > view.left - length && x < view.right + length && y > view.bottom - length && y < view.top + length;
}

function boxCentre(entity, {x, y, heading}) {
  const [ahead, left] = entity.centre;
  const cos = Math.cos(heading);
  const sin = Math.sin(heading);
  return {x: x + ahead * cos - left * sin, y: y + ahead * sin + left * cos};
}

// Returns an entity's name, and the centre and half the height of its box on the canvas.
function labelOf(entity, pose, view, scale) {
  const [length, width] = entity.size;
  const centre = boxCentre(entity, pose);
  const height = length * Math.abs(Math.sin(pose.heading)) + width * Math.abs(Math.cos(pose.heading));
  return {
    text: entity.name,
    x: (centre.x - view.left) * scale,
    y: (view.top - centre.y) * scale,
    halfHeight: (height / 2) * scale,
    northward: Math.sin(pose.heading) > 0.5,
  };
}

// A label goes above or below its entity: behind it, unless something else is there.
function drawLabels(context, labels) {
  const height = 18;
  context.font = "600 12px system-ui, sans-serif";
  context.textAlign = "center";
  context.textBaseline = "middle";
  const taken = labels.map(({x, y, halfHeight}) => ({x, y, width: 16, height: 2 * halfHeight}));
  for (const {text, x, y, halfHeight, northward} of labels) {
    const width = Math.min(context.measureText(text).width, 200) + 10;
    const above = {x, y: y - (halfHeight + 13), width, height};
    const below = {x, y: y + (halfHeight + 13), width, height};
    const choices = northward ? [below, above] : [above, below];
    const box = choices.find((choice) => taken.every((other) => areApart(choice, other))) ?? choices[0];
    taken.push(box);
    context.beginPath();
    context.roundRect(x - width / 2, box.y - height / 2, width, height, 4);
    context.fillStyle = "#ffffffe6";
    context.fill();
    context.fillStyle = "#111827";
    context.fillText(text, x, box.y, 200);
  }
}

function areApart(a, b) {
  return 2 * Math.abs(a.x - b.x) > a.width + b.width || 2 * Math.abs(a.y - b.y) > a.height + b.height;
}

function drawScaleBar(context, scale, width, height) {
  const metres = roundStep(60 / scale);
  const length = metres * scale;
  context.fillStyle = "#ffffffe6";
  context.fillRect(width - 20 - length, height - 34, length + 12, 26);
  context.fillStyle = "#111827";
  context.fillRect(width - 14 - length, height - 15, length, 2);
  context.fillText(`${metres} m`, width - 14 - length / 2, height - 24);
}
