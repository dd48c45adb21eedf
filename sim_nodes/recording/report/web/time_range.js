// The range of time that the plots and the storyboard show, as {start, end}.

const SHORTEST_RANGE = 0.01; // s
const ZOOM_FACTOR = 2;
const PAN_SHARE = 0.25;
const LEAD_SHARE = 0.1; // When the cursor leaves the range, that jumps so that the cursor is this far inside.

class TimeRange extends Observable {
  constructor(time, end) {
    const whole = {start: 0, end: 1.015 * end || 1};
    super(whole);
    this.whole = whole;
    this.time = time;
    time.watch((now) => this.keepInView(now));
  }

  get length() {
    return this.value.end - this.value.start;
  }

  // Shows about this much from about this time, within the whole run.
  show(start, length) {
    const kept = clamp(length, SHORTEST_RANGE, this.whole.end);
    const first = clamp(start, 0, this.whole.end - kept);
    this.set({start: first, end: first + kept});
  }

  showAll() {
    this.set(this.whole);
  }

  keepInView(now) {
    if (now > this.value.end) this.show(now - LEAD_SHARE * this.length, this.length);
    else if (now < this.value.start) this.show(now - (1 - LEAD_SHARE) * this.length, this.length);
  }

  // Zooms about the cursor, or about the middle if the cursor is out of view.
  zoom(factor) {
    const cursor = shareOf(this.value, this.time.value);
    const share = cursor >= 0 && cursor <= 1 ? cursor : 0.5;
    const length = Math.max(this.length / factor, SHORTEST_RANGE);
    this.show(this.value.start + share * (this.length - length), length);
  }

  pan(share) {
    this.show(this.value.start + share * this.length, this.length);
  }

  // Returns the time under the pointer, in an element that spans the range.
  timeAt(node, {x}) {
    const {left, width} = node.getBoundingClientRect();
    return this.value.start + clamp((x - left) / width, 0, 1) * this.length;
  }

  onKey(event) {
    const actions = {
      "+": () => this.zoom(ZOOM_FACTOR),
      "=": () => this.zoom(ZOOM_FACTOR),
      "-": () => this.zoom(1 / ZOOM_FACTOR),
      ",": () => this.pan(-PAN_SHARE),
      ".": () => this.pan(PAN_SHARE),
      0: () => this.showAll(),
    };
    actions[event.key]?.();
  }
}

// Returns how far through the range a time is, from 0 to 1.
function shareOf({start, end}, time) {
  return (time - start) / (end - start);
}
