"""Each parser, with sound samples. Whatever it is given, it returns or raises a ReinsError."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import cbor2
import orjson

from reins_mcp.bags.sources import open_log
from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.kinematics.model import Model
from reins_mcp.links.rosbridge.frames import decode_frame
from reins_mcp.links.yunji.status import Status
from reins_mcp.links.yunji.stream import ObjectStream
from reins_mcp.messages import catalogue
from reins_mcp.messages.definitions import Definitions
from reins_mcp.messages.detections import read_detections
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.paths import get_path, set_path
from reins_mcp.messages.validation import conform
from reins_mcp.relay import frames
from reins_mcp.settings.loading import load_settings
from reins_mcp.toolsets.reply import Reply
from reins_mcp.vision.pictures import frame_to_jpeg
from reins_mcp.vision.placing import place
from reins_mcp.vision.scene import Scene, SensorReading
from tests.bags.table_files import write_ulog, write_workbook
from tests.bags.test_bag import write_bag
from tests.support import images

MESSAGE = {"header": {"stamp": {"sec": 1, "nanosec": 2}, "frame_id": "a"}, "name": ["b"], "position": [0.5]}
URDF = b"""<?xml version="1.0" encoding="utf-8"?><robot name="r"><link name="a"/><link name="d"/>
<link name="b"><collision><origin xyz="0 0 1"/><geometry><box size="1 2 3"/></geometry></collision></link>
<link name="c"><collision><geometry><cylinder length="1" radius="2"/></geometry></collision></link>
<joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0 0 1" rpy="0 1 0"/>
<axis xyz="0 0 1"/><limit lower="-1" upper="1" velocity="2" effort="3"/></joint>
<joint name="k" type="prismatic"><parent link="b"/><child link="c"/><limit lower="0" upper="1"/>
<safety_controller soft_lower_limit="0.1"/></joint>
<joint name="m" type="continuous"><parent link="c"/><child link="d"/><mimic joint="j" multiplier="2"/></joint>
</robot>"""
SRDF = b"""<robot name="r"><group name="g"><chain base_link="a" tip_link="c"/></group>
<group name="h"><group name="g"/><joint name="k"/><link name="d"/></group>
<group_state name="s" group="g"><joint name="j" value="0.5"/><joint name="k" value="0.2"/></group_state>
<end_effector name="e" parent_link="c" group="h"/><virtual_joint name="v" type="fixed" parent_frame="w"/>
<passive_joint name="m"/><disable_collisions link1="a" link2="b"/></robot>"""
SETTINGS = b"""target: {url: "ws://robot:9090", mode: real, env: {ROS_DOMAIN_ID: 7}}
safety:
  max_linear_mps: &speed 0.5
  max_navigation_mps: *speed
  deny: [/a]
  geofence: {frame: map, polygon: [[0, 0], [1, 0], [1, 1]]}
  bounds: {/wrist: {fields: {data: [-1, 1]}, stop: {data: !!int 0}}}
navigation: {places: {dock: [1, 2, 3]}, map_name: 2024-01-01x}
arm: {urdf: ~/arm.urdf}
"""
TABLES = [
    b"time_ms,a,b\n0,1.5,2\n10,2.5,3\n20,,4\n30,1e3,nan\n",
    "\ufeffRun 7\n\nZeit;a;b\n[s];[rad];[V]\n0,0;1,5;2\n0,1;2,5;3\n0,2;1.234,5;4\n".encode(),
    b'stamp\ta\n2024-01-01T10:00:00\t1\n2024-01-01 10:00:01+01:00\t"2"\n',
    b"# t a\n10:00:00.5 1\n10:00:01 2\n",
]
STATUS = dict.fromkeys(("estop_state", "soft_estop_state", "hard_estop_state"), False) | {
    "move_status": "前台",
    "power_percent": 80,
    "current_pose": {"x": 1, "y": 2, "theta": 0.5},
    "current_floor": 1,
}


@dataclass
class Parser:
    read: Callable
    """Takes an input and a folder, and gives what a tool might return of it."""
    samples: Callable
    """Takes a folder."""
    runs: int
    """How many inputs take about a second."""

    def survives(self, given, folder):
        """Whether the input was read, rather than refused. Anything else raises."""
        try:
            orjson.dumps(Reply({"read": self.read(given, folder)}).fitted())
        except ReinsError as error:
            orjson.dumps(Reply(error.result()).fitted())
            return False
        return True


def definition(data, _):
    definitions = Definitions(2)
    definitions.add("a/srv/B", data.decode(errors="replace"))
    for field in definitions["a/srv/B_Request"].fields:
        with suppress(ReinsError):
            conform(definitions, "a/srv/B_Request", {field.name: [{}] if field.is_array else 1})


def definitions(_):
    own = b'int8 X=1\nstring Y="a"\nfloat64[3] a [1, 2, 3]\nC[<=2] b\nstring<=4 c # d\n---\ntime t\n'
    return [own + b"===\nMSG: a/C\nuint8[] data\n", catalogue.text_of("std_srvs/srv/SetBool", 2).encode()]


def path(data, _):
    message, text = {"position": [0.0]}, data.decode(errors="replace")
    set_path(message, text, 7)
    assert get_path(message, text) == 7
    return message, get_path(MESSAGE, text)


def message(given, _):
    return conform(Definitions(1), "sensor_msgs/msg/JointState", given)


def rosbridge_frame(data, _):
    try:
        return decode_frame(data.decode(errors="replace") if data.startswith(b"{") else data)
    except ValueError as error:
        raise RobotError(str(error)) from None


def rosbridge_frames(_):
    frame = {"op": "publish", "topic": "/a", "msg": MESSAGE}
    return [orjson.dumps(frame), cbor2.dumps(frame | {"a": cbor2.CBORTag(85, bytes(8)), "b": b"12"})]


def relay_frame(data, _):
    size = frames.LENGTHS.size
    try:
        length, _ = frames.read_lengths(data[:size].ljust(size))
        return frames.decode(data[size : size + length], data[size + length :])
    except ValueError as error:
        raise RobotError(str(error)) from None


def yunji_stream(data, _):
    stream = ObjectStream(lambda reason: None)
    objects = stream.feed(data[:50]) + stream.feed(data[50:])
    assert objects == ObjectStream(lambda reason: None).feed(data)
    return [Status.read(found.get("results")).battery() for found in objects]


def frames_of_cameras(_):
    card, slope = images.card(12, 8), images.slope(12, 8)
    return [
        *(
            images.encoded(card, name, 2)
            for name in ("bgr8", "mono16", "bayer_rggb8", "yuyv", "nv24", "nv21")
        ),
        *(images.compressed(card, codec) for codec in ("jpeg", "png", "tiff", "bmp", "webp")),
        *(images.compressed_depth(slope, "32FC1", codec) for codec in ("png", "rvl")),
        images.raw(slope, "32FC1"),
    ]


def objects(given, _):
    card, slope = images.raw(images.card(12, 8), "rgb8"), images.raw(images.slope(12, 8), "32FC1")
    info = given.get("info") if isinstance(given.get("info"), dict) else None
    shots = (
        SensorReading("/image", card, Transform(), info),
        SensorReading("/depth", slope, Transform(), info),
    )
    found = read_detections(given)
    return place(found, [(0, 0, 6, 8)], Scene("camera", Transform(), *shots), 16)


def detections(_):
    info = {"width": 12, "height": 8, "k": [9, 0, 6, 0, 9, 4, 0, 0, 1], "d": [0.1], "roi": {"width": 0}}
    pose = {"pose": {"position": {"x": 1, "y": 2, "z": 0}}}
    results = [{"hypothesis": {"class_id": "a", "score": 0.5}, "pose": pose}]
    box = {"center": {"position": {"x": 6, "y": 4}}, "size_x": 3, "size_y": 4}
    return [{"detections": [{"results": results, "bbox": box}], "info": info}]


def log(data, folder):
    (file := folder / f"log-{hash(data)}").write_bytes(data)
    try:
        opened = open_log(str(file))
        overview = opened.overview()
        known = ["a.x"] if data.startswith(b"ULog") else ["/point.point.x", "/text.data"]
        names = overview.get("columns", [])[-1:] or known
        return overview, [series.stats() for series in opened.read(names)]
    finally:
        file.unlink()


def bags(folder):
    for kind in "ros1 ros1+BZ2 ros1+LZ4 SQLITE3 SQLITE3+MESSAGE MCAP MCAP+STORAGE MCAP+FILE".split():  # noqa: SIM905
        (folder / kind).mkdir()
        write_bag(folder / kind, kind, count=20, filler=4)
        (file,) = (file for file in (folder / kind).rglob("log*.*"))
        yield file.read_bytes()


def other_tables(folder):
    rows = [[k / 8, k % 3, k * 1.5] for k in range(12)]
    yield "".join(f"09:41:{k:02}.250 -> t: {t} s, a={a}\n" for k, (t, a, _) in enumerate(rows)).encode()
    yield "".join(f"stamp:\n  sec: {k}\n  nanosec: 5\nx:\n- 1\n---\n" for k in range(12)).encode()
    yield b"X,CH1,Start,Increment\nSequence,Volt,-1e-3,1e-5\n0,1\n1,2\n2,3\n"
    yield b"Date;Time;a\n31.12.2025;23:59:59,5;1\n01.01.2026;00:00:00,5;2\n"
    yield write_workbook(folder / "a.xlsx", {"Run": [["t", "a", "b"], *rows]}).read_bytes()
    yield write_ulog(folder / "a.ulg", {("a", 0): ([10, 20, 30], {"x": [1, 2, 3]})}).read_bytes()


def settings(data, folder):
    (folder / "reins.yaml").write_bytes(data)
    return load_settings({}, str(folder / "reins.yaml")).target.label


PARSERS = {
    "definition": Parser(definition, definitions, 300),
    "path": Parser(path, lambda _: [b"header.stamp.sec", b"position[0]"], 2000),
    "message": Parser(message, lambda _: [MESSAGE], 2000),
    "rosbridge": Parser(rosbridge_frame, rosbridge_frames, 3000),
    "relay": Parser(relay_frame, lambda _: [frames.encode({"op": "a", "m": MESSAGE, "data": b"12"})], 3000),
    "yunji": Parser(yunji_stream, lambda _: [json.dumps({"results": STATUS}).encode() * 2], 2000),
    "image": Parser(lambda given, _: frame_to_jpeg(given, "/image", 640), frames_of_cameras, 1000),
    "detections": Parser(objects, detections, 500),
    "urdf": Parser(lambda data, _: Model.parse(data).rest(), lambda _: [URDF], 2000),
    "srdf": Parser(lambda data, _: Model.parse(URDF, data).rest(), lambda _: [SRDF], 1500),
    "csv": Parser(log, lambda _: TABLES, 600),
    "table": Parser(log, other_tables, 400),
    "bag": Parser(log, bags, 300),
    "settings": Parser(settings, lambda _: [SETTINGS], 400),
}
