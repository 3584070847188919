"""Each kind of awkward bag, written with other names and layouts, gives back what was written."""

import itertools
import sqlite3
import struct

import pytest
from google.protobuf import descriptor_pb2, message_factory
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from rosbags import rosbag1

from reins_mcp.bags.sources import open_log
from reins_mcp.errors import InvalidArgumentError, NotFoundError
from tests.bags.bag_files import FORMATS, START_NS, cdr, json_channel, write_mcap, write_ros

few = settings(max_examples=12, phases=[Phase.generate])
one_of = st.sampled_from
numbers = st.lists(st.floats(-1e6, 1e6), min_size=12, max_size=30)
PERIOD_NS = 25_000_000


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    folder, count = tmp_path_factory.mktemp("bags"), itertools.count()
    return lambda suffix="": folder / f"run{next(count)}x{suffix}"


def timed(payloads, start_ns=START_NS):
    return [(start_ns + k * PERIOD_NS, payload) for k, payload in enumerate(payloads)]


def values_of(path, field):
    return open_log(path).read([field])[0].values.tolist()


def write_ros1(path, definition, payloads):
    with rosbag1.Writer(path) as writer:
        connection = writer.add_connection("/loop", "own/msg/Loop", msgdef=definition, md5sum="1" * 32)
        for time_ns, payload in timed(payloads):
            writer.write(connection, time_ns, payload)
    return str(path)


@few
@given(one_of(FORMATS), numbers, one_of(["elbow", "joint_2", "left-wheel"]), st.randoms())
def test_a_joint_is_followed_by_its_name_and_an_index_is_warned_of(new_path, form, values, joint, random):
    messages = []
    for k, value in enumerate(values):
        joints = [(joint, value), *random.sample([("wrist", 7), ("lift", 8)], 2)]
        joints = dict(joints if k == 0 else random.sample(joints, 3))
        for delay, state in enumerate([joints, {"finger": 9}]):
            message = {"name": list(state), "position": list(state.values())}
            messages.append((k + delay / 2, "/joint_states", "sensor_msgs/msg/JointState", message))
    log = open_log(write_ros(new_path(), form, messages))
    assert log.read([f"/joint_states.position[{joint}]"])[0].values.tolist() == values
    assert not log.warnings
    (indexed,) = log.read(["/joint_states.position[0]"])
    assert indexed.values.tolist() == [values[round(t)] for t in indexed.time]
    assert f"position[{joint}]" in log.warnings["mixed_index"]
    with pytest.raises(NotFoundError, match=joint):
        log.read([f"/joint_states.position[{joint}x]"])


@few
@given(numbers, one_of(["base_link", "/base_link"]), one_of(FORMATS[1:]))
def test_a_frame_is_followed_by_its_name(new_path, values, frame, form):
    def transforms(k, value):
        own = {"child_frame_id": frame, "transform": {"translation": {"x": value}}}
        return {"transforms": [{"child_frame_id": "w" * (k % 3 + 1)}] * (k % 2) + [own]}

    messages = [(k, "/tf", "tf2_msgs/msg/TFMessage", transforms(k, v)) for k, v in enumerate(values)]
    path = write_ros(new_path(), form, messages)
    assert values_of(path, "/tf.transforms[base_link].transform.translation.x") == values


@few
@given(one_of(FORMATS), numbers, st.lists(st.text("ab/é", max_size=9), min_size=1, max_size=4))
def test_a_field_behind_texts_of_changing_length_is_read(new_path, form, values, frames):
    """Messages of one length may still differ in where their fields lie."""
    messages = []
    for k, value in enumerate(values * 4):
        names = {"header": {"frame_id": frames[k % len(frames)]}, "child_frame_id": frames[-k % len(frames)]}
        odometry = {**names, "twist": {"twist": {"angular": {"z": value}}}}
        messages.append((k, "/odom", "nav_msgs/msg/Odometry", odometry))
    assert values_of(write_ros(new_path(), form, messages), "/odom.twist.twist.angular.z") == values * 4


@few
@given(
    numbers,
    one_of(["RPM", "Kp", "setPoint", "x"]),
    one_of(["\n", "\r\n"]),
    one_of(["", "# in rad/s", "uint8 ON=1", "string NAME = a # b"]),
    st.binary(max_size=3),
)
def test_a_ros1_definition_and_its_messages_are_taken_as_ros_takes_them(
    new_path, values, name, end, more, extra
):
    definition = end.join([more, "int32 PWM  # duty", f"float64 {name}", ""])
    payloads = [struct.pack("<id", 3, value) + extra for value in values]
    log = open_log(write_ros1(new_path(".bag"), definition, payloads))
    assert log.fields("/loop") == ["PWM", name]
    assert log.read([f"/loop.{name}"])[0].values.tolist() == values
    assert list(log.warnings) == ["extra_bytes"] * bool(extra)


@few
@given(numbers, st.integers(1, 8), one_of([640, 12.5, 1.7e9]))
def test_messages_from_before_the_first_clock_do_not_stretch_the_time(new_path, values, count, start):
    early = [(0, cdr("d", -1))] * count
    messages = early + timed((cdr("d", value) for value in values), round(start * 1e9))
    channel = ("std_msgs/msg/Float64", "ros2msg", b"float64 data", "cdr", messages)
    log = open_log(write_mcap(new_path(".mcap"), {"/v": channel}))
    assert log.overview()["duration_sec"] == pytest.approx((len(values) - 1) * 0.025)
    assert log.read(["/v.data"])[0].values.tolist() == values
    assert log.warnings["zero_time"].startswith(f"{count} messages")


@few
@given(numbers, one_of(["PidState", "JointControllerState"]))
def test_a_bag_without_definitions_gives_its_control_messages(new_path, values, name):
    # A header with an empty frame, and then doubles. A PidState has a duration before them.
    field, layout, before, after = {
        "PidState": ("error", "iII4xiI", (0, 0, 1, 0, 0), 10),
        "JointControllerState": ("process_value", "iII4xd", (0, 0, 1, 0), 8),
    }[name]
    ending = "?" * (name == "JointControllerState")
    with sqlite3.connect(path := new_path(".db3")) as database:
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format)")
        database.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        database.execute("INSERT INTO topics VALUES(1, '/state', ?, 'cdr')", [f"control_msgs/msg/{name}"])
        rows = (
            cdr(f"{layout}{after + 1}d{ending}", *before, v, *[0] * (after + len(ending))) for v in values
        )
        database.executemany("INSERT INTO messages VALUES(NULL, 1, ?, ?)", timed(rows))
    database.close()
    assert values_of(str(path), f"/state.{field}") == values


@few
@given(
    numbers,
    one_of(
        [
            ("ros2msg", b"own/Missing part", "cdr"),
            ("ros2msg", b"\xff\xfe not ; a definition", "cdr"),
            ("ros2idl", b"module {", "cdr"),
            ("", b"", "cdr"),
            ("protobuf", b"\x01", "protobuf"),
            ("flatbuffer", b"", "flatbuffer"),
            ("jsonschema", b"{}", "json"),
        ]
    ),
    one_of(["/a", "/z"]),
)
def test_a_topic_that_cannot_be_decoded_hides_no_other(new_path, values, broken, topic):
    good = ("std_msgs/msg/Float64", "ros2msg", b"float64 data", "cdr", timed(cdr("d", v) for v in values))
    channels = {topic: ("own/msg/Odd", *broken, timed([b"\xff\1\2"] * 3)), "/v": good}
    log = open_log(write_mcap(new_path(".mcap"), channels))
    assert [each["name"] for each in log.overview()["topics"] if "undecodable" in each] == [topic]
    assert log.read(["/v.data"])[0].values.tolist() == values
    with pytest.raises(InvalidArgumentError, match="cannot be decoded"):
        log.read([f"{topic}.data"])


@few
@given(numbers, one_of(["speed", "Motor_RPM", "y"]))
def test_json_and_protobuf_are_read_with_their_zeros(new_path, values, name):
    values = [0.0, *values]
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="loop.proto", package="own", syntax="proto3")
    file.message_type.add(name="State").field.add(name=name, number=1, type=kinds.TYPE_DOUBLE)
    holder = file.message_type.add(name="Loop")
    holder.field.add(name="state", number=2, type=kinds.TYPE_MESSAGE, type_name=".own.State")
    loop = message_factory.GetMessages([file])["own.Loop"]
    schema = descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    payloads = timed(loop(state={name: value}).SerializeToString() for value in values)
    channels = {
        "/proto": ("own.Loop", "protobuf", schema, "protobuf", payloads),
        "json": json_channel((k, {"state": {name: value}}) for k, value in enumerate(values)),
    }
    path = write_mcap(new_path(".mcap"), channels)
    assert values_of(path, f"/proto.state.{name}") == values_of(path, f"/json.state.{name}") == values
