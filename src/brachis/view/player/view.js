// The 3-D view: lights, floor, camera, and what lies under the pointer.

import { CSS2DRenderer, OrbitControls, THREE } from "three";

const { Box3, Vector2, Vector3 } = THREE;
const FIELD = 32; // degrees across the view's shorter side
const NEAR_POINTER = 10; // pixels

function floor({ cells: [left, near, right, far], step, height, colour, shadows }) {
  const ends = [];
  for (let x = left; x <= right; x++) ends.push(new Vector3(x, near), new Vector3(x, far));
  for (let y = near; y <= far; y++) ends.push(new Vector3(left, y), new Vector3(right, y));
  const lines = new THREE.BufferGeometry().setFromPoints(ends);
  const grid = new THREE.LineSegments(lines, new THREE.LineBasicMaterial({ color: colour }));
  const sheet = new THREE.PlaneGeometry(right - left, far - near).translate(
    (left + right) / 2,
    (near + far) / 2,
    0,
  );
  const ground = new THREE.Mesh(
    sheet,
    new THREE.ShadowMaterial({ opacity: 0.13, depthWrite: false }),
  );
  grid.add(Object.assign(ground, { receiveShadow: true, visible: shadows }));
  grid.scale.setScalar(step);
  grid.position.z = height;
  return grid;
}

/** A light from above, which casts the shadows of all that is in a ball. */
function sun({ center, radius }) {
  const light = Object.assign(new THREE.DirectionalLight("white", 0.6), { castShadow: true });
  light.target.position.copy(center);
  light.position.set(-0.5, -0.3, 2).multiplyScalar(radius).add(center);
  light.shadow.mapSize.set(2048, 2048);
  Object.assign(light.shadow.camera, {
    left: -radius,
    right: radius,
    bottom: -radius,
    top: radius,
    near: 0,
    far: 6 * radius,
  });
  return [light, light.target];
}

/** Hide each label that would cover a more important one. Zooming in brings it back. */
function declutter(box) {
  const ranks = [".chosen", ".figure", ".tag"],
    kept = [];
  const tags = [...new Set(ranks.flatMap((rank) => [...box.querySelectorAll(rank)]))];
  tags
    .map((tag) => tag.getBoundingClientRect())
    .forEach((a, at) => {
      const covers = kept.some(
        (b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom,
      );
      tags[at].style.visibility = covers ? "hidden" : "";
      if (!covers && a.width) kept.push(a);
    });
}

export class View {
  /** `changed` asks for a new picture. */
  constructor(box, content, figures, changed) {
    Object.assign(this, { box, figures, size: content.camera.size });
    this.holds = content.camera.holds.map((point) => new Vector3(...point));
    this.toward = new Vector3(...content.camera.toward);
    this.renderer = new THREE.WebGLRenderer({
      canvas: box.querySelector("canvas"),
      antialias: true,
    });
    this.renderer.setClearColor("white");
    this.renderer.shadowMap.enabled = true;
    THREE.DefaultLoadingManager.onLoad = changed; // textures
    this.tags = new CSS2DRenderer();
    this.tags.sortObjects = false;
    box.append(this.tags.domElement);

    this.camera = new THREE.PerspectiveCamera();
    this.camera.up.set(0, 0, 1);
    const lamp = new THREE.DirectionalLight("white", 1.5);
    lamp.position.set(-0.4, 0.5, 0.75);
    this.camera.add(lamp, lamp.target);
    this.floor = floor(content.floor);
    const ball = new Box3().setFromPoints(this.holds).getBoundingSphere(new THREE.Sphere());
    this.scene = new THREE.Scene().add(
      this.camera,
      this.floor,
      new THREE.AmbientLight("white", 1.3),
    );
    this.scene.add(...sun(ball), ...figures.map((figure) => figure.root));
    this.reach = ball.radius;

    this.controls = new OrbitControls(this.camera, this.renderer.domElement);
    this.controls.zoomToCursor = true;
    this.controls.addEventListener("change", changed);
    this.controls.addEventListener("start", () => (this.moved = true));
    new ResizeObserver(() => this.#resize()).observe(box);
    this.#resize();
  }

  #resize() {
    const width = this.box.clientWidth || 1,
      height = this.box.clientHeight || 1;
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(width, height);
    this.tags.setSize(width, height);
    this.camera.aspect = width / height;
    this.slope = Math.tan((FIELD * Math.PI) / 360) / Math.min(this.camera.aspect, 1);
    this.camera.fov = (Math.atan(this.slope) * 360) / Math.PI;
    if (!this.moved) this.fit();
    if (this.figures[0].active) this.draw(); // a canvas is blank once its size is set
  }

  /** Stand back until everything, or the figure that is followed, fits the view. */
  fit() {
    const { camera, controls, followed } = this;
    const points = followed?.centre ? followed.places() : this.holds;
    if (!points.length) return;
    camera.position.copy(this.toward);
    camera.lookAt(0, 0, 0);
    const back = camera.quaternion.clone().invert(),
      seen = points.map((point) => point.clone().applyQuaternion(back));
    const middle = new Box3().setFromPoints(seen).getCenter(new Vector3());
    const margin = followed ? 0.25 * followed.size : 0.13 * this.size;
    const distances = seen.map((point) => {
      const { x, y, z } = point.sub(middle);
      return (
        z + Math.max((Math.abs(x) + margin) / camera.aspect, Math.abs(y) + margin) / this.slope
      );
    });
    controls.target.copy(middle).applyQuaternion(camera.quaternion);
    camera.position.copy(controls.target).addScaledVector(this.toward, Math.max(...distances));
    controls.update();
    this.moved = false;
    this.anchor = followed?.centre;
  }

  /** Keep a figure in the middle of the view, or none. */
  follow(figure) {
    this.followed = figure;
    this.fit();
  }

  draw() {
    const { camera, controls } = this,
      centre = this.followed?.centre;
    if (centre && this.anchor) {
      const shift = centre.clone().sub(this.anchor).setZ(0);
      camera.position.add(shift);
      controls.target.add(shift);
    }
    this.anchor = centre;
    const distance = camera.position.distanceTo(controls.target);
    Object.assign(camera, {
      near: distance / 100,
      far: 10 * (distance + this.reach),
    }).updateProjectionMatrix();
    this.renderer.render(this.scene, camera);
    this.tags.render(this.scene, camera);
    declutter(this.tags.domElement);
  }

  /** The figure and the name under the pointer. Markers and joints are small, so near is enough. */
  pick({ clientX, clientY }) {
    const { left, top, width, height } = this.box.getBoundingClientRect();
    const pointer = new Vector2(
      (2 * (clientX - left)) / width - 1,
      1 - (2 * (clientY - top)) / height,
    );
    let best = null,
      least = NEAR_POINTER;
    for (const figure of this.figures.filter((one) => one.shown && !one.solid)) {
      for (const [index, place] of figure.seen()) {
        const { x, y, z } = place.project(this.camera);
        const apart = Math.hypot((x - pointer.x) * width, (y - pointer.y) * height) / 2;
        if (apart < least && z < 1)
          [best, least] = [{ figure, name: figure.names[index], onBody: true }, apart];
      }
    }
    if (best) return best;
    const ray = new THREE.Raycaster(),
      hits = [];
    ray.setFromCamera(pointer, this.camera);
    for (const figure of this.figures) {
      figure.root.traverseVisible((mesh) => {
        const [hit] = mesh.nameAt ? ray.intersectObject(mesh, false) : [];
        // What can be seen through gives way to what is behind it.
        const depth = hit?.distance + (mesh.material?.transparent ? this.camera.far : 0);
        if (hit)
          hits.push({
            figure,
            depth,
            name: mesh.nameAt(hit),
            onBody: figure.meshes.includes(mesh),
          });
      });
    }
    return hits.sort((a, b) => a.depth - b.depth)[0];
  }
}
