// All that is in words: the legend, failures, notes, switches and the list of marks.

import { frameText } from "clock";
import { $, dot, element } from "dom";
import { markText } from "timeline";

const MOST_LISTED = 300;
const OF_SHAPES = ["obstacles", "planes"]; // layers in which each name has a switch

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function describe(figures, notes, changed) {
  const whose = (figure) => (figures.length > 1 ? `${figure.label}: ` : "");
  for (const figure of figures) {
    figure.counter = element("small");
    $("legend").append(element("li", {}, dot(figure.colour), `${figure.label} `, figure.counter));
    $("lead").append(element("option", {}, figure.label));
    $("layers").append(switches(figure, figures.length < 3, changed));
    if (figure.failure) $("failures").append(element("p", {}, whose(figure) + figure.failure));
    notes = [...notes, ...figure.notes.map((note) => whose(figure) + note)];
  }
  $("notes").append(...notes.map((note) => element("li", {}, note)));
  $("lead").parentElement.hidden = figures.length === 1;
  for (const name of new Set(figures.flatMap((figure) => figure.names))) {
    $("point").append(element("option", { value: name }, name));
  }
}

function switches(figure, open, changed) {
  function toggle(text, objects) {
    const box = element("input", {
      type: "checkbox",
      checked: objects[0].visible,
      ariaLabel: `${text} of ${figure.label}`,
    });
    box.onchange = () => changed(objects.forEach((object) => (object.visible = box.checked)));
    return element("label", {}, box, ` ${text}`);
  }
  const list = element(
    "details",
    { open },
    element("summary", {}, dot(figure.colour), figure.label),
  );
  for (const [name, layer] of figure.layers) {
    list.append(toggle(capitalised(name), [layer]));
    if (!OF_SHAPES.includes(name)) continue;
    const each = element("details", {}, element("summary", {}, `Choose ${name}`));
    for (const shape of new Set(layer.children.map((mesh) => mesh.name))) {
      each.append(
        toggle(
          shape,
          layer.children.filter((mesh) => mesh.name === shape),
        ),
      );
    }
    list.append(each);
  }
  return list;
}

export function listMarks(marks, kinds, clock) {
  const items = marks.slice(0, MOST_LISTED).map((mark) => {
    const onclick = () => clock.seek(mark.figure.seconds[mark.first], mark.figure);
    const whose = element("small", {}, $("lead").length > 1 ? ` ${mark.figure.label}` : "");
    return element(
      "li",
      {},
      element("button", { onclick }, dot(kinds[mark.kind][1]), markText(mark), whose),
    );
  });
  const more = marks.length - items.length;
  if (more) items.push(element("li", {}, `And ${more} more. Inspect one name to list its own.`));
  $("marks").replaceChildren(...items);
  $("listed").open = marks.some((mark) => mark.kind !== "contact");
  $("listed").hidden = $("earlier").disabled = $("later").disabled = !marks.length;
}

/** The frame numbers, the time, and what is marked now. */
export function report(figures, clock) {
  const { lead, playing } = clock;
  for (const { counter, frames, sample } of figures) {
    counter.textContent = `frame ${Math.round(frames[sample])} of ${frames[0]}–${frames.at(-1)}`;
  }
  const frame = lead.frames[lead.sample];
  const box = $("frame"),
    focused = document.activeElement === box;
  if (!(focused && box.typed)) {
    box.value = playing ? Math.round(frame) : frameText(frame);
    if (focused) box.select(); // so that typing replaces it
  }
  $("time").textContent =
    lead.start === null ? "" : `${(lead.start + lead.seconds[lead.sample]).toFixed(3)} s`;
  $("play").ariaLabel = playing ? "Pause" : "Play";
  const marked = figures.flatMap(({ active, colour }) => {
    const texts = active.filter((mark) => mark.kind !== "contact").map((mark) => mark.text);
    return texts.length ? [dot(colour), `${texts.join("; ")}. `] : [];
  });
  $("now").ariaLive = playing ? "off" : "polite";
  $("now").replaceChildren(...marked);
}
