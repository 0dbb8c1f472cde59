"""Small glTF files, and a player for them that follows the specification to the letter."""

import base64
import json
import struct

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

KINDS = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
TYPES = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
JOINTS = ["hips", "spine", "head", "thigh", "shin", "foot"]
PARENTS = [-1, 0, 1, 0, 3, 4]
ARMATURE, SKIN, HAT = 6, 7, 8  # the nodes after the joints
PNG = b"\x89PNG\r\n\x1a\n and so on"


class Asset:
    """A skinned figure in centimetres, with random axes at each joint, a morph target and a hat."""

    def __init__(self, seed=0):
        self.random, self.binary = np.random.default_rng(seed), b""
        self.json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.nodes = [
            {"name": name, "translation": self.random.uniform(-40, 40, 3).tolist()}
            | {"rotation": self.turns(1)[0].tolist()}
            for name in JOINTS
        ]
        self.nodes += [
            {"name": "Armature", "scale": [0.01] * 3, "rotation": [0.5**0.5, 0, 0, 0.5**0.5]}
            | {"translation": [0.3, 0.9, 0]},
            {"name": "skin", "mesh": 0, "skin": 0, "translation": [5, 5, 5]},
            {"name": "hat", "mesh": 1, "translation": [0, 9, 0]},
        ]
        for child, parent in [*enumerate([ARMATURE, *PARENTS[1:]]), (HAT, 2)]:
            self.nodes[parent].setdefault("children", []).append(child)
        self.vertices = self.random.normal(size=(9, 3)).astype("f4")
        self.bones = np.array([self.random.permutation(6)[:4] for _ in range(9)], "u1")
        self.weights = self.random.dirichlet(np.ones(4), 9).astype("f4")
        self.binds = np.tile(np.eye(4, dtype="f4"), (6, 1, 1))
        self.binds[:, :3] = self.random.normal(size=(6, 3, 4))
        position = self.add(self.vertices)
        skinned = {"POSITION": position, "TEXCOORD_0": self.add(self.vertices[:, :2])}
        skinned |= {"JOINTS_0": self.add(self.bones), "WEIGHTS_0": self.add(self.weights)}
        primitive = {"attributes": skinned, "material": 0, "targets": [{"POSITION": position}]}
        binds = self.add(self.binds.swapaxes(1, 2).reshape(6, 16))
        self.json |= {
            "nodes": self.nodes,
            "scenes": [{"nodes": [ARMATURE, SKIN]}],
            "meshes": [
                {"primitives": [primitive]},
                {"primitives": [{"attributes": {"POSITION": position}}]},
            ],
            "skins": [{"joints": list(range(6)), "inverseBindMatrices": binds}],
            "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
            "textures": [{"source": 0}],
            "images": [{"uri": "data:image/png;base64," + base64.b64encode(PNG).decode()}],
        }

    def turns(self, count):
        return Rotation.random(count, self.random).as_quat()

    def view(self, values):
        data = values.tobytes()
        where = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        self.json["bufferViews"].append(where)
        self.binary += data + bytes(-len(data) % 4)
        return len(self.json["bufferViews"]) - 1

    def add(self, values, **more):
        values = np.asarray(values, "f4" if np.asarray(values).dtype.kind == "f" else None)
        code = next(code for code, kind in TYPES.items() if values.dtype == kind)
        accessor = {"bufferView": self.view(values), "componentType": code, "count": len(values)}
        self.json["accessors"].append(accessor | {"type": KINDS[values[0].size]} | more)
        return len(self.json["accessors"]) - 1

    def key(self, name, node, path, times, values, way="LINEAR", **more):
        animations = self.json.setdefault("animations", [])
        if name not in [each["name"] for each in animations]:
            animations.append({"name": name, "channels": [], "samplers": []})
        animation = next(each for each in animations if each["name"] == name)
        target = {"node": node, "path": path}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        sampler = {"input": self.add(np.array(times, float)), "output": self.add(values, **more)}
        animation["samplers"].append(sampler | {"interpolation": way})
        return self

    def sway(self, name, frames=12, rate=30):
        """A smooth, baked animation of every joint, and of the morph target."""
        times = np.arange(frames) / rate
        for joint in range(len(JOINTS)):
            bends = 0.5 * np.sin(4 * times[:, None] + self.random.uniform(0, 6, 3))
            turns = Rotation.from_quat(self.nodes[joint]["rotation"]) * Rotation.from_rotvec(bends)
            self.key(name, joint, "rotation", times, turns.as_quat())
        self.key(name, 0, "translation", times, times[:, None] * [50, 0, 10])
        return self.key(name, SKIN, "weights", times[[0, -1]], [0.0, 1.0])

    def save(self, path, uri=None):
        buffer = {"byteLength": len(self.binary)}
        if path.suffix == ".gltf":
            inline = "data:application/gltf-buffer;base64," + base64.b64encode(self.binary).decode()
            path.write_text(json.dumps(self.json | {"buffers": [buffer | {"uri": uri or inline}]}))
            return path
        text = json.dumps(self.json | {"buffers": [buffer]}).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<II", len(text), 0x4E4F534A) + text
        body += struct.pack("<II", len(self.binary), 0x004E4942) + self.binary
        path.write_bytes(struct.pack("<III", 0x46546C67, 2, 12 + len(body)) + body)
        return path


class Player:
    def __init__(self, path):
        data = path.read_bytes()
        if path.suffix == ".gltf":
            self.json = json.loads(data)
            self.binary = base64.b64decode(self.json["buffers"][0]["uri"].split(",")[1])
        else:
            total, size = struct.unpack_from("<II", data, 8)
            assert (total, total % 4, size % 4) == (len(data), 0, 0)
            self.json, self.binary = json.loads(data[20 : 20 + size]), data[28 + size :]
        self.names = [each["name"] for each in self.json.get("animations", [])]

    def array(self, index):
        accessor = self.json["accessors"][index]
        start = self.json["bufferViews"][accessor["bufferView"]]["byteOffset"]
        width = next(width for width, kind in KINDS.items() if kind == accessor["type"])
        kind, count = TYPES[accessor["componentType"]], accessor["count"]
        return np.frombuffer(self.binary, kind, count * width, start).reshape(count, width)

    def played(self, name, time):
        """Each animated (node, path) at that time."""
        animation, values = self.json["animations"][self.names.index(name)], {}
        for channel in animation["channels"]:
            sampler, path = animation["samplers"][channel["sampler"]], channel["target"]["path"]
            times, keys = self.array(sampler["input"])[:, 0], self.array(sampler["output"])
            at, way = np.clip(time, times[0], times[-1]), sampler.get("interpolation")
            if way == "STEP" or len(times) == 1:
                value = keys[times <= np.float32(at)][-1]
            elif way == "CUBICSPLINE":
                k = min(np.searchsorted(times, at, "right"), len(times) - 1) * 3
                ends, slopes = keys[[k - 2, k + 1]], keys[[k - 1, k]]
                value = CubicHermiteSpline(times[k // 3 - 1 : k // 3 + 1], ends, slopes)(at)
            elif path == "rotation":
                value = Slerp(times, Rotation.from_quat(keys))(at).as_quat()
            else:
                value = np.array([np.interp(at, times, column) for column in keys.T])
            values[channel["target"]["node"], path] = value
        return values

    def world(self, name, time):
        """Each node's transform (N, 4, 4)."""
        nodes, played, own = self.json["nodes"], self.played(name, time), []
        for index, node in enumerate(nodes):
            node = node | {path: value for (k, path), value in played.items() if k == index}
            matrix = np.eye(4)
            matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix()
            matrix[:3, :3] *= node.get("scale", 1)
            matrix[:3, 3] = node.get("translation", 0)
            own.append(np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else matrix)
        parents = {child: k for k, node in enumerate(nodes) for child in node.get("children", [])}

        def placed(node):
            return placed(parents[node]) @ own[node] if node in parents else own[node]

        return np.array([placed(node) for node in range(len(nodes))])

    def points(self, name, times, names=JOINTS):
        listed = [node.get("name") for node in self.json["nodes"]]
        chosen = [listed.index(each) for each in names]
        return np.array([self.world(name, time)[chosen, :3, 3] for time in times])


def posed(mesh, skeleton, pose):
    """The vertices (V, 3) of a `SkinnedMesh` in a pose (D,), as its docstring defines them."""
    links = skeleton.tree.frames(pose)[skeleton.point_links[mesh.joints]]
    blend = np.einsum("vk,vkij->vij", mesh.weights, (links @ mesh.inverse_binds)[mesh.bones, :3])
    return np.einsum("vij,vj->vi", blend[..., :3], mesh.vertices) + blend[..., 3]
