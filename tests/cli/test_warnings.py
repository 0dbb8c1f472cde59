import json

import pytest

import brachis as bx
from brachis.cli.main import main
from brachis.errors import warn


@pytest.mark.parametrize("count", [1, 6])
def test_each_warning_is_one_line_and_is_in_the_report(tmp_path, monkeypatch, capfd, count):
    plan = bx.plan

    def warning_plan(**problem):
        warn("Shared.")
        warn("Shared.")
        warn(f"Only\nseed {problem['seed']}.")
        return plan(**problem)

    monkeypatch.setattr(bx, "plan", warning_plan)
    files = [tmp_path / f"{seed}.yaml" for seed in range(count)]
    for seed, file in enumerate(files):
        file.write_text(f"start: [0]\ngoal: [1]\nseed: {seed}")
    output = tmp_path / ("plans" if count > 1 else "plan.npz")
    assert main(["plan", *map(str, files), "-o", str(output), "--json"]) == 0
    printed = capfd.readouterr()
    expected = [*(f"Only seed {seed}." for seed in range(count)), "Shared."]
    assert sorted(printed.err.splitlines()) == [f"brachis: warning: {one}" for one in expected]
    assert sorted(json.loads(printed.out)["warnings"]) == expected
