// The ruler of frames, and under it a lane for each kind of mark in each motion.

import { frameText, nearest } from "clock";
import { $, dot, element, tip } from "dom";

const NEAR_POINTER = 4; // pixels
const MOST_IN_A_TIP = 8;
const FEWEST_FRAMES = 10; // across the timeline

const startOf = (mark) => mark.figure.seconds[mark.first];
const subjectsOf = ({ names, kind, text }) =>
  names.length ? names : [kind === "event" ? text : ""];

export function markText({ figure, first, last, text }) {
  const [from, to] = [first, last].map((sample) => frameText(figure.frames[sample]));
  return `${from === to ? `Frame ${from}` : `Frames ${from}–${to}`}: ${text}`;
}

export class Timeline {
  constructor(clock, figures, kinds) {
    Object.assign(this, { clock, figures, kinds, from: 0, span: clock.duration || 1 });
    this.#scrubs($("ruler"));
    $("scrub").oninput = () => clock.seek($("scrub").valueAsNumber);
    new ResizeObserver(() => this.rule()).observe($("ruler"));
  }

  /** Show the marks about one name and those about none, or all if `chosen` is empty. */
  list(chosen) {
    const about = (mark) => !chosen || !mark.names.length || mark.names.includes(chosen);
    const marks = this.figures.flatMap((figure) => figure.marks.filter(about)),
      rows = [];
    for (const kind in this.kinds) {
      for (const figure of this.figures) {
        // A lane stays while it is empty, so that the view keeps its size.
        const all = figure.marks.filter((mark) => mark.kind === kind);
        if (all.length)
          rows.push(
            this.#lane(
              figure,
              kind,
              all.filter(about),
              new Set(all.flatMap(subjectsOf)).size,
              chosen,
            ),
          );
      }
    }
    $("lanes").replaceChildren(...rows);
    // Contacts come with every step, and would bury the rest.
    const notable = marks.filter((mark) => mark.kind !== "contact");
    this.marks = (notable.length ? notable : marks).sort((a, b) => startOf(a) - startOf(b));
    this.rule();
  }

  /** Go to where the next mark begins, or the one before if `way` is -1. */
  jump(way) {
    const beyond = (mark) => way * (startOf(mark) - this.clock.now) > 1e-6;
    const mark = way > 0 ? this.marks.find(beyond) : this.marks.findLast(beyond);
    if (mark) this.clock.seek(startOf(mark), mark.figure);
  }

  zoom(factor) {
    const { duration, lead, now } = this.clock;
    const least =
      (FEWEST_FRAMES * lead.seconds.at(-1)) / (lead.frames.at(-1) - lead.frames[0] || 1);
    this.span = Math.min(Math.max(this.span / factor, least), duration) || 1;
    this.#begin(now - this.span / 2);
  }

  /** Move the playhead, and turn the page if it has left the stretch on show. */
  show() {
    const { now, lead } = this.clock;
    if (now < this.from || now > this.from + this.span + 1e-9) this.#begin(now - this.span / 2);
    $("timeline").style.setProperty("--now", `${this.#percent(now)}%`);
    const ariaValueText = `Frame ${frameText(lead.frames[this.clock.sample()])}`;
    Object.assign($("scrub"), { max: this.clock.duration, value: now, ariaValueText });
  }

  /** Put round frame numbers on the ruler, and the same stretch of time in each lane. */
  rule() {
    const { frames, seconds } = this.clock.lead,
      ticks = [];
    const [first, last] = [this.from, this.from + this.span].map((time) => nearest(seconds, time));
    const pixels = (($("ruler").clientWidth || 1) * (seconds[last] - seconds[first])) / this.span;
    const least = Math.max(1, (60 * (frames[last] - frames[first])) / pixels || 1);
    const step = [1, 2, 5, 10]
      .map((n) => n * 10 ** Math.floor(Math.log10(least)))
      .find((n) => n >= least);
    for (let frame = step * Math.ceil(frames[first] / step); frame <= frames[last]; frame += step) {
      ticks.push(element("span", {}, frame));
      ticks.at(-1).style.left = `${this.#percent(seconds[nearest(frames, frame)])}%`;
    }
    $("ticks").replaceChildren(...ticks);
    for (const svg of $("lanes").querySelectorAll("svg")) {
      svg.setAttribute("viewBox", `${1e3 * this.from} 0 ${1e3 * this.span} 100`);
    }
  }

  #begin(from) {
    this.from = Math.max(0, Math.min(from, this.clock.duration - this.span));
    this.rule();
    this.clock.changed();
  }

  #percent(seconds) {
    return (100 * (seconds - this.from)) / this.span;
  }

  #timeAt(box, x) {
    const { left, width } = box.getBoundingClientRect();
    return this.from + this.span * Math.max(0, Math.min((x - left) / width, 1));
  }

  #scrubs(box, target = (event) => [this.#timeAt(box, event.clientX)]) {
    box.onpointerdown = (event) => {
      box.setPointerCapture(event.pointerId);
      this.clock.seek(...target(event));
    };
    box.addEventListener("pointermove", (event) => {
      if (box.hasPointerCapture(event.pointerId)) this.clock.seek(this.#timeAt(box, event.clientX));
    });
  }

  /** Each marker or event has its own height in the lane. */
  #lane(figure, kind, marks, depth, chosen) {
    const [title, colour] = this.kinds[kind],
      { seconds } = figure;
    const rowsOf = (mark) => (chosen && mark.names.length ? [chosen] : subjectsOf(mark));
    const subjects = [...new Set(marks.flatMap(rowsOf))],
      height = 80 / subjects.length;
    const boxes = marks.flatMap((mark) => {
      const [left, right] = [mark.first, mark.last].map((sample) => 1e3 * seconds[sample]);
      const tops = rowsOf(mark).map((subject) => 10 + height * (subjects.indexOf(subject) + 0.15));
      return tops.map((top) => `M${left} ${top}H${right}v${0.7 * height}H${left}z`);
    });
    const lane = $("lane").content.firstElementChild.cloneNode(true);
    lane.style.height = `${Math.min(6 * depth + 10, 34)}px`;
    lane.ariaLabel = `${title} in ${figure.label}: ${marks.length}`;
    Object.assign(lane.querySelector("path").style, {
      fill: colour,
      stroke: colour,
      strokeWidth: kind === "contact" || subjects.length > 3 ? 2 : 4,
    });
    lane.querySelector("path").setAttribute("d", boxes.join(""));

    const under = (event) => {
      const [early, late] = [-1, 1].map((side) =>
        this.#timeAt(lane, event.clientX + side * NEAR_POINTER),
      );
      return marks.filter((mark) => seconds[mark.first] <= late && seconds[mark.last] >= early);
    };
    // A click beside a mark lands in it, since it may be narrower than a pixel.
    this.#scrubs(lane, (event) => {
      const time = this.#timeAt(lane, event.clientX),
        [mark] = under(event);
      return mark ? [Math.max(startOf(mark), Math.min(time, seconds[mark.last])), figure] : [time];
    });
    lane.onpointermove = (event) => tip(under(event).slice(0, MOST_IN_A_TIP).map(markText), event);
    lane.onpointerleave = () => tip([]);
    const name =
      this.figures.length > 1 ? [dot(figure.colour), `${title} · ${figure.label}`] : [title];
    return element(
      "div",
      { className: "row" },
      element("span", { title: figure.label }, ...name),
      lane,
    );
  }
}
