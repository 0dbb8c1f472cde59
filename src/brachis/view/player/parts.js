// The three.js meshes for parts.py's parts. Each has `show(sample, tints)`, where `tints` maps
// labels to colours, and `nameAt(hit)`, which says what a ray has hit.

import { THREE } from "three";

const { Color, Matrix4, Quaternion, Vector3 } = THREE;
const [matrix, turn, tail, tip, scale] = [Matrix4, Quaternion, Vector3, Vector3, Vector3].map(
  (Kind) => new Kind(),
);
const Y = new Vector3(0, 1, 0),
  HIDDEN = new Matrix4().makeScale(0, 0, 0);
const TINTED = 1.6; // times its radius, so that a filled marker stands out

/** The matrix whose top three rows are the twelve numbers at an index. */
export function matrixAt(numbers, index, target = matrix) {
  return target.set(...numbers.slice(12 * index, 12 * index + 12), 0, 0, 0, 1);
}

function geometry([vertices, faces, smooth]) {
  const made = new THREE.BufferGeometry();
  made.setAttribute("position", new THREE.BufferAttribute(vertices, 3));
  made.setIndex(new THREE.BufferAttribute(Uint32Array.from(faces), 1));
  if (smooth) made.computeVertexNormals();
  return made;
}

function material(shape, more) {
  const flatShading = !shape.hasAttribute("normal");
  return new THREE.MeshLambertMaterial({ flatShading, side: THREE.DoubleSide, ...more });
}

/** Copies of a shape. `place(sample, index, tinted)` gives each one's matrix, which is NaN in a gap. */
function copies(shape, { labels, colour }, place) {
  const mesh = new THREE.InstancedMesh(shape, material(shape), labels.length),
    own = new Color(colour);
  mesh.nameAt = ({ instanceId }) => labels[instanceId];
  mesh.show = (sample, tints) => {
    labels.forEach((label, index) => {
      const placed = place(sample, index, tints.has(label));
      mesh.setMatrixAt(index, placed.elements.every(Number.isFinite) ? placed : HIDDEN);
      mesh.setColorAt(index, tints.get(label) ?? own);
    });
    mesh.instanceMatrix.needsUpdate = mesh.instanceColor.needsUpdate = true;
    mesh.boundingSphere = null;
  };
  return mesh;
}

const KINDS = {
  Balls(part) {
    const { points, radii } = part,
      sides = radii.length > 300 ? 8 : 16;
    return copies(
      new THREE.SphereGeometry(1, sides, 0.75 * sides),
      part,
      (sample, index, tinted) => {
        const radius = radii[index] * (tinted && part.name === "points" ? TINTED : 1);
        tail.fromArray(points, 3 * (sample * radii.length + index));
        return matrix.makeScale(radius, radius, radius).setPosition(tail);
      },
    );
  },

  Rods(part, samples) {
    const { points, edges, radii } = part,
      stride = points.length / samples;
    const shape = part.oval
      ? new THREE.SphereGeometry(1, 16, 12)
      : new THREE.CylinderGeometry(1, 1, 2, 10, 1, true);
    return copies(shape, part, (sample, index) => {
      tail.fromArray(points, sample * stride + 3 * edges[2 * index]);
      tip.fromArray(points, sample * stride + 3 * edges[2 * index + 1]).sub(tail);
      tail.addScaledVector(tip, 0.5);
      scale.set(radii[index], tip.length() / 2, radii[index]);
      return matrix.compose(tail, turn.setFromUnitVectors(Y, tip.normalize()), scale);
    });
  },

  Rigid(part) {
    return copies(geometry(part.surface), part, (sample) => matrixAt(part.frames, sample));
  },

  Skinned(
    { surface, bones, weights, joints, binds, frames, labels, colour, own_colour, texture, uv },
    samples,
  ) {
    const shape = geometry(surface),
      count = frames.length / (12 * samples);
    shape.setAttribute("skinIndex", new THREE.Uint16BufferAttribute(bones, 4));
    shape.setAttribute("skinWeight", new THREE.BufferAttribute(weights, 4));
    const look = material(shape, { color: own_colour ? `rgb(${own_colour})` : colour });
    if (texture) {
      shape.setAttribute("uv", new THREE.BufferAttribute(uv, 2));
      look.map = Object.assign(new THREE.TextureLoader().load(texture), {
        flipY: false,
        colorSpace: THREE.SRGBColorSpace,
      });
      look.map.wrapS = look.map.wrapT = THREE.RepeatWrapping;
    }
    const mesh = Object.assign(new THREE.SkinnedMesh(shape, look), {
      bindMode: THREE.DetachedBindMode,
    });
    const rig = labels.map(() => new THREE.Bone());
    mesh.bind(
      new THREE.Skeleton(
        rig,
        rig.map((_, bone) => matrixAt(binds, bone, new Matrix4())),
      ),
      new Matrix4(),
    );
    mesh.boundingSphere = new THREE.Sphere(new Vector3(), Infinity); // finding it would skin every vertex
    mesh.nameAt = ({ face }) => labels[bones[4 * face.a]];
    mesh.show = (sample) =>
      rig.forEach((bone, at) => matrixAt(frames, sample * count + joints[at], bone.matrixWorld));
    return mesh;
  },
};

export function moving(part, samples) {
  const labels = part.labels ?? [part.name];
  const mesh = KINDS[part.kind]({ ...part, labels }, samples);
  return Object.assign(mesh, { castShadow: true, frustumCulled: false });
}

/** An obstacle, a key pose or a target. */
export function standing({ surface, matrices, colours, opacity }) {
  const shape = geometry(surface),
    count = colours.length / 3,
    colour = new Color();
  const seeThrough = opacity < 1 && {
    opacity,
    transparent: true,
    depthWrite: false,
    side: THREE.FrontSide,
  };
  const mesh = new THREE.InstancedMesh(shape, material(shape, seeThrough), count);
  for (let index = 0; index < count; index++) {
    const [red, green, blue] = colours.subarray(3 * index, 3 * index + 3);
    mesh.setMatrixAt(index, matrixAt(matrices, index));
    mesh.setColorAt(index, colour.setRGB(red / 255, green / 255, blue / 255, THREE.SRGBColorSpace));
  }
  return mesh;
}
