// One motion in the scene: its body, traces, names and surroundings.

import { CSS2DObject, THREE } from "three";
import { nearest } from "clock";
import { element } from "dom";
import { matrixAt, moving, standing } from "parts";

const { Color, Group, Vector3 } = THREE;
const NOWHERE = new Vector3(); // both ends of a step that has a gap
const TINTS = ["fill", "outlier", "violation"]; // a later kind wins
const TRAIL = 3; // seconds either side, of the trace of a point that is inspected
const MOST_NAMED = 8; // of the points that are tinted

function tag(text, className = "") {
  const made = new CSS2DObject(element("div", { className: `tag ${className}` }, text));
  made.center.set(className === "figure" ? 0.5 : -0.08, 1.15);
  return made;
}

export class Figure {
  /** Has all that content.py gives for a motion. `layers` holds its objects under their switches. */
  constructor(content, kinds) {
    Object.assign(this, content);
    this.tints = new Map(TINTS.map((kind) => [kind, new Color(kinds[kind][1])]));
    this.root = new Group();
    this.own = new Group(); // in the file's coordinates
    this.own.matrixAutoUpdate = false;
    this.own.matrixWorld.copy(matrixAt(this.placement, 0, this.own.matrix));
    this.layers = new Map();
    this.marks.forEach((mark) => (mark.figure = this));

    const [outer, inner] = [this.parts, this.bones].map((parts) =>
      parts.map((part) => moving(part, this.seconds.length)),
    );
    this.meshes = [...outer, ...inner];
    this.#layer(inner.length ? "mesh" : "body", this.own).add(...outer);
    if (inner.length) this.#layer("bones", this.own).add(...inner).visible = false;
    inner.forEach((mesh) =>
      Object.assign(mesh.material, { depthTest: false, transparent: true, side: THREE.FrontSide }),
    );
    this.traces = this.#layer("traces", this.own);
    this.paths = new Map();
    this.pointTags = new Map();
    this.title = tag(this.label, "figure");
    this.title.element.style.borderColor = this.colour;
    this.root.add(this.own, this.title);
    for (const solid of this.setting) {
      const mesh = standing(solid),
        isBody = /^(key pose|where it fails)/.test(solid.layer);
      mesh.name = isBody ? solid.layer : solid.name;
      if (solid.layer.startsWith("key pose")) mesh.material.opacity /= 2; // its parts' tints add up
      mesh.nameAt = () => mesh.name;
      this.#layer(solid.layer.replace(/^key pose.*/, "key poses"), this.root).add(mesh);
    }
    for (const [name, place] of this.targets) {
      const label = tag(name);
      label.position.fromArray(place).applyMatrix4(this.own.matrix);
      this.layers.get("targets").add(label);
    }
  }

  #layer(name, parent) {
    if (!this.layers.has(name)) this.layers.set(name, parent.add(new Group()).children.at(-1));
    return this.layers.get(name);
  }

  get shown() {
    return this.meshes.some((mesh) => mesh.parent.visible);
  }

  /** A named point in the file's coordinates. It is NaN in a gap. */
  point(index, sample = this.sample) {
    return new Vector3().fromArray(this.points, 3 * (sample * this.names.length + index));
  }

  /** The points that are not in a gap, as their indices and places in the scene. */
  seen() {
    const all = this.names.map((_, index) => [
      index,
      this.point(index).applyMatrix4(this.own.matrix),
    ]);
    return all.filter(([, place]) => Number.isFinite(place.x));
  }

  /** The places of the points that are on the body, and not in a gap. */
  places() {
    const all = this.core.map((index) => this.point(index).applyMatrix4(this.own.matrix));
    return all.filter((place) => Number.isFinite(place.x));
  }

  /** A name, where that is now if it is a point, and what is marked about it. */
  describe(name) {
    const index = this.names.indexOf(name),
      place = index < 0 ? [NaN] : this.point(index).toArray();
    const where = place.map((value) => value.toFixed(4)).join(", ") + this.unit;
    const marks = this.active.filter((mark) => mark.names.includes(name));
    return [name, ...(place.some(Number.isNaN) ? [] : [where]), ...marks.map((mark) => mark.text)];
  }

  show(sample, { chosen, names, titles }) {
    this.sample = sample;
    this.active = this.marks.filter((mark) => mark.first <= sample && sample <= mark.last);
    const tints = new Map();
    for (const [kind, colour] of this.tints) {
      for (const mark of this.active)
        if (mark.kind === kind) mark.names.forEach((name) => tints.set(name, colour));
    }
    this.meshes.forEach((mesh) => mesh.show(sample, tints));

    const picked = this.names.indexOf(chosen),
      traced = picked < 0 ? this.traced : [picked];
    this.paths.forEach((path) => (path.visible = false));
    for (const index of traced) {
      const reach = this.traced.includes(index) ? Infinity : TRAIL,
        now = this.seconds[sample];
      const [first, last] = [now - reach, now + reach].map((time) => nearest(this.seconds, time));
      Object.assign(this.#path(index), { visible: true }).geometry.setDrawRange(
        2 * first,
        2 * (last - first),
      );
    }
    this.pointTags.forEach((one) => (one.visible = false));
    const named = this.traces.visible && this.names.length > 1; // a lone point has the title
    const seen = this.shown ? this.seen() : [];
    for (const [index] of seen) {
      const marked = tints.size <= MOST_NAMED && tints.has(this.names[index]);
      if (!(names || marked || index === picked || (named && traced.includes(index)))) continue;
      if (!this.pointTags.has(index))
        this.pointTags.set(index, this.own.add(tag("")).children.at(-1));
      const one = this.pointTags.get(index),
        name = this.names[index];
      one.visible = true;
      one.position.copy(this.point(index));
      one.element.textContent =
        index === picked ? this.describe(name).slice(0, 2).join("\n") : name;
      one.element.classList.toggle("chosen", index === picked);
    }
    this.title.visible = titles(this) && seen.length > 0;
    const places = this.places();
    if (places.length) {
      const top = Math.max(...places.map((place) => place.z));
      this.centre = places
        .reduce((sum, place) => sum.add(place), new Vector3())
        .divideScalar(places.length);
      this.title.position.copy(this.centre).setZ(top + 0.1 * this.size);
    }
  }

  /** The line through every sample of a point. It breaks at gaps, and takes the colour of fills. */
  #path(index) {
    if (this.paths.has(index)) return this.paths.get(index);
    const own = new Color(this.colour).multiplyScalar(0.6),
      colours = this.seconds.map(() => own);
    for (const { kind, names, first, last } of this.marks) {
      const shows = this.tints.has(kind) && names.includes(this.names[index]);
      if (shows) colours.fill(this.tints.get(kind), first, last + 1);
    }
    const places = this.seconds.map((_, sample) => this.point(index, sample));
    const ends = places.slice(1).flatMap((_, at) => [at, at + 1]);
    const whole = places.map((place, at) => Number.isFinite(place.x + places[at + 1]?.x));
    const shape = new THREE.BufferGeometry().setFromPoints(
      ends.map((at, end) => (whole[end >> 1] ? places[at] : NOWHERE)),
    );
    shape.setAttribute(
      "color",
      new THREE.Float32BufferAttribute(
        ends.flatMap((at) => colours[at].toArray()),
        3,
      ),
    );
    const path = new THREE.LineSegments(shape, new THREE.LineBasicMaterial({ vertexColors: true }));
    this.traces.add(path);
    this.paths.set(index, path);
    return path;
  }
}
