"""Past each limit of docs/limits.md on a file or a frame, the refusal is quick, small and names the limit."""

import bz2
import struct
import zlib

import cbor2
import pytest
from mcap.writer import CompressionType, Writer

from reins_mcp.bags.sources import open_log
from reins_mcp.errors import InvalidArgumentError, RobotError, SettingsError
from reins_mcp.kinematics.model import Model
from reins_mcp.links.rosbridge.frames import decode_frame
from reins_mcp.links.yunji.stream import ObjectStream
from reins_mcp.messages.definitions import Definitions
from reins_mcp.messages.paths import split_path
from reins_mcp.relay import frames
from reins_mcp.settings.loading import load_settings
from reins_mcp.vision.pictures import frame_to_jpeg
from tests.support import images
from tests.support.caps import capped


@pytest.fixture(autouse=True)
def _capped():
    with capped(cpu_sec=10):
        yield


def nested(depth):
    return '{"op": "publish", "msg": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_a_frame_is_nested_at_most_32_deep():
    assert decode_frame(nested(32))["op"] == "publish"
    with pytest.raises(ValueError, match="limit of 32"):
        decode_frame(nested(33))
    with pytest.raises(ValueError, match="depth"):
        decode_frame(nested(10**6))
    with pytest.raises(ValueError, match="32"):
        decode_frame(b"\x81" * 10**6)
    with pytest.raises(ValueError, match="recursion"):
        frames.decode(nested(10**6).encode(), b"")


def test_a_small_frame_cannot_stand_for_a_huge_one():
    endless = {"op": "publish"}
    endless["msg"] = endless
    with pytest.raises(ValueError, match="itself"):
        decode_frame(cbor2.dumps(endless, value_sharing=True))
    with pytest.raises(ValueError, match="end of stream"):
        decode_frame(b"\x9b" + struct.pack(">Q", 2**40))
    with pytest.raises(ValueError, match="limit of 134217728"):
        frames.read_lengths(frames.LENGTHS.pack(2, 2**27))


def test_a_map_of_4000_cells_a_side_is_within_the_limits():
    frame = cbor2.dumps({"op": "publish", "msg": {"data": cbor2.CBORTag(72, b"\xff" * 4000**2)}})
    assert len(decode_frame(frame)["msg"]["data"]) == 4000**2


def test_an_endless_yunji_object_is_refused():
    stream = ObjectStream(pytest.fail)
    stream.feed(b'{"a": "' + b"x" * (2**22 - 7))
    with pytest.raises(OverflowError, match="4194304"):
        stream.feed(b"x")


def png_claiming(side):
    data = bytearray(images.compressed(images.card(), "png")["data"])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    "message",
    [
        {"format": "png", "data": png_claiming(8000)},
        {"format": "png", "data": png_claiming(60_000)},
        {"format": "16UC1; compressedDepth png", "data": bytes(12) + png_claiming(8000)},
        {"format": "16UC1; compressedDepth rvl", "data": bytes(12) + struct.pack("<II", 2**31, 2**31)},
        images.encoded(images.card(), "rgb8") | {"width": 2**31, "height": 2**31},
    ],
    ids=range(5),
)
def test_a_picture_has_at_most_50_million_pixels(message):
    with pytest.raises(RobotError, match="limit of 50000000"):
        frame_to_jpeg(message, "/image", 640)


def test_an_8k_frame_is_within_the_limits():
    _, facts = frame_to_jpeg(images.raw(images.card(7680, 4320), "rgb8"), "/image", 640)
    assert (facts["source_width"], facts["width"]) == (7680, 640)


def chain_of_types(length):
    return "T1 next\n" + "".join(f"===\nMSG: a/T{n}\nT{n + 1} next\n" for n in range(1, length))


@pytest.mark.parametrize(
    ("text", "limit"),
    [("int8 a\n" * 40_000, "262144"), ("T0[] children\n", "contains itself"), (chain_of_types(40), "of 32")],
    ids=range(3),
)
def test_a_definition_is_bounded_and_a_refused_one_is_not_kept(text, limit):
    definitions = Definitions(2)
    with pytest.raises(RobotError, match=limit):
        definitions.add("a/msg/T0", text)
    assert definitions.get("a/msg/T0") is None


def test_a_field_path_has_at_most_32_steps():
    assert len(split_path("a." * 31 + "a")) == 32
    with pytest.raises(InvalidArgumentError, match="limit of 32"):
        split_path("a." * 10**6 + "a")


def snake(links):
    joint = '<joint name="j{0}" type="continuous"><parent link="l{1}"/><child link="l{0}"/></joint>'
    body = [f'<link name="l{n}"/>' + (joint.format(n, n - 1) if n else "") for n in range(links)]
    return f'<robot name="snake">{"".join(body)}</robot>'


def test_a_urdf_has_at_most_1000_links_and_4_mib():
    assert len(Model.parse(snake(1000)).limits) == 999
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "x"}">' for n in range(12))
    for text, limit in (
        (snake(1001), "limit of 1000"),
        (snake(2) + " " * 2**22, "limit of 4194304"),
        (f'<!DOCTYPE robot [{entities}]><robot name="&e11;"/>', "amplification"),
    ):
        with pytest.raises(InvalidArgumentError, match=limit):
            Model.parse(text)


def test_an_srdf_has_at_most_200_groups_which_may_all_hold_each_other():
    def srdf(count):
        members = '<joint name="j1"/>' + "".join(f'<group name="g{n}"/>' for n in range(min(count, 30)))
        return "<robot>" + "".join(f'<group name="g{n}">{members}</group>' for n in range(count)) + "</robot>"

    assert Model.parse(snake(2), srdf(200)).groups["g0"].joints == ("j1",)
    with pytest.raises(InvalidArgumentError, match="limit of 200"):
        Model.parse(snake(2), srdf(201))


ALIASES = ", ".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 10 if n else 1}]" for n in range(12))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 2**18 + "\n", "limit of 262144"),
        (f"safety: {{bounds: {{/a: {{stop: {{{ALIASES}}}}}}}}}", "limit of 100000"),
        ("safety: &a {bounds: {/a: {stop: *a}}}", "nested 32 deep"),
        ("safety: " + "[" * 600, "recursion"),
        ("arm: {urdf: ~nobody-at-all/arm.urdf}", "does not exist"),
    ],
    ids=range(5),
)
def test_settings_are_bounded(text, limit, tmp_path):
    (tmp_path / "reins.yaml").write_text(text)
    with pytest.raises(SettingsError, match=limit):
        load_settings({}, str(tmp_path / "reins.yaml"))


def test_a_time_of_day_with_endless_hours_is_no_time(tmp_path):
    (tmp_path / "a.csv").write_text(f"time,a\n0:00:01,1\n{'9' * 400}:00:02,2\n0:00:03,3\n")
    assert open_log(str(tmp_path / "a.csv")).overview()["message_count"] == 2


def ros1_record(data, **fields):
    parts = [name.encode() + b"=" + value for name, value in fields.items()]
    header = b"".join(struct.pack("<I", len(part)) + part for part in parts)
    return struct.pack("<I", len(header)) + header + struct.pack("<I", len(data)) + data


def test_a_ros1_message_has_at_most_256_mib(tmp_path):
    claim = ros1_record(b"", op=b"\2")[:-4] + struct.pack("<I", 2**31)
    chunk = ros1_record(bz2.compress(claim + bytes(2**24)), op=b"\5", compression=b"bz2")
    (tmp_path / "a.bag").write_bytes(b"#ROSBAG V2.0\n" + chunk)
    log = open_log(str(tmp_path / "a.bag"))
    assert log.overview()["message_count"] == 0
    assert "limit of 268435456" in log.warnings["cut_off"]


@pytest.mark.parametrize("compression", [CompressionType.ZSTD, CompressionType.LZ4])
def test_an_mcap_chunk_has_at_most_256_mib_and_those_before_it_are_read(compression, tmp_path):
    with (file := tmp_path / "a.mcap").open("wb") as stream:
        writer = Writer(stream, chunk_size=1, compression=compression)
        writer.start()
        channel = writer.register_channel("/a", "json", 0)
        for size in (1, 1, 123_456):
            writer.add_message(channel, 0, bytes(size), 0)
        writer.finish()
    size = struct.pack("<Q", 123_456 + 31)
    file.write_bytes(file.read_bytes().replace(size, struct.pack("<Q", 2**33), 1))
    log = open_log(str(file))
    assert log.overview()["message_count"] == 2
    assert "limit of 268435456" in log.warnings["cut_off"]
