// Joins the clock, the view and the timeline to the controls and the keyboard.

import { Clock } from "clock";
import { $, tip } from "dom";
import { Figure } from "figure";
import { describe, listMarks, report } from "panel";
import { Timeline } from "timeline";
import { unpack } from "unpack";
import { View } from "view";

const WIDE = 900; // pixels, from which the panel starts open
const CLICK = 4; // pixels, within which a press is no drag

/** What is on show, for the browser's console and for tests. */
export const player = {};

export function start(buffer) {
  const content = unpack(buffer),
    { kinds } = content;
  const figures = content.figures.map((figure) => new Figure(figure, kinds));
  let due = false,
    last = null;

  // A picture is drawn only when something has changed, and once for all the changes.
  function changed() {
    if (!due) requestAnimationFrame(draw);
    due = true;
  }
  function draw(milliseconds) {
    due = false;
    clock.advance((milliseconds - (last ?? milliseconds)) / 1000);
    last = clock.playing && !document.hidden ? milliseconds : null;
    const titles = (figure) =>
      figures.length > 1 && (!content.overlaid || figure.names.length === 1);
    const shown = { chosen: $("point").value, names: $("names").checked, titles };
    for (const figure of figures) figure.show(clock.sample(figure), shown);
    view.draw();
    timeline.show();
    report(figures, clock);
  }
  function inspect(name) {
    $("point").value = name;
    $("point").selectedIndex = Math.max($("point").selectedIndex, 0);
    timeline.list($("point").value);
    listMarks(timeline.marks, kinds, clock);
    changed();
  }
  function openPanel(open) {
    $("panel").hidden = !open;
    $("more").ariaExpanded = open;
  }

  const clock = new Clock(figures, changed);
  const view = new View($("view"), content, figures, changed);
  const timeline = new Timeline(clock, figures, kinds);
  Object.assign(player, { clock, view, timeline, figures });
  describe(figures, content.notes, changed);
  openPanel(innerWidth >= WIDE);
  inspect("");
  $("lead").selectedIndex = figures.indexOf(clock.lead);

  const buttons = {
    play: () => clock.toggle(),
    back: () => clock.step(-1),
    ahead: () => clock.step(1),
    earlier: () => timeline.jump(-1),
    later: () => timeline.jump(1),
    closer: () => timeline.zoom(2),
    wider: () => timeline.zoom(0.5),
    fit: () => view.fit(),
    more: () => openPanel($("panel").hidden),
  };
  const settings = {
    speed: ({ value }) => (clock.speed = +value),
    point: ({ value }) => inspect(value),
    names: () => {},
    loop: ({ checked }) => (clock.loops = checked),
    floor: ({ checked }) => (view.floor.visible = checked),
    follow: ({ checked }) => view.follow(checked ? clock.lead : null),
    lead({ selectedIndex }) {
      clock.lead = figures[selectedIndex];
      timeline.rule();
      if (view.followed) view.follow(clock.lead);
    },
    frame(box) {
      box.typed = false;
      if (box.value) clock.seekFrame(box.valueAsNumber);
    },
  };
  for (const id in buttons) $(id).onclick = buttons[id];
  for (const id in settings) $(id).onchange = ({ target }) => changed(settings[id](target));
  $("frame").oninput = () => ($("frame").typed = true);
  $("frame").onblur = () => changed(($("frame").typed = false));
  $("frame").onfocus = () => clock.seek(clock.now);
  $("frame").onclick = () => $("frame").select();

  listenToKeys({
    " ": buttons.play,
    ArrowLeft: ({ shiftKey }) => clock.step(shiftKey ? -10 : -1),
    ArrowRight: ({ shiftKey }) => clock.step(shiftKey ? 10 : 1),
    ArrowDown: buttons.earlier,
    ArrowUp: buttons.later,
    Home: () => clock.seekFrame(-Infinity),
    End: () => clock.seekFrame(Infinity),
    "+": buttons.closer,
    "=": buttons.closer,
    "-": buttons.wider,
    f: buttons.fit,
    Escape: () => inspect(""),
  });
  listenToPointer(view, inspect);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) clock.toggle();
}

/** A control that was reached with Tab keeps its own keys. One that was clicked gives them back. */
function listenToKeys(actions) {
  let tabbed = false;
  addEventListener("pointerdown", () => (tabbed = false), true);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    tabbed ||= key === "Tab";
    if (target === $("frame") && key === "Enter" && !tabbed) target.blur();
    const typing = target === $("frame") && key !== " ";
    const own =
      tabbed && target.matches(key === " " ? "button, summary, select, [type=checkbox]" : "select");
    if (typing || own || !actions[key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[key](event);
  });
}

/** Hovering names a thing. A click or a tap names it too, and inspects it. */
function listenToPointer(view, inspect) {
  let pressed = null;
  function name(event) {
    const hit = view.pick(event);
    tip(
      hit ? [hit.figure.label, ...(hit.onBody ? hit.figure.describe(hit.name) : [hit.name])] : [],
      event,
    );
    return hit?.onBody ? hit.name : "";
  }
  view.box.onpointerdown = (event) => (pressed = event);
  view.box.onpointermove = (event) => (event.buttons ? tip([]) : name(event));
  view.box.onpointerleave = (event) => event.pointerType === "mouse" && tip([]);
  view.box.onclick = (event) => {
    if (Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < CLICK)
      inspect(name(event));
  };
  for (const kind of ["keydown", "pointerdown"]) addEventListener(kind, () => tip([]), true);
}
