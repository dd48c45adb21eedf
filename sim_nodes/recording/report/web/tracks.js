// Finds where each entity is at any time, from the frames that were kept.

const POSE = ["x", "y", "z", "heading", "speed"];

class Tracks {
  constructor(content) {
    this.times = content.time;
    this.end = this.times.at(-1);
    this.signals = content.signals;
    this.entities = [];
    // Each column holds all poses of the first entity, then all of the second, and so on.
    let first = 0;
    for (const [number, description] of content.entities.entries()) {
      const entity = {...description, number};
      for (const name of ["frame", ...POSE]) entity[name] = content[name].subarray(first, first + entity.count);
      entity.time = entity.frame.map((frame) => this.times[frame]);
      this.entities.push(entity);
      first += entity.count;
    }
  }

  // Returns null while the entity is not in the world.
  pose(entity, time) {
    const frame = lastUpTo(this.times, time);
    const n = lastUpTo(entity.frame, frame);
    if (n < 0 || entity.frame[n] !== frame) return null;
    const next = this.isContinuous(entity, n) ? n + 1 : n;
    const share = next > n ? (time - entity.time[n]) / (entity.time[next] - entity.time[n]) : 0;
    const pose = {};
    for (const key of POSE) pose[key] = entity[key][n] + share * (entity[key][next] - entity[key][n]);
    return pose;
  }

  // Says whether the entity got from pose n to the next by itself, and was not teleported or deleted.
  isContinuous(entity, n) {
    if (entity.frame[n + 1] !== entity.frame[n] + 1) return false;
    const speed = Math.max(Math.abs(entity.speed[n]), Math.abs(entity.speed[n + 1]));
    const reach = (2 * speed + 5) * (entity.time[n + 1] - entity.time[n]) + 0.5;
    return Math.hypot(entity.x[n + 1] - entity.x[n], entity.y[n + 1] - entity.y[n]) < reach;
  }

  aspect(signal, time) {
    const {frame, aspect} = this.signals[signal];
    return aspect[lastUpTo(frame, lastUpTo(this.times, time))];
  }
}

// Returns the index of the last of the sorted values that is not above `value`, or -1.
function lastUpTo(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value + 1e-9) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
