"""`query_recording`, through an MCP client. The answers are checked with numpy."""

import asyncio
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.bags.bag_files import FORMATS, json_channel, write_mcap, write_ros
from tests.bags.table_files import write_workbook
from tests.support.client import reins
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("recordings-queries")

SPEED = '"twist.twist.linear.x"'
ENDLESS = "SELECT count(*) FROM range(1000000000000) a WHERE hash(a.range) = 1"


@pytest.fixture(scope="module")
def bag(write_run, tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("bag") / "run", "MCAP")


async def rows(server, path, sql, **more):
    return (await server.ok("query_recording", bag_path=path, sql=sql, **more))["rows"]


def manual(number):
    """The manual's example of this number."""
    text = (Path(__file__).parents[2] / "docs/recordings.md").read_text()
    return text.split("```sql\n")[number].partition("```")[0]


@pytest.mark.parametrize("form", FORMATS)
async def test_the_manuals_questions_take_one_query_each(server, write_run, run, form, tmp_path):
    path, (t, speed, x) = write_run(tmp_path / "a", form), run.values()
    assert await rows(server, path, manual(1)) == [pytest.approx([t[speed.argmax()], speed.max()])]
    drift = np.hypot(0.03 * x[::10], 0.004 * t[::10])
    assert await rows(server, path, manual(2)) == [pytest.approx([drift.max()])]
    assert await rows(server, path, manual(3)) == [pytest.approx([t[119], np.diff(t).max()])]
    both = {
        "before": write_run(tmp_path / "b", form, scale=0.8),
        "after": write_run(tmp_path / "c", form, 0.9),
    }
    rms = np.sqrt(np.mean(speed**2))
    assert await rows(server, both, manual(4)) == [
        ["after", pytest.approx(0.1 * rms)],
        ["before", pytest.approx(0.2 * rms)],
    ]


async def test_a_result_names_its_time_and_may_have_a_plot(server, bag):
    arguments = {"bag_path": bag, "sql": f'SELECT t, {SPEED} AS v FROM "/odom"', "plot": True}
    result = await server.ok("query_recording", **arguments)
    assert (result["columns"], result["time_column"], result["time_unit"]) == (["t", "v"], "arrival", "s")
    reply = await server.client.call_tool("query_recording", arguments)
    assert [block.type for block in reply.content].count("image") == 1
    ignored = await server.ok("query_recording", bag_path=bag, sql="SHOW TABLES", time_unit="ms")
    assert [warning["code"] for warning in ignored["warnings"]] == ["time_as_recorded"]
    assert ignored["rows"] == [["/amcl_pose"], ["/cmd_vel"], ["/note"], ["/odom"]]


async def test_a_table_file_is_the_table_log_and_joins_a_bag(server, bag, tmp_path):
    (tmp_path / "a.csv").write_text("Run 7\n\ntime_ms;Strom (A);state\n0;1,5;idle\n500;2,5;run\n1000;;run\n")
    write_workbook(
        tmp_path / "b.xlsx", {"a": [["t", "v"], [0, 1], [1, 2]], "b": [["t", "v"], [0, 3], [1, 4]]}
    )
    table = str(tmp_path / "a.csv")
    found = await rows(server, table, 'SELECT t, "Strom (A)", state FROM log')
    assert found == [[0, 1.5, "idle"], [0.5, 2.5, "run"], [1, None, "run"]]
    joined = 'SELECT state, data FROM meter.log l ASOF JOIN robot."/note" n ON l.t >= n.t'
    assert await rows(server, {"meter": table, "robot": bag}, joined) == [["run", "=1+1"]]
    sums = [await rows(server, f"{tmp_path}/b.xlsx#{name}", "SELECT sum(v) FROM log") for name in "ab"]
    assert sums == [[[3]], [[7]]]


async def test_joints_are_picked_by_name_and_one_odd_topic_hides_no_other(server, tmp_path):
    states = [{"name": ["a", "b"], "position": [1, 2]}, {"name": ["b"], "position": [3]}, {"name": ["c"]}]
    messages = [(k, "/js", "sensor_msgs/msg/JointState", state) for k, state in enumerate(states)]
    path = write_ros(tmp_path / "a", "MCAP", messages)
    assert await rows(server, path, 'SELECT "position[b]" FROM "/js"') == [[2], [3], [None]]
    indexed = await server.ok("query_recording", bag_path=path, sql='SELECT "position[0]" FROM "/js"')
    assert [warning["code"] for warning in indexed["warnings"]] == ["mixed_index"]
    channels = {"/odd": ("a/msg/B", "", b"", "cdr", [(5, b"?")]), '/it\'s "x"': json_channel([(0, {"v": 4})])}
    path = write_mcap(tmp_path / "b.mcap", channels)
    assert await rows(server, path, 'SELECT v, (SELECT count(*) FROM "/odd") FROM "/it\'s ""x"""') == [[4, 1]]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ('SELECT "twist.twist.linaer.x" FROM "/odom"', "twist.twist.linear.x"),
        ('SELECT twist.twist.linear.x FROM "/odom"', SPEED),
        ('SELECT t FROM "/odon"', "/odom"),
        ("SELECT t FROM /odom", "Parser Error"),
        ('SELECT data + 1 FROM "/note"', "VARCHAR"),
    ],
)
async def test_a_bad_query_gets_the_reason_and_the_nearest_names(server, bag, sql, words):
    result = await server.call("query_recording", bag_path=bag, sql=sql)
    assert (result["success"], words in result["error"]) == (False, True), result


async def test_the_sql_reads_only_the_recording_and_changes_nothing(server, bag, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("word\nswordfish\n")
    for sql in [
        f"SELECT * FROM read_csv('{secret}')",
        f"SELECT * FROM '{secret}'",
        f'WITH "{secret}" AS (SELECT * FROM \'{secret}\') FROM "{secret}"',
        f"SELECT (SELECT content FROM read_text('{secret}'))",
        f"FROM query('FROM ''{secret}''')",
        f"FROM glob('{tmp_path}/*')",
        f"DESCRIBE '{secret}'",
        f"COPY (SELECT 1) TO '{tmp_path}/made.csv'",
        f"SELECT 1; ATTACH '{tmp_path}/made.db'",
        f"EXPORT DATABASE '{tmp_path}/made'",
        'DROP VIEW "/odom"',
        "LOAD json",
        "SET enable_external_access = true",
        "PRAGMA version",
        "SELECT getenv('HOME')",
        "SELECT '" + "a" * 20_000 + "'",
    ]:
        result = await server.call("query_recording", bag_path=bag, sql=sql)
        assert result["error_code"] in ("INVALID_ARGUMENT", "NOT_FOUND"), (sql, result)
        assert "swordfish" not in str(result)
    assert list(tmp_path.iterdir()) == [secret]


async def test_rows_time_memory_and_the_cache_have_limits(bag, tmp_path):
    async with reins(None, tmp_path, query={"timeout_sec": 2, "memory_mb": 64, "cache_mb": 0}) as server:
        await server.fails("TIMEOUT", "query_recording", bag_path=bag, sql=ENDLESS)
        hungry = "SELECT length(repeat('a', 1500000000 + range)) FROM range(2)"
        result = await server.fails("INVALID_ARGUMENT", "query_recording", bag_path=bag, sql=hungry)
        assert "64 MB" in result["error"]
        many = await server.ok("query_recording", bag_path=bag, sql="FROM range(1000000000)")
        assert (many["rows"][-1], "truncated" in many) == ([999], True)
        assert await rows(server, bag, 'SELECT count(*) FROM "/note"') == [[5]]
        assert not list((server.home / "query-cache").rglob("*.parquet"))


async def test_fields_are_read_once_until_the_file_changes(server, write_run, run, tmp_path):
    async def ask():
        told = []

        async def on_progress(fraction, total, message):
            told.append(message)

        arguments = {"bag_path": path, "sql": f'SELECT max({SPEED}) FROM "/odom"'}
        result = await server.client.call_tool("query_recording", arguments, progress_callback=on_progress)
        return result.structured_content["rows"][0][0], any("Reading" in message for message in told)

    path, fastest = write_run(tmp_path / "a", "ros1"), pytest.approx(run["speed"].max())
    assert [await ask(), await ask()] == [(fastest, True), (fastest, False)]
    for file in (server.home / "query-cache").rglob("*.parquet"):
        file.write_bytes(b"cut")
    assert await ask() == (fastest, True)
    before = os.stat(path)  # noqa: PTH116
    shutil.move(write_run(tmp_path / "b", "ros1", scale=0), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await ask() == (0, True)


async def test_cancelling_a_query_ends_it(server, bag):
    await rows(server, bag, "SELECT 1")
    (worker,) = (child for child in server.process.children() if "reins_mcp.worker" in child.cmdline())
    running = asyncio.Event()

    async def on_progress(*_):
        running.set()

    arguments = {"bag_path": bag, "sql": ENDLESS}
    call = asyncio.create_task(server.client.call_tool("query_recording", arguments, None, on_progress))
    await running.wait()
    call.cancel()
    await until(lambda: not worker.is_running(), "the worker to end")
    assert await rows(server, bag, "SELECT 1") == [[1]]


@pytest.mark.parametrize(
    ("cell", "is_gap"), [("#NV", True), ("#DIV/0!", True), ("ovf", True), ("1.5 V", False)]
)
async def test_one_odd_cell_never_gives_a_wrong_number_in_silence(server, tmp_path, cell, is_gap):
    lines = [f"{k},5;{cell if k == 7 else f'{k * 50},25'}\n" for k in range(30)]
    (path := tmp_path / "a.csv").write_text("time_s;volts\n" + "".join(lines))
    asked = await server.ok(
        "query_recording", bag_path=str(path), sql="SELECT max(volts), count(volts) FROM log"
    )
    inspected = await server.call("inspect_bag", bag_path=str(path), fields=["volts"])
    for result in (asked, inspected):
        assert f"Line 9 of a.csv has '{cell}' under volts" in (
            result.get("error") or result["warnings"][0]["message"]
        )
    assert (asked["rows"] == [[1450.25, 29]], inspected["success"]) == (is_gap, is_gap)
