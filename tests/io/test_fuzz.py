"""Damaged files are read or refused with our own error, and what is read can be saved."""

import os
import random
import re
from contextlib import suppress

import pytest

import brachis as bx
from brachis.io.gltf.mesh import skinned_meshes
from tests.io.gltf_samples import Asset
from tests.io.samples import TEXTS, walk

ROUNDS = int(os.environ.get("BRACHIS_FUZZ_ROUNDS", "60"))
WRITTEN = ["a.c3d", "a.npz", "a.npy", "a.json", "a.mcap", "a.db3"]
ASSETS = ["a.glb", "a.gltf"]
VALUES = [None, -1, 0, 1, 3, 2**40, 10**400, 0.5, 1e300, True, "", "x", [], [0], [[]], {}, [{}]]
WORDS = b'|0|-1|nan|inf|1e999|1e308|1e-320|99999999999999999999|"|{|}|[]|null|\n|\t|,|;|#|\xff'


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, kind = (
            chance.randrange(min(len(data), chance.choice([24, 1200, 10**9])) or 1),
            chance.random(),
        )
        lines, words = data.split(b"\n"), list(re.finditer(rb"[\w.]+", data))
        if kind < 0.1:
            data = data[:at]
        elif kind < 0.4:
            data = (
                data[:at] + bytes([chance.choice([0, 255, chance.randrange(256)])]) + data[at + 1 :]
            )
        elif kind < 0.5:
            data = data[:at] + data[at + chance.randint(1, 30) :]
        elif kind < 0.7:
            lines[chance.randrange(len(lines))] = chance.choice([b"", *lines])
            data = b"\n".join(lines)
        elif words:
            word = chance.choice(words)
            data = data[: word.start()] + chance.choice(WORDS.split(b"|")) + data[word.end() :]
    return data


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
@pytest.mark.parametrize("name", [*TEXTS, *WRITTEN, *ASSETS])
def test_only_our_errors(folder, name):
    path, chance, refused = folder / name, random.Random(name), 0
    if name in WRITTEN:
        walk(0, frames=5, markers=2, gaps=False).write(path)
    elif name in ASSETS:
        Asset().sway("a", 3).save(path)
    whole, target = path.read_bytes(), folder / name.replace(".asf", ".amc")
    for _ in range(ROUNDS):
        path.write_bytes(damaged(whole, chance))
        try:
            take = bx.read(target)
        except bx.FileError as error:
            assert str(folder) in str(error)
            refused += 1
            continue
        with suppress(bx.FileError):
            take.write(folder / f"out{target.suffix}")
    assert refused


def places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
def test_gltf_with_any_value_in_any_place(tmp_path):
    asset, chance, read = Asset().sway("a", 3), random.Random(0), 0
    everywhere = list(places(asset.json))
    for _ in range(5 * ROUNDS):
        holder, key = chance.choice(everywhere)
        sound, holder[key] = holder[key], chance.choice(VALUES)
        with suppress(bx.BrachisError):
            take = bx.read(asset.save(tmp_path / "a.glb"))
            read += 1
            for written in take, take[-1:], bx.Trajectory(take.positions, 30, body=take.body):
                written.write(tmp_path / "b.glb")
            skinned_meshes(take.body)
        holder[key] = sound
    assert 0 < read < 5 * ROUNDS
