// Where each entity is at any time, from the frames that were kept.

const POSE = ["x", "y", "z", "heading", "speed"];

class Tracks {
  constructor(content) {
    this.times = content.time;
    this.end = this.times.at(-1);
    this.signals = content.signals;
    let first = 0;
    this.entities = content.entities.map((entity, number) => {
      const part = (name) => [name, content[name].subarray(first, first + entity.count)];
      const columns = Object.fromEntries(["frame", ...POSE].map(part));
      first += entity.count;
      return {...entity, ...columns, number, time: columns.frame.map((frame) => this.times[frame])};
    });
  }

  // Null while it is not in the world.
  pose(entity, time) {
    const frame = lastUpTo(this.times, time);
    const n = lastUpTo(entity.frame, frame);
    if (n < 0 || entity.frame[n] !== frame) return null;
    const next = this.drivesOn(entity, n) ? n + 1 : n;
    const share = next > n ? (time - entity.time[n]) / (entity.time[next] - entity.time[n]) : 0;
    return Object.fromEntries(POSE.map((key) => [key, entity[key][n] + share * (entity[key][next] - entity[key][n])]));
  }

  // Whether it got to its next pose by itself, and was not teleported or deleted.
  drivesOn(entity, n) {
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
