"""Files and pictures out of a recording. Upstream readers judge the files."""

import base64
import csv
import io
import json
from pathlib import Path

import duckdb
import mcap.reader
import pytest
from PIL import Image
from rosbags.highlevel import AnyReader

from tests.bags.bag_files import FORMATS, START_NS, json_channel, write_mcap, write_ros

pytestmark = pytest.mark.xdist_group("recordings-exporting")

SPEED = "twist.twist.linear.x"


@pytest.fixture(scope="module")
def bag(write_run, tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("bag") / "run", "SQLITE3")


async def export(server, source, path, **choice):
    return await server.ok("export_recording", bag_path=source, output_path=str(path), **choice)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_bag(path):
    with AnyReader([path]) as reader:
        return [(c.topic, ns, reader.deserialize(data, c.msgtype)) for c, ns, data in reader.messages()]


@pytest.mark.parametrize("suffix", [".mcap", ".bag"])
@pytest.mark.parametrize("form", FORMATS)
async def test_a_bag_is_converted_whole_or_cut(server, write_run, run, form, suffix, tmp_path):
    source = write_run(tmp_path / "a", form)
    whole = await export(server, source, tmp_path / f"whole{suffix}")
    assert whole["row_count"] == len(read_bag(tmp_path / f"whole{suffix}")) == len(read_bag(Path(source)))
    await export(server, source, path := tmp_path / f"cut{suffix}", topics=["odom"], start_sec=1, end_sec=2)
    assert [(topic, ns, each.twist.twist.linear.x) for topic, ns, each in read_bag(path)] == [
        ("/odom", START_NS + k * 50_000_000, run["speed"][k]) for k in range(20, 41)
    ]
    if suffix == ".mcap":
        with path.open("rb") as file:
            assert len(list(mcap.reader.make_reader(file, validate_crcs=True).iter_messages())) == 21


async def test_fields_topics_and_sql_make_a_table(server, bag, run, tmp_path):
    result = await export(server, bag, tmp_path / "a.csv", fields=[f"/odom.{SPEED}"], end_sec=1)
    found = [list(map(float, row.values())) for row in read_csv(result["output_path"])]
    assert found == [pytest.approx([run["t"][k], run["speed"][k]]) for k in range(result["row_count"])]
    assert result["row_count"] == 21
    await export(server, bag, tmp_path / "b.parquet", topics=["/odom"])
    speeds = duckdb.read_parquet(str(tmp_path / "b.parquet")).select(f'"{SPEED}"').fetchall()
    assert [speed for (speed,) in speeds] == run["speed"].tolist()
    await export(server, bag, tmp_path / "c.CSV")
    whole = read_csv(tmp_path / "c.CSV")
    assert [float(row["/cmd_vel.linear.x"]) for row in whole if row["/cmd_vel.linear.x"]] == list(
        run["speed"]
    )
    assert (len(whole), whole == sorted(whole, key=lambda row: float(row["t"]))) == (2 * 189 + 19 + 5, True)
    await export(server, bag, tmp_path / "d.csv", sql='SELECT count(*) AS n FROM "/odom";', start_sec=9)
    assert read_csv(tmp_path / "d.csv") == [{"n": "20"}]
    for name, column in {"a.csv": f"/odom.{SPEED}", "b.parquet": SPEED}.items():
        again = await server.ok("inspect_bag", bag_path=str(tmp_path / name), fields=[column])
        assert (again["time_column"], again["stats"][column]["first"]) == ("t", run["speed"][0])


async def test_text_stays_text_in_a_spreadsheet(server, bag, tmp_path):
    await export(server, bag, tmp_path / "a.csv", sql='SELECT data AS "=a", -t AS n FROM "/note"')
    found = read_csv(tmp_path / "a.csv")
    assert [row["'=a"] for row in found] == ["'=1+1", "'-2 m", "'@home", 'say "hi", twice\nor é', "'\tx"]
    assert found[0]["n"] == "-0.51"


@pytest.mark.parametrize("suffix", [".mcap", ".bag"])
async def test_a_table_becomes_a_topic_for_each_column(server, suffix, tmp_path):
    (tmp_path / "a.csv").write_text("time_ms,speed (rpm),state\n0,1.5,idle\n250,,run\n")
    await export(server, str(tmp_path / "a.csv"), path := tmp_path / f"b{suffix}")
    assert sorted((topic, ns - 10**9, message.data) for topic, ns, message in read_bag(path)) == [
        ("/speed_rpm", 0, 1.5),
        ("/state", 0, "idle"),
        ("/state", 250_000_000, "run"),
        ("/time_ms", 0, 0),
        ("/time_ms", 250_000_000, 250),
    ]


async def test_json_goes_into_a_ros1_bag_as_its_values(server, tmp_path):
    source = write_mcap(
        tmp_path / "a.mcap", {"/a": json_channel([(1, {"v": 2})]), "/b": json_channel([(2, {})])}
    )
    await export(server, source, tmp_path / "b.bag")
    assert [(topic, ns, each.data) for topic, ns, each in read_bag(tmp_path / "b.bag")] == [
        ("/a/v", START_NS + 10**9, 2)
    ]


async def test_nothing_is_overwritten_and_a_failure_leaves_no_file(server, bag, tmp_path):
    (kept := tmp_path / "kept.csv").write_text("mine")
    for path, choice in [
        (kept, {}),
        (kept / "a.csv", {}),
        (tmp_path / "a.txt", {}),
        (Path(bag) / "a.mcap", {}),
        (tmp_path / "a.mcap", {"topics": ["/odon"]}),
        (tmp_path / "a.bag", {"start_sec": 99}),
        (tmp_path / "a.csv", {"start_sec": 99}),
        (tmp_path / "a.csv", {"start_sec": 2, "end_sec": 1}),
        (tmp_path / "a.csv", {"fields": ["/odom.speed"]}),
        (tmp_path / "a.csv", {"sql": "SELECT error('late') FROM range(9)"}),
        (tmp_path / "a.bag", {"sql": "SELECT 1 AS no_time"}),
    ]:
        result = await server.call("export_recording", bag_path=bag, output_path=str(path), **choice)
        assert not result["success"], (path, choice)
        assert "worker" not in result["error"], result
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "mine")
    relative = await export(server, bag, "sub/a.csv", topics=["/note"])
    assert relative["output_path"] == str(server.home / "bags/sub/a.csv")


@pytest.mark.parametrize("form", FORMATS)
async def test_the_frame_nearest_to_a_time_is_shown(server, bag, form, tmp_path):
    def frame(red):
        return {"width": 8, "height": 6, "step": 24, "encoding": "bgr8", "data": [0, 0, red] * 48}

    packed = io.BytesIO()
    Image.new("RGB", (8, 6), (0, 200, 0)).save(packed, "PNG")
    rear = {"format": "png", "data": list(packed.getvalue())}
    messages = [(k, "/camera/image_raw", "sensor_msgs/msg/Image", frame(50 * k)) for k in range(5)]
    messages.append((1, "/rear/compressed", "sensor_msgs/msg/CompressedImage", rear))
    path = write_ros(tmp_path / "a", form, messages)

    async def look(**arguments):
        reply = await server.client.call_tool("get_recording_image", {"bag_path": path, **arguments})
        (picture,) = (block.data for block in reply.content if block.type == "image")
        pixel = Image.open(io.BytesIO(base64.b64decode(picture))).getpixel((4, 3))
        result = json.loads(next(block.text for block in reply.content if block.type == "text"))
        return result["t"], pytest.approx(pixel, abs=4), result

    assert (await look(at_sec=2.7))[:2] == (3, (150, 0, 0))
    t, colour, result = await look(at_sec=4, topic="rear/compressed")
    assert (t, colour, "3 s earlier" in result["warnings"][0]) == (1, (0, 200, 0), True)
    await server.fails("INVALID_ARGUMENT", "get_recording_image", bag_path=path, at_sec=60)
    await server.fails("NOT_FOUND", "get_recording_image", bag_path=path, at_sec=0, topic="/front")
    await server.fails("NOT_FOUND", "get_recording_image", bag_path=bag, at_sec=0)
