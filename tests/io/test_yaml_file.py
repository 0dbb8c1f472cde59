import json
import math

import numpy as np
import pytest

import brachis as bx
from brachis.io.yaml_file import read_yaml


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.yaml").write_text(text)
        return read_yaml(tmp_path / "a.yaml")

    return read


def test_plain_values_are_those_of_yaml_1_2(read):
    found = read("[1e-3, -.5, 2., 010, 0x10, .inf, 1:30, no, True, ~, a.c3d:7, 2024-01-02, '1']")
    texts = ["a.c3d:7", "2024-01-02", "1"]
    assert found == [0.001, -0.5, 2.0, 10, 16, math.inf, "1:30", "no", True, None, *texts]
    assert read("a: !degrees 180\nb:\n---\n") == {"a": math.pi, "b": None}


@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"separators": ",:"}])
def test_json_is_read_to_the_last_digit(read, style):
    values = np.random.default_rng(0).normal(size=60) * 10.0 ** np.arange(-30, 30)
    contents = {"values": [*values.tolist(), 1e22, 7], "flags": [True, None], "name": "é/x"}
    assert read(json.dumps(contents, **style)) == contents


def test_a_merged_key_may_be_replaced(read):
    assert read("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\n'a': 3", 'line 3 is not valid YAML: found duplicate key "a"'),
        ("a: 1\nb: [2\nc: 3", "line 3"),
        ("a: !!bool maybe", "not valid YAML"),
        ("- " * 200_000, "not valid YAML"),
        ("[" * 200_000, "not valid YAML"),
    ],
    ids=["twice", "unclosed", "wrong tag", "deep block", "deep flow"],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(bx.FileError, match=message):
        read(text)


def test_repeated_values_keep_their_own_types(read):
    assert read("[1, '1', 1, !!str 1, &a 1, *a, -1, 1.0]") == [1, "1", 1, "1", 1, 1, -1, 1.0]
