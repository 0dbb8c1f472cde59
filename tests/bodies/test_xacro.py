import shutil
from importlib.util import spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

import brachis as bx
from brachis.io.robot.xacro_file import evaluate
from tests.bodies.robots import joint, link

xacro = pytest.importorskip("xacro")


def write(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<robot name="x" xmlns:xacro="http://www.ros.org/wiki/xacro">{body}</robot>')
    return path


def test_macros_includes_arguments_yaml_and_packages(tmp_path):
    write(
        tmp_path / "parts" / "urdf" / "macros.xacro",
        '<xacro:macro name="segment" params="n length">'
        + link("l${n}")
        + joint("j${n}", "l${n - 1}", "l${n}", xyz="${length} 0 0", rpy="0 0 ${sizes.turn}")
        + "<xacro:if value=\"${n &lt; int(xacro.arg('count'))}\">"
        + '<xacro:segment n="${n + 1}" length="${length / 2**1}"/></xacro:if></xacro:macro>',
    )
    (tmp_path / "parts" / "sizes.yaml").write_text("first: 0.4\nturn: !degrees 90\n")
    file = write(
        tmp_path / "cell" / "robot.urdf.xacro",
        """<xacro:arg name="count" default="1"/>
        <xacro:include filename="$(find parts)/urdf/macros.xacro"/>
        <xacro:property name="sizes" value="${xacro.load_yaml('$(find parts)/sizes.yaml')}"/>
        <link name="l0"/><xacro:segment n="1" length="${sizes['first'] * math.cos(2 * pi)}"/>
        <xacro:if value="$(eval count == 7)"><link name="loose"/></xacro:if>""",
    )
    assert bx.Robot.from_urdf(file).names == ("j1",)
    robot = bx.Robot.from_urdf(file, arguments={"count": 3})
    np.testing.assert_allclose(robot.points(np.zeros(3))[-1], [0.3, 0.2, 0], atol=1e-15)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("$(find nowhere)", "package 'nowhere'"),
        ("$(arg kind)", "argument 'kind'"),
        ("${width}", "width"),
        ("${open('MARK', 'w')}", "open"),
        ("$(eval open)", "'open' is not defined"),
        ("${(lambda: 1)()}", "Lambda is not allowed"),
        ("${[x.__class__ for x in [1]]}", "__class__"),
        ("${python.vars(xacro)}", "vars"),
        ("${9 ** 9 ** 9}", "range"),
    ],
)
def test_faults_and_code_are_refused(tmp_path, value, message):
    mark = tmp_path / "mark"
    file = write(tmp_path / "bad.xacro", link(value.replace("MARK", str(mark))))
    with pytest.raises(bx.FileError, match=f"(?s)bad.xacro.*{message}"):
        bx.Robot.from_urdf(file)
    assert not mark.exists()


def test_ordinary_expressions_keep_their_python_meaning():
    symbols = {"side": "left_arm", "table": {"a": [1, 2]}}
    assert evaluate("side.split('_')[0] if 'a' in table else -1", symbols) == "left"
    assert evaluate("[x ** 2 for x in table.a if x > 1] + [table.get('b', 7 // 2)]", symbols) == [
        4,
        3,
    ]


def test_arguments_are_typed_as_on_a_command_line_and_a_misspelt_one_is_refused(tmp_path):
    body = link("a") + link("b") + joint("$(arg name)_$(arg gripper)", "a", "b")
    file = write(tmp_path / "r.xacro", '<xacro:arg name="gripper" default="false"/>' + body)
    assert bx.Robot.from_urdf(file, arguments={"name": "j", "gripper": True}).names == ("j_true",)
    with pytest.raises(bx.InputError, match=r"'griper'\. Valid names: gripper"):
        bx.Robot.from_urdf(file, arguments={"name": "j", "griper": True})
    with pytest.warns(bx.BrachisWarning, match="no xacro argument 'use_sim'"):
        bx.Robot.from_urdf(file, arguments={"name": "j", "use_sim": True})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("safe_eval", "guarded_eval"),
        ("return safe_eval(eval_text(s, symbols), symbols)", "return eval(s, symbols)"),
        ("from copy import deepcopy", "from .substitution_args import _eval"),
        ("'abs', 'all',", "'abs', 'all', 'open',"),
    ],
)
def test_the_guard_fails_closed_if_xacro_changes(tmp_path, monkeypatch, old, new):
    changed = shutil.copytree(Path(xacro.__file__).parent, tmp_path / "xacro") / "__init__.py"
    assert old in changed.read_text()
    changed.write_text(changed.read_text().replace(old, new))
    monkeypatch.setattr(xacro, "__spec__", spec_from_file_location("xacro", changed))
    mark = tmp_path / "mark"
    file = write(tmp_path / "r.xacro", link(f"${{python.open('{mark}', 'w')}}"))
    with pytest.raises(bx.FileError, match=r"Install xacro 2\.2|\.open does not exist"):
        bx.Robot.from_urdf(file)
    assert not mark.exists()
