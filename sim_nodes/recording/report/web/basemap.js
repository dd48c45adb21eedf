// Draws the map. Paths are relative to `origin`, because a canvas has too few digits for UTM coordinates.

// Lanes at one level are drawn in this order.
const LANE_COLOURS = {
  other: "#dde2d6",
  walkway: "#ddd5c4",
  shoulder: "#9aa1ab",
  bicycle: "#8fb89a",
  road: "#5b6472",
  crosswalk: "#ffffff55",
};
// These are green, amber, red, dark and flashing red, as world/signals.py numbers them.
const ASPECT_COLOURS = ["#22c55e", "#fbbf24", "#ef4444", "#1f2937", "#ef4444"];
const LEVEL_HEIGHT = 3; // Lanes are drawn in levels of this many metres, so that a bridge covers what is below it.

class Basemap {
  constructor(map) {
    this.origin = {x: map.lanes[0]?.left.x[0] ?? 0, y: map.lanes[0]?.left.y[0] ?? 0};
    this.lanes = map.lanes.toSorted((a, b) => drawingOrder(a) - drawingOrder(b)).map((lane) => {
      const outline = {
        x: [...lane.left.x, ...lane.right.x.toReversed()],
        y: [...lane.left.y, ...lane.right.y.toReversed()],
      };
      return {...lane, area: this.path(outline), edges: this.path(lane.left, lane.right), box: boundingBox([outline])};
    });
    this.box = boundingBox(this.lanes.map(({box}) => ({x: [box.left, box.right], y: [box.bottom, box.top]})));
    this.objects = this.path(...map.objects);
    this.stops = this.path(...map.stops);
    this.signals = map.signals.map((line) => this.path(line));
  }

  path(...lines) {
    const path = new Path2D();
    for (const line of lines) {
      for (let n = 0; n < line.x.length; n++) {
        const x = line.x[n] - this.origin.x;
        const y = line.y[n] - this.origin.y;
        if (n === 0) path.moveTo(x, y);
        else path.lineTo(x, y);
      }
    }
    return path;
  }

  // `view` is the box of the map that is shown, and `pixel` is a pixel's size in metres.
  draw(context, view, pixel, aspectOf) {
    context.lineWidth = Math.max(0.12, 0.4 * pixel);
    for (const {box, kind, area, edges, plain} of this.lanes) {
      if (box.right < view.left || box.left > view.right || box.top < view.bottom || box.bottom > view.top) continue;
      context.fillStyle = LANE_COLOURS[kind];
      context.strokeStyle = LANE_COLOURS[kind];
      context.fill(area);
      context.stroke(area); // This closes the hairlines between lanes.
      context.strokeStyle = plain ? "#ffffff22" : "#ffffffb0";
      context.stroke(edges);
    }
    context.fillStyle = "#b9b2a455";
    context.fill(this.objects);
    context.lineWidth = Math.max(0.5, 2 * pixel);
    context.strokeStyle = "#fff";
    context.stroke(this.stops);
    for (const [signal, line] of this.signals.entries()) {
      context.strokeStyle = ASPECT_COLOURS[aspectOf(signal)];
      context.stroke(line);
    }
  }

  // Returns the ids of the lanes at a point. The context must have no transform.
  lanesAt(context, x, y) {
    const contains = (lane) => context.isPointInPath(lane.area, x - this.origin.x, y - this.origin.y);
    return this.lanes.filter(contains).map((lane) => lane.id);
  }
}

// Crosswalks come last. A lane in a junction comes before the others of its kind, so that it hides no markings.
function drawingOrder(lane) {
  if (lane.kind === "crosswalk") return 1e6;
  const level = Math.round(lane.z / LEVEL_HEIGHT);
  const order = 20 * level + 2 * Object.keys(LANE_COLOURS).indexOf(lane.kind);
  return lane.plain ? order - 1 : order;
}

function boundingBox(lines) {
  const box = {left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity};
  for (const line of lines) {
    for (const x of line.x) {
      box.left = Math.min(box.left, x);
      box.right = Math.max(box.right, x);
    }
    for (const y of line.y) {
      box.bottom = Math.min(box.bottom, y);
      box.top = Math.max(box.top, y);
    }
  }
  return box;
}

const centreOf = ({left, right, bottom, top}) => ({x: (left + right) / 2, y: (bottom + top) / 2});
