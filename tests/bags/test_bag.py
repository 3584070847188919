import json
import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from reins_mcp.bags.log import on_best_clock
from reins_mcp.bags.sources import open_log
from reins_mcp.errors import InvalidArgumentError, NotFoundError
from tests.support.shared import shared

CORPUS = """ros1_usv_speed_step.bag ros1_turtlesim_bz2.bag ros1_sine_joint_states.bag ros1_no_messages.bag
ros1_unindexed.bag ros2_2020_metadata_v2 ros2_bare_talker.db3 ros2_db3_zstd_file ros2_iiwa_effort_control
ros2_mcap_turtlesim ros2_mcap_service_events ros2_split_no_metadata""".split()  # noqa: SIM905
POINT, TEXT = "geometry_msgs/msg/PointStamped", "std_msgs/msg/String"


def write_bag(folder, kind, count=6000, filler=100):
    """/point has x = 0, 1, 2... stamped every millisecond, and arriving up to 0.9 ms later."""
    version, _, compression = kind.partition("+")
    store = get_typestore(Stores.ROS1_NOETIC if version == "ros1" else Stores.ROS2_HUMBLE)
    if version == "ros1":
        writer, serialize = rosbag1.Writer(folder / "log.bag"), store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(folder / "log", version=9, storage_plugin=rosbag2.StoragePlugin[version])
        writer.set_compression(rosbag2.CompressionMode[compression or "NONE"], rosbag2.CompressionFormat.ZSTD)
        serialize = store.serialize_cdr
    types, random = store.types, np.random.default_rng(0)
    with writer:
        points = writer.add_connection("/point", POINT, typestore=store)
        texts = writer.add_connection("/text", TEXT, typestore=store)
        for index in range(count):
            stamp = types["builtin_interfaces/msg/Time"](100 + index // 1000, index % 1000 * 10**6)
            header = types["std_msgs/msg/Header"](*[index][: version == "ros1"], stamp, "")
            point = types[POINT](header, types["geometry_msgs/msg/Point"](index, 0, 0))
            time = 10**18 + index * 10**6 + index % 10 * 10**5
            writer.write(points, time, serialize(point, POINT))
            writer.write(texts, time, serialize(types[TEXT](random.bytes(filler).hex()), TEXT))
    return writer.path


@pytest.mark.parametrize("name", CORPUS)
def test_a_real_bag_gives_its_known_answers(name):
    expected = json.loads(shared("corpus/expected.json").read_text())["bags"][f"bags/{name}"]
    log = open_log(str(shared(f"corpus/bags/{name}")))
    overview = log.overview()
    if name == "ros1_turtlesim_bz2.bag":
        # The answer came through rosbag, which names a type by its checksum. This is what the file says.
        expected["topics"]["/tf"]["type"] = "tf/tfMessage"
    assert {t["name"]: {"type": t["type"], "count": t["count"]} for t in overview["topics"]} == expected[
        "topics"
    ]
    assert overview["message_count"] == expected["message_count"]
    assert overview["duration_sec"] == pytest.approx(expected["duration_ns"] / 1e9, abs=1e-9)
    assert list(log.warnings) == ["cut_off"] * (name == "ros1_unindexed.bag")
    if field := expected["field"]:
        stats = log.read([f"{field['topic']}.{field['path']}"])[0].stats()
        assert (stats["count"], stats["first"], stats["last"]) == (field["n"], field["first"], field["last"])
        assert stats["mean"] == pytest.approx(field["mean"])


def test_a_real_bag_without_definitions_gives_its_ros2_control_topics():
    log = open_log(str(shared("corpus/bags/ros2_iiwa_effort_control")))
    assert not [t["name"] for t in log.overview()["topics"] if "undecodable" in t]
    joint = log.read(["/dynamic_joint_states.joint_names[0]"])[0].text[0]
    dynamic, plain = log.read(
        [
            f"/dynamic_joint_states.interface_values[{joint}].values[position]",
            f"/joint_states.position[{joint}]",
        ]
    )
    assert np.isin(dynamic.values, plain.values).mean() > 0.95 and np.ptp(dynamic.values) > 0
    assert log.read(["/effort_controller/commands.data[1]"])[0].values.size == 512


@pytest.mark.parametrize(
    "kind",
    ["ros1", "ros1+LZ4", "SQLITE3", "SQLITE3+MESSAGE", "SQLITE3+FILE", "MCAP", "MCAP+STORAGE", "MCAP+FILE"],
)
def test_a_bag_is_read_whole_and_as_far_as_a_power_loss_left_it(tmp_path, kind):
    path = write_bag(tmp_path, kind, count=1500, filler=1000)
    whole = open_log(str(path))
    assert whole.read(["/point.point.x"])[0].values.tolist() == list(range(1500))
    assert not whole.warnings

    file = path if path.is_file() else next(path.glob("log*"))
    (path / "metadata.yaml").unlink() if path.is_dir() else None
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    cut = open_log(str(path))
    values = cut.read(["/point.point.x"])[0].values.tolist()
    assert 700 < len(values) < 1500
    assert values == list(range(len(values)))
    assert "cut_off" in cut.warnings


def test_messages_in_a_journal_are_read_and_the_bag_is_left_alone(tmp_path):
    file = next(write_bag(tmp_path, "SQLITE3", count=10).glob("*.db3"))
    database = sqlite3.connect(file, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages SELECT id + 100, topic_id, timestamp + 1, data FROM messages")
    crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    database.close()
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert open_log(str(crashed)).overview()["message_count"] == 40
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


@pytest.mark.parametrize("kind", ["ros1", "SQLITE3", "MCAP"])
def test_memory_follows_the_fields_and_progress_is_reported(tmp_path, kind):
    path = write_bag(tmp_path, kind, count=400, filler=50_000)
    reports = []
    tracemalloc.start()
    open_log(str(path), lambda fraction, _: reports.append(fraction)).read(["/point.point.x"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12e6
    assert len(reports) > 10 and reports == sorted(reports)


def test_fields_can_be_named_loosely_and_stamps_remove_the_jitter(tmp_path):
    log = open_log(str(write_bag(tmp_path, "ros1", count=50)))
    series = log.read(["/point/point/x", "point.x", "/point.header.stamp", "/point.header.stamp.nsecs"])
    assert [one.values[3] for one in series] == [3, 3, pytest.approx(100.003), 3e6]
    assert series[0].time[3] == pytest.approx(0.0033)
    stamped, clock = on_best_clock(series)
    assert (clock, stamped[0].time[3]) == ("header.stamp", pytest.approx(0.003))
    assert on_best_clock(log.read(["point.x", "data"]))[1] == "arrival"
    for wrong in ("/point.piont.x", "/piont.point.x", "/point.point"):
        with pytest.raises(NotFoundError, match="Did you mean /point"):
            log.read([wrong])


def test_what_is_not_one_bag_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InvalidArgumentError, match="holds no recordings"):
        open_log(str(tmp_path))
    for name in ("a.bag", "b.bag"):
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InvalidArgumentError, match="holds 2 recordings"):
        open_log(str(tmp_path))
    with pytest.raises(InvalidArgumentError, match="does not start as a bag"):
        open_log(str(tmp_path / "a.bag"))
    with pytest.raises(NotFoundError, match="Did you mean"):
        open_log(str(tmp_path / "a.bagg"))
