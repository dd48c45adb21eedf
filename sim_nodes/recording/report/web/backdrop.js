// Draws the map. Paths are relative to `origin`, because a canvas has too few digits for UTM coordinates.

const LANE_COLOURS = {other: "#dde2d6", walkway: "#ddd5c4", shoulder: "#9aa1ab", bicycle: "#8fb89a", road: "#5b6472", crosswalk: "#ffffff55"};
const ASPECT_COLOURS = ["#22c55e", "#fbbf24", "#ef4444", "#1f2937", "#ef4444"];
const LEVEL = 3; // m of height in which lanes are drawn by kind, so that a bridge covers what is below it

class Backdrop {
  constructor(map) {
    this.origin = {x: map.lanes[0]?.left.x[0] ?? 0, y: map.lanes[0]?.left.y[0] ?? 0};
    const kinds = Object.keys(LANE_COLOURS);
    const rank = (lane) => (lane.kind === "crosswalk" ? 1e6 : Math.round(lane.z / LEVEL) * 20 + 2 * kinds.indexOf(lane.kind) - lane.plain);
    this.lanes = map.lanes.toSorted((a, b) => rank(a) - rank(b)).map((lane) => {
      const outline = {x: [...lane.left.x, ...lane.right.x.toReversed()], y: [...lane.left.y, ...lane.right.y.toReversed()]};
      return {...lane, area: this.path(outline), edges: this.path(lane.left, lane.right), box: boxOf([outline])};
    });
    this.box = boxOf(this.lanes.map(({box}) => ({x: [box.left, box.right], y: [box.bottom, box.top]})));
    this.objects = this.path(...map.objects);
    this.stops = this.path(...map.stops);
    this.signals = map.signals.map((line) => this.path(line));
  }

  path(...lines) {
    const path = new Path2D();
    for (const {x, y} of lines) {
      x.forEach((_, n) => path[n ? "lineTo" : "moveTo"](x[n] - this.origin.x, y[n] - this.origin.y));
    }
    return path;
  }

  draw(pen, seen, pixel, aspectOf) {
    pen.lineWidth = Math.max(0.12, 0.4 * pixel);
    for (const {box, kind, area, edges, plain} of this.lanes) {
      if (box.right < seen.left || box.left > seen.right || box.top < seen.bottom || box.bottom > seen.top) continue;
      pen.fillStyle = pen.strokeStyle = LANE_COLOURS[kind];
      pen.fill(area);
      pen.stroke(area); // closes the hairlines between lanes
      pen.strokeStyle = plain ? "#ffffff22" : "#ffffffb0";
      pen.stroke(edges);
    }
    pen.fillStyle = "#b9b2a455";
    pen.fill(this.objects);
    pen.lineWidth = Math.max(0.5, 2 * pixel);
    pen.strokeStyle = "#fff";
    pen.stroke(this.stops);
    this.signals.forEach((line, signal) => {
      pen.strokeStyle = ASPECT_COLOURS[aspectOf(signal)];
      pen.stroke(line);
    });
  }

  // The ids of the lanes at a point, given a pen with no transform.
  lanesAt(pen, x, y) {
    return this.lanes.filter((lane) => pen.isPointInPath(lane.area, x - this.origin.x, y - this.origin.y)).map((lane) => lane.id);
  }
}

function boxOf(lines) {
  const box = {left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity};
  for (const line of lines) {
    for (const x of line.x) [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    for (const y of line.y) [box.bottom, box.top] = [Math.min(box.bottom, y), Math.max(box.top, y)];
  }
  return box;
}
