"""A stale count, or a file that stops early, gives the whole frames that are there."""

import warnings

import pytest
from numpy.testing import assert_array_equal

import brachis as bx
from tests.io.samples import TEXTS

COUNTS = {
    "take.bvh": "Frames: {}",
    "take.trc": "\t   {}\t",
    "take.mot": "nRows={}",
    "motive.csv": "Frames,{}",
    "qualisys.tsv": "FRAMES\t{}",
}


@pytest.mark.parametrize("stated", [0, 2, 4, 999_999_999_999])
@pytest.mark.parametrize("name", COUNTS)
def test_the_rows_count_and_not_the_header(folder, read_text, name, stated):
    text = TEXTS[name].replace(COUNTS[name].format(3), COUNTS[name].format(stated))
    with pytest.warns(bx.BrachisWarning, match=f"{name}: Its header counts {stated:,} frames"):
        take = read_text(f"stale {name}", text)
    assert_array_equal(take.positions, bx.read(folder / name).positions)
    take.write(folder / name)
    assert bx.read(folder / name).source.notes == []


@pytest.mark.parametrize("name", [*COUNTS, "take.amc", "vicon.csv", "log.csv"])
def test_a_file_that_stops_inside_a_frame_loses_only_that_one(folder, read_text, name):
    whole = bx.read(folder / name)
    text = TEXTS[name].rstrip()
    with pytest.warns(bx.BrachisWarning) as caught:
        take = read_text(name, text[: text.rindex("\n") + 6])
    assert "stops inside the frame at line" in str(caught[0].message)
    assert_array_equal(take.positions, whole.positions[:2])
    take.write(folder / name)
    with warnings.catch_warnings(action="error"):
        assert len(bx.read(folder / name)) == 2


@pytest.mark.filterwarnings("ignore::brachis.BrachisWarning")
@pytest.mark.parametrize("name", COUNTS)
def test_no_cut_before_the_last_counted_frame_gives_a_wrong_number(folder, read_text, name):
    whole, text = bx.read(folder / name), TEXTS[name]
    ends = [index + 1 for index, letter in enumerate(text) if letter == "\n"]
    for end in range(ends[-3] + 8, ends[-2] + 1):
        take = read_text(name, text[:end])
        assert_array_equal(take.positions, whole.positions[: 1 + (end == ends[-2])])
