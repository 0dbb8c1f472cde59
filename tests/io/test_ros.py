import json

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from mcap_ros2.writer import Writer as McapWriter
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.interpolate import BPoly, CubicSpline

import brachis as bx
from brachis.curve import Curve

STATE, TRAJECTORY = "sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory"
STORE = get_typestore(Stores.ROS2_HUMBLE)
TIMES = np.array([0, 0.25, 0.75, 1.5])
SPLINE = CubicSpline(TIMES, [[0, 1], [0.2, 0.5], [0.9, 0.25], [1, 0]], bc_type="clamped")


@pytest.fixture
def plan():
    curve = Curve(TIMES, SPLINE(TIMES), SPLINE(TIMES, 1))
    return bx.Trajectory(SPLINE(TIMES), times=TIMES, names=["hip", "knee"], curve=curve)


def write_mcap(path, kind, messages):
    """Messages (topic, logged nanoseconds, fields), through another library's encoder."""
    with path.open("wb") as file, McapWriter(file) as writer:
        schema = writer.register_msgdef(kind, STORE.generate_msgdef(kind, ros_version=2)[0])
        for topic, logged, fields in messages:
            writer.write_message(topic, schema, fields, log_time=logged)
    return path


def state(seconds, **joints):
    header = {"stamp": {"sec": seconds, "nanosec": 0}}
    return {"header": header, "name": list(joints), "position": list(joints.values())}


def test_mcap_reads_our_plan_with_its_rates(plan, tmp_path):
    plan.write(tmp_path / "plan.mcap")
    with (tmp_path / "plan.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        ((schema, _, _, message),) = reader.iter_decoded_messages()
    assert (schema.name, message.joint_names) == (TRAJECTORY, ["hip", "knee"])
    moments = [point.time_from_start for point in message.points]
    assert_allclose([moment.sec + moment.nanosec / 1e9 for moment in moments], TIMES)
    for order, name in enumerate(["positions", "velocities", "accelerations"]):
        assert_allclose(
            [getattr(p, name) for p in message.points], SPLINE(TIMES, order), atol=1e-12
        )


@pytest.mark.parametrize("name", ["plan.json", "plan.mcap", "plan.db3", "bag"])
def test_a_plan_reads_back_with_its_curve(plan, tmp_path, name):
    plan.write(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    back, fine = bx.read(tmp_path / name), np.linspace(0, 1.5, 31)
    assert back.names == plan.names
    assert_allclose(back.at(fine), SPLINE(fine), atol=1e-12)


def test_json_has_the_fields_of_the_message(plan, tmp_path):
    plan[1:].write(tmp_path / "plan.json")
    message = json.loads((tmp_path / "plan.json").read_text())
    assert list(message) == ["header", "joint_names", "points"]
    assert message["points"][2]["time_from_start"] == {"sec": 1, "nanosec": 250_000_000}
    assert_allclose(message["points"][0]["velocities"], SPLINE(0.25, 1))


def test_json_of_other_tools_survives_saving(folder, read_text):
    points = [
        {"positions": [1], "effort": [5], "time_from_start": 0.5},
        {"positions": [2], "effort": [6], "time_from_start": {"secs": 1, "nsecs": 5}},
    ]
    message = {"header": {"frame_id": "base"}, "jointNames": ["a"], "points": points}
    take = read_text("a.json", json.dumps({"trajectory": message}))
    assert take.times.tolist() == [0.5, 1.000000005]
    take.write(folder / "out.json")
    saved = json.loads((folder / "out.json").read_text())
    assert saved["header"]["frame_id"] == "base"
    assert saved["points"][0]["effort"] == [5]
    assert saved["points"][0]["time_from_start"] == {"sec": 0, "nanosec": 500_000_000}
    points[1]["positions"].append(3)
    with pytest.raises(bx.FileError, match=r"points\[1\].positions has 2 values for 1 joints"):
        read_text("a.json", json.dumps(message))


def test_joints_are_matched_by_name(tmp_path):
    states = [state(7, a=1.0, b=2.0), state(9, b=6.0, a=5.0), state(8, a=3.0), state(9, c=0.5)]
    messages = [("/joint_states", index, one) for index, one in enumerate(states)]
    path = write_mcap(tmp_path / "a.mcap", STATE, [*messages, ("/hand", 9, state(1, d=1.0))])
    take = bx.read(path)
    assert (take.names, take.times.tolist()) == (("a", "b", "c"), [0, 1, 2])
    assert_array_equal(take.positions, [[1, 2, np.nan], [3, np.nan, np.nan], [5, 6, 0.5]])
    assert bx.read(path, part="/hand").names == ("d",)


def test_unset_stamps_give_way_to_the_log_time(tmp_path):
    messages = [("/arm", 10**18 + k * 10**7, state(0, a=float(k))) for k in range(3)]
    assert bx.read(write_mcap(tmp_path / "a.mcap", STATE, messages)).rate == 100


def test_a_later_command_replaces_what_it_overlaps(tmp_path):
    def command(*values):
        points = [{"positions": [v], "time_from_start": {"sec": k}} for k, v in enumerate(values)]
        return {"joint_names": ["a"], "points": points}

    messages = [("/arm", 10**9, command(1.0, 2.0, 3.0, 4.0)), ("/arm", 3 * 10**9, command(7.0))]
    take = bx.read(write_mcap(tmp_path / "a.mcap", TRAJECTORY, messages))
    assert take.positions.ravel().tolist() == [1, 2, 7]


@pytest.mark.parametrize("plugin", list(rosbag2.StoragePlugin))
def test_bag_folders_of_compressed_messages(tmp_path, plugin):
    types, writer = STORE.types, rosbag2.Writer(tmp_path / "bag", version=8, storage_plugin=plugin)
    writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/arm", STATE, typestore=STORE)
        for k in range(1, 4):
            header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](k, 0), "")
            message = types[STATE](header, ["a"], np.array([k / 2]), np.empty(0), np.empty(0))
            writer.write(connection, k, STORE.serialize_cdr(message, STATE))
    assert bx.read(tmp_path / "bag").positions.ravel().tolist() == [0.5, 1, 1.5]


def test_bags_without_joints_or_cut_short_are_refused(plan, tmp_path):
    path = write_mcap(tmp_path / "a.mcap", "std_msgs/msg/String", [("/chat", 1, {"data": "hi"})])
    with pytest.raises(bx.FileError, match="no messages of the type"):
        bx.read(path)
    plan.write(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(bx.FileError, match="cut short"):
        bx.read(path)
    plan.write(tmp_path / "bag")
    with pytest.raises(bx.FileError, match="It is a folder"):
        plan.write(tmp_path / "bag")


def message(times, states):
    """Each of `states` is a point's positions, then any velocities and accelerations."""
    keys = ["positions", "velocities", "accelerations"]
    points = [
        dict(zip(keys, np.asarray(state, float).tolist(), strict=False)) | {"time_from_start": time}
        for time, state in zip(times, states, strict=True)
    ]
    return {"joint_names": ["a", "b"][: len(states[0][0])], "points": points}


@pytest.mark.parametrize(("fields", "expected"), [(1, 0.25), (2, 0.15625), (3, 0.103515625)])
def test_the_fields_choose_a_line_a_cubic_or_a_quintic(read_text, fields, expected):
    states = [[[0], [0], [0]][:fields], [[1], [0], [0]][:fields]]
    take = read_text("a.json", json.dumps(message([0, 1], states)))
    assert take.at(0.25) == pytest.approx([expected], abs=1e-7)


@pytest.mark.filterwarnings("ignore:The motion ends with")
@pytest.mark.parametrize("suffix", ["json", "mcap", "npz"])
@pytest.mark.parametrize("seed", range(3))
def test_each_segment_follows_the_fields_that_both_its_ends_have(folder, read_text, seed, suffix):
    random = np.random.default_rng(seed)
    times = np.cumsum(np.r_[0, random.uniform(0.01, 1, 15)]).round(6).tolist()
    states = [random.normal(size=(random.choice([1, 2, 3, 3]), 2)) for _ in times]
    read_text("a.json", json.dumps(message(times, states))).write(folder / f"b.{suffix}")
    take = bx.read(folder / f"b.{suffix}")
    for k in range(15):
        shared = min(len(states[k]), len(states[k + 1]))
        exact = BPoly.from_derivatives(
            times[k : k + 2], [end[:shared] for end in states[k : k + 2]]
        )
        moments = np.linspace(times[k], times[k + 1], 40)
        assert_allclose(take.at(moments), exact(moments), rtol=0, atol=2e-7)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"velocities"', '"velocity"', "'velocity'.*velocities"),
        ('"velocities"', '"effort"', "not both have velocities"),
        ("[0.5]", "[null]", r"points\[0\].velocities"),
        ('{"joint', '{"multi_dof_joint_trajectory": {"points": [1]}, "joint', "multi-DOF"),
    ],
)
def test_what_a_controller_would_not_play_is_refused(read_text, old, new, words):
    text = json.dumps(message([0, 1], [[[0], [0.5], [0]], [[1], [0], [0]]]))
    with pytest.raises(bx.FileError, match=words):
        read_text("a.json", text.replace(old, new))


def test_a_log_becomes_a_message_that_the_controller_accepts(tmp_path):
    """It refuses efforts, a last velocity, a stamp that has passed and times that do not rise."""
    rates = {"velocity": [0.01], "effort": [3.0]}
    states = [("/joint_states", k, state(100 + k, a=k / 2) | rates) for k in range(3)]
    points = [{"positions": [k / 2], "time_from_start": {"sec": k}} for k in range(3)]
    command = {"header": {"stamp": {"sec": 100}}, "joint_names": ["a"], "points": points}
    for kind, logged in (STATE, states), (TRAJECTORY, [("/arm", 0, command)]):
        bx.read(write_mcap(tmp_path / "log.mcap", kind, logged)).write(tmp_path / "a.json")
        saved = json.loads((tmp_path / "a.json").read_text())
        assert saved["header"]["stamp"] == {"sec": 0, "nanosec": 0}
        assert saved["points"] == [
            {"velocities": [], "accelerations": [], "effort": []}
            | {"positions": [k / 2], "time_from_start": {"sec": k, "nanosec": 0}}
            for k in range(3)
        ]


def test_a_motion_that_ends_on_the_move_names_the_controller_s_setting(plan, tmp_path):
    with pytest.warns(bx.BrachisWarning, match="hip moving.*allow_nonzero_velocity"):
        plan[:3].write(tmp_path / "a.json")


def test_a_command_sets_out_from_where_the_last_had_got_to(tmp_path):
    def command(*points):
        listed = [{"positions": [v], "time_from_start": {"sec": k}} for k, v in points]
        return {"joint_names": ["a"], "points": listed}

    messages = [(1, command((0, 0.0), (4, 4.0))), (3, command((1, 0.0))), (9, command((2, 6.0)))]
    logged = [("/arm", seconds * 10**9, one) for seconds, one in messages]
    take = bx.read(write_mcap(tmp_path / "a.mcap", TRAJECTORY, logged))
    assert_allclose(take.at([1, 2, 3, 6, 8, 9]).ravel(), [1, 2, 0, 0, 0, 3], atol=1e-9)


@pytest.mark.parametrize("stamps", [(5, 6, 1, 2), (5, 5, 5, 5)])
def test_stamps_that_restart_or_stand_still_give_way_to_the_log_time(tmp_path, stamps):
    messages = [("/arm", k * 10**9, state(stamp, a=float(k))) for k, stamp in enumerate(stamps)]
    with pytest.warns(bx.BrachisWarning, match="stamps on /arm"):
        take = bx.read(write_mcap(tmp_path / "a.mcap", STATE, messages))
    assert take.positions.ravel().tolist() == take.times.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("ros", [1, 2])
def test_an_arm_and_its_gripper_may_share_an_echoed_topic(read_text, ros):
    rows = [(7, "a,b,1.0,2.0"), (7, "g,0.5,0.0,9.0"), (9, "b,a,4.0,3.0"), (8, "g,0.6,0.0,9.0")]
    if ros == 1:
        header = (
            "%time,field.header.stamp,field.name0,field.name1,field.position0,field.position1\n"
        )
        text = header + "".join(f"1,{time * 10**9},{row}\n" for time, row in rows)
    else:
        text = "".join(f"{time},0,base,{row}\n" for time, row in rows)
    take = read_text("a.csv", text)
    assert (take.names, take.times.tolist()) == (("a", "b", "g"), [0, 1, 2])
    assert_array_equal(take.positions, [[1, 2, 0.5], [np.nan, np.nan, 0.6], [3, 4, np.nan]])
    with pytest.raises(bx.FileError, match="Line"):
        read_text("a.csv", text.replace("4.0,3.0", "4.0"))


def test_the_curve_outlasts_a_robot_s_picking_its_joints(plan, tmp_path):
    arm, fine = bx.Robot.planar_chain(2), np.linspace(0, 1.5, 31)
    plan.names = arm.names[::-1]
    plan.write(tmp_path / "a.json")
    take = bx.read(tmp_path / "a.json", body=arm)
    assert_allclose(take.at(fine), SPLINE(fine)[:, ::-1], atol=1e-9)
