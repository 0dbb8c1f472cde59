// The time on show. A motion has samples at increasing `seconds`, with their `frames` in its file.
// The number of a sample that lies between two frames is not whole.

/** The index of the nearest of some increasing values. */
export function nearest(values, value) {
  let low = 0,
    high = values.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle;
  }
  return value <= (values[low] + values[high]) / 2 ? low : high;
}

export const frameText = (frame) => String(+frame.toFixed(2));

export class Clock {
  now = 0;
  speed = 1;
  playing = false;
  loops = true;

  /** Frames are counted in the `lead` motion. `changed` is called after every change. */
  constructor(motions, changed) {
    this.lead = motions.reduce((a, b) => (b.seconds.at(-1) > a.seconds.at(-1) ? b : a));
    this.duration = this.lead.seconds.at(-1);
    this.changed = changed;
  }

  sample(motion = this.lead) {
    return nearest(motion.seconds, this.now);
  }

  /** Pause at the sample that is nearest to a time. */
  seek(seconds, motion = this.lead) {
    const ended = seconds > motion.seconds.at(-1);
    this.now = ended
      ? Math.min(seconds, this.duration)
      : motion.seconds[nearest(motion.seconds, seconds)];
    this.playing = false;
    this.changed();
  }

  seekFrame(frame) {
    this.seek(this.lead.seconds[nearest(this.lead.frames, frame)]);
  }

  /** Move by so many of the file's own frames, back if `count` is negative. */
  step(count) {
    const { frames, seconds } = this.lead,
      way = Math.sign(count);
    let at = this.sample();
    for (let left = Math.abs(count); left && at + way in frames;) {
      at += way;
      if (Number.isInteger(frames[at])) left--;
    }
    this.seek(seconds[at]);
  }

  toggle() {
    if (this.playing) return this.seek(this.now);
    if (this.now >= this.duration) this.now = 0;
    this.playing = this.duration > 0;
    this.changed();
  }

  advance(seconds) {
    if (!this.playing) return;
    // The last frame is always shown, however slowly the browser draws.
    const ended = this.now >= this.duration;
    if (ended && !this.loops) this.playing = false;
    else this.now = ended ? 0 : Math.min(this.now + seconds * this.speed, this.duration);
    this.changed();
  }
}
