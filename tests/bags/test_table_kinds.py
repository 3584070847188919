"""Each kind of table file, written with other names, units and layouts, gives back what was written."""

import itertools
import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import duckdb
import numpy as np
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from reins_mcp.bags.sources import open_log
from reins_mcp.bags.timing import Timing
from reins_mcp.errors import InvalidArgumentError, NotFoundError
from reins_mcp.signals.reports import analyze_log, inspect_log
from tests.bags.table_files import write_ulog, write_workbook

few = settings(max_examples=25, phases=[Phase.generate])
one_of = st.sampled_from
separators = one_of([",", ";", "\t", ", ", " "])
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass
class Run:
    """A step and its response."""

    names: tuple[str, str]
    period_ms: int
    count: int
    size: float

    @property
    def rows(self):
        """Milliseconds, setpoint and feedback."""
        start = self.count // 5
        rise = (1 - math.exp(-max(k - start, 0) / 6) for k in range(self.count))
        return [
            (k * self.period_ms, self.size * (k >= start), round(self.size * part, 3))
            for k, part in enumerate(rise)
        ]

    def check(self, log, fields=None, rows=None):
        times, *columns = zip(*(rows or self.rows), strict=True)
        for series, column in zip(log.read(fields or self.names), columns, strict=True):
            assert series.time == pytest.approx(np.array(times) / 1000, abs=1e-6)
            assert series.values.tolist() == list(column)


runs = st.builds(
    Run,
    one_of([("target", "speed"), ("SP", "PV"), ("ref_rpm", "motor_rpm"), ("Soll", "Ist"), ("u1", "y1")]),
    one_of([2, 5, 20, 25, 100]),
    st.integers(50, 90),
    one_of([1.5, 100.0, -250.0, 3000.0]),
)


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("tables"), itertools.count()
    return lambda suffix=".txt": folder / f"{next(numbers)}{suffix}"


@pytest.fixture(scope="module")
def write(new_path):
    def write(rows, separator=",", end="\n", encoding="utf-8"):
        lines = (row if isinstance(row, str) else separator.join(map(str, row)) for row in rows)
        (path := new_path()).write_bytes(("\n".join(lines) + end).encode(encoding))
        return str(path)

    return write


@few
@given(
    runs,
    one_of(["time_{}", "Time({})", "t[{}]", "uptime_{}", "Zeit/{}", "elapsed_{}", "x({})"]),
    one_of(list(PER_SECOND)),
    one_of(["cycle_time", "loop_time_us", "dt_ms", "timeout", "on_time", "exec_time(ms)"]),
    one_of([lambda k: 25, lambda k: 20 + k * 7 % 5, lambda k: 100 * (k > 20)]),
    st.permutations(range(4)),
    separators,
)
def test_a_column_that_only_sounds_like_the_time_is_not_taken(
    write, run, name, unit, decoy, decoy_at, order, separator
):
    rows = [(name.format(unit), decoy, *run.names)]
    rows += [(ms * PER_SECOND[unit] / 1000, decoy_at(k), *rest) for k, (ms, *rest) in enumerate(run.rows)]
    log = open_log(write([[row[column] for column in order] for row in rows], separator))
    run.check(log)
    assert log.time_report() == {"time_column": name.format(unit), "time_unit": unit}
    assert not log.warnings


@few
@given(runs, separators, st.booleans(), st.booleans())
def test_a_log_with_no_time_asks_for_its_period(write, run, separator, has_header, has_counter):
    names = run.names if has_header else [f"column_{k + has_counter}" for k in (0, 1)]
    rows = [("n", *run.names)] * has_header + [(k, *row[1:]) for k, row in enumerate(run.rows)]
    path = write([row[not has_counter :] for row in rows], separator)
    with pytest.raises(InvalidArgumentError, match="cannot identify a time column") as refusal:
        open_log(path)
    assert "sample_period_sec" in refusal.value.remediation
    run.check(open_log(path, timing=Timing(sample_period_sec=run.period_ms / 1000)), names)


def test_a_setpoint_that_rises_like_a_clock_is_not_the_time(write):
    rows = [(k / 4, k / 5) for k in range(40)]
    for path, names in (
        (write(rows), ("column_0", "column_1")),
        (write([("ref", "y"), *rows]), ("ref", "y")),
    ):
        with pytest.raises(InvalidArgumentError, match=r"cannot identify a time column|has no time column"):
            analyze_log(path, *names)


@few
@given(runs, one_of(["time", "T", "ts"]), one_of(["ms", "us", "ns"]), st.integers(0, 3 * 10**9))
def test_whole_numbers_with_no_unit_ask_for_it(write, run, name, unit, start):
    start %= 10**9 if run.period_ms * PER_SECOND[unit] < 250_000 else 10**10
    path = write([(name, *run.names)] + [(start + ms * PER_SECOND[unit] // 1000, *r) for ms, *r in run.rows])
    with pytest.raises(InvalidArgumentError, match=f"unit of {name} is not known") as refusal:
        open_log(path)
    assert "time_unit" in refusal.value.remediation
    run.check(open_log(path, timing=Timing(unit=unit)))


@few
@given(runs, st.integers(1, 5000), st.booleans())
def test_px4_counts_microseconds_from_its_boot(write, run, boot_sec, has_sample_time):
    rows = [("timestamp", *run.names, "timestamp_sample")]
    rows += [(us := boot_sec * 10**6 + ms * 1000, *rest, us - 150) for ms, *rest in run.rows]
    log = open_log(write([row[: 3 + has_sample_time] for row in rows]))
    run.check(log)
    assert log.time_report() == {"time_column": "timestamp", "time_unit": "us"}
    assert "PX4" in log.warnings["time_unit_assumed"]


@few
@given(
    runs,
    one_of([None, ("sec", "nanosec"), ("header.stamp.secs", "header.stamp.nsecs"), ("tv_sec", "tv_usec")]),
    one_of([3, 1_750_000_000]),
    st.booleans(),
)
def test_seconds_and_their_parts_are_one_time(write, run, names, start, has_frame):
    parts = 10**6 if names and "usec" in names[1] else 10**9
    rows = [(*names, "frame_id", *run.names)] if names else []
    rows += [(*divmod(start * parts + (ms + 950) * parts // 1000, parts), "a", *r) for ms, *r in run.rows]
    log = open_log(write([row if has_frame else row[:2] + row[3:] for row in rows]))
    run.check(log, None if names else [f"column_{k + has_frame}" for k in (2, 3)])
    assert not log.warnings


DATES = ["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%d-%b-%Y", "%b %d, %Y", ""]
CLOCKS = ["%H:%M:%S.{}", "%H:%M:%S,{}", "%I:%M:%S.{} %p", "%H:%M:%S:{}"]


@settings(few, max_examples=80)
@given(
    runs,
    one_of(DATES),
    one_of(CLOCKS),
    one_of([(2025, 3, 14, 12), (2025, 2, 2, 0), (2026, 1, 1, 0), (2024, 3, 1, 0), (2025, 5, 6, 13)]),
    st.booleans(),
)
def test_dates_in_any_spelling_run_through_midnight(write, run, date, clock, passed, is_split):
    rows = [("Date", "Time", *run.names) if is_split and date else ("when", *run.names)]
    for ms, *rest in run.rows:
        at = datetime(*passed) + timedelta(milliseconds=ms - 60)
        day, time = at.strftime(date), at.strftime(clock).format(f"{at.microsecond // 1000:03}")
        rows.append((day, time, *rest) if is_split and date else (f"{day} {time}".strip(), *rest))
    log = open_log(write(rows, ";"))
    run.check(log)
    assert not log.warnings


@few
@given(runs, one_of(["{:.3f}", "{:.4e}", "{}"]), st.integers(1, 30), one_of(["", "\0" * 600]))
def test_an_unfinished_last_line_never_gives_a_wrong_value(write, run, form, cut, padding):
    lines = [f"{ms / 1000:.3f},{wanted},{form.format(got)}" for ms, wanted, got in run.rows]
    written = [float(line.rpartition(",")[2]) for line in lines]
    whole = open_log(write(["time_s,a,b", *lines], end=padding))
    assert (whole.read(["b"])[0].values.tolist(), whole.warnings) == (written, {})
    last = lines[-1][: -(cut % (len(lines[-1]) - 1) + 1)]
    log = open_log(write(["time_s,a,b", *lines[:-1], last], end=padding))
    values = log.read(["b"])[0].values.tolist()
    if "unfinished_row" in log.warnings:
        assert values == written[:-1]
    else:
        assert (form, values) == ("{}", pytest.approx(written, rel=0.01))


@few
@given(runs, one_of(["beneath", "above", "rate", "units", "side"]), st.integers(-20, 0))
def test_an_oscilloscope_gives_its_time_in_its_own_way(write, run, form, trigger):
    period, names = run.period_ms / 1000, ["CH1", "CH2"]
    counted = [(k, *row[1:]) for k, row in enumerate(run.rows)]
    timed = [(f"{(k + trigger) * period:+.6E}", *rest) for k, *rest in counted]
    if form == "beneath":
        rows = ["X,CH1,CH2,Start,Increment,", f"Sequence,VOLT,VOLT,{trigger * period:e},{period:e}", *counted]
    elif form == "above":
        rows = ["Model,DS1", f"Record Length,{run.count}", f"Sample Interval,{period:e}", "", "Index,CH1,CH2"]
        rows += counted
    elif form == "rate":
        rows = [f"Sample rate: {1 / run.period_ms} kHz", names, *(row[1:] for row in counted)]
    elif form == "units":
        rows, names = ["x-axis,3,4", "second,Volt,Ampere", *timed], ["3", "4"]
    else:
        side = [
            ("Record Length", run.count, "Points"),
            ("Sample Interval", period, "s"),
            ("Source", "CH1", ""),
        ]
        rows = [(*(side[k] if k < 3 else [""] * 3), *row, "") for k, row in enumerate(timed)]
        names = ["column_4", "column_5"]
    run.check(open_log(write(rows)), names)


@settings(few, max_examples=60)
@given(
    runs,
    one_of(["{}:{}", "{}: {}", "{}={}", "{} = {}"]),
    one_of([",", ", ", " ", "\t", " | ", "; "]),
    one_of([("millis", "{}"), ("t", "{}ms"), ("Time", "{} ms"), None]),
    one_of(["", " rpm"]),
)
def test_a_board_may_label_its_values(write, run, pair, separator, time, unit):
    rows = ["rst:0x1 (POWERON_RESET)", "Motor test, version 2"]
    for ms, *values in run.rows:
        cells = [pair.format(name, f"{value}{unit}") for name, value in zip(run.names, values, strict=True)]
        if time:
            rows.append([pair.format(time[0], time[1].format(ms + 4000)), *cells])
        else:
            rows.append(f"09:41:{10 + ms / 1000:06.3f} -> {separator.join(cells)}")
    run.check(open_log(write(rows, separator)))


@few
@given(runs, one_of(["{} -> ", "{} > ", "[{}] ", "[2025-03-14 {}] "]), separators, one_of([0, 1, 2]))
def test_a_serial_monitor_may_stamp_each_line(write, run, stamp, separator, header):
    """With 2, the board prints its own time, which is better than the bursts in which its lines arrive."""
    burst = 3 * run.period_ms if header == 2 else 1
    lines = [(0, ("time", *run.names))] * bool(header) + [(row[0] // burst * burst, row) for row in run.rows]
    rows = [
        stamp.format(f"09:41:{10 + ms / 1000:06.3f}") + separator.join(map(str, row[header != 2 :]))
        for ms, row in lines
    ]
    run.check(open_log(write(rows)), None if header else ["column_1", "column_2"])


@few
@given(runs, st.sets(st.integers(0, 50), max_size=4), st.integers(1, 9), st.booleans())
def test_nuls_from_a_serial_port_are_skipped(write, run, places, count, is_everywhere):
    lines = [",".join(map(str, row)) for row in [("millis", *run.names), *run.rows]]
    lines = ["\0" * is_everywhere + line for line in lines]
    lines = [line[:k] + "\0" * count * (k in places) + line[k:] for k, line in enumerate(lines)]
    run.check(open_log(write(["=~=~= log 2025.03.14 08:15:10 =~=~=", *lines])))


@few
@given(runs, one_of(["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp437"]), separators)
def test_text_that_is_not_utf8_is_never_misread(write, run, encoding, separator):
    rows = [("t[µs]", *run.names)] + [(ms * 1000, *rest) for ms, *rest in run.rows]
    path = write(rows, separator, encoding=encoding)
    with pytest.raises(InvalidArgumentError, match="UTF-8"):
        open_log(path)
    if encoding.startswith("cp"):
        run.check(open_log(path, timing=Timing(unit="us")))


@few
@given(runs, one_of(["rostopic", "ros1", "ros2"]), st.booleans())
def test_a_joint_is_followed_by_its_name_through_an_echo(write, run, form, is_shuffled):
    messages = []
    for k, (ms, *values) in enumerate(run.rows):
        way = -1 if is_shuffled and k % 2 else 1
        messages += [
            (ms * 10**6, list(run.names)[::way], values[::way]),
            (ms * 10**6 + 1000, ["finger"], [0.04]),
        ]
    if form == "rostopic":
        rows, first, path = (
            ["%time,field.name0,field.name1,field.position0,field.position1"],
            "0",
            "field.position",
        )
        rows += [(ns, *[*names, ""][:2], *[*values, ""][:2]) for ns, names, values in messages]
    else:
        keys, style = (("secs", "nsecs"), None) if form == "ros1" else (("sec", "nanosec"), False)
        rows, first, path = (
            ["WARNING: topic [/joint_states] does not appear to be published yet"],
            "[0]",
            "position",
        )
        for ns, names, values in messages:
            stamp = dict(zip(keys, divmod(ns + 1_750_000_000 * 10**9, 10**9), strict=True))
            message = {"header": {"stamp": stamp, "frame_id": ""}, "name": names, "position": values}
            rows.append(
                yaml.dump(message, Dumper=yaml.CSafeDumper, default_flow_style=style, sort_keys=False) + "---"
            )
    log = open_log(write(rows))
    run.check(log, [path + first, f"{path}[{run.names[1]}]"])
    assert f"Only {run.names[0]} is read" in log.warnings["mixed_index"]
    assert set(log.read([f"{path}[finger]"])[0].values) == {0.04}
    assert (log.overview()["message_count"], log.warnings) == (len(messages), {})
    with pytest.raises(NotFoundError, match="Did you mean finger"):
        log.read([f"{path}[fingre]"])


def test_rows_that_take_turns_between_joints_are_warned_of(write):
    log = open_log(write([("t_s", "joint", "angle")] + [(k / 8, "ab"[k % 2], k % 2) for k in range(20)]))
    log.read(["angle"])
    assert "a, b in joint" in log.warnings["mixed_rows"]


@few
@given(runs, one_of(["number", "date", "duration"]), st.integers(0, 3), st.booleans())
def test_a_workbook_is_read_from_its_sheet_of_data(new_path, run, time, margin, has_other):
    def cell(ms):
        passed = timedelta(milliseconds=ms)
        return {"number": ms, "date": datetime(2025, 3, 14, 23, 59, 59, 900_000) + passed}.get(time, passed)

    rows = [["Bench test", 7], [], ["Time (ms)" if time == "number" else "Time", *run.names]]
    rows = [[]] * margin + [[""] * margin + row for row in rows + [[cell(ms), *r] for ms, *r in run.rows]]
    other = [["t_s", "a"], [0, 1], [1, 2]] if has_other else []
    path = write_workbook(new_path(".xlsx"), {"Run #1": other, "Data": rows})
    run.check(log := open_log(str(path)))
    assert ("other_sheets" in log.warnings) == has_other
    if has_other:
        assert open_log(f"{path}#Run #1").read(["a"])[0].values.tolist() == [1, 2]


@settings(few, max_examples=6)
@given(runs, one_of(["ms AS time_ms", "make_timestamp(1750000000000000 + ms * 1000) AS logged"]))
def test_parquet_is_a_table_file(new_path, run, time):
    path = new_path("[1].parquet")
    with duckdb.connect() as connection:
        connection.execute(
            f"CREATE TABLE run (ms BIGINT, a DOUBLE, b DOUBLE); INSERT INTO run VALUES {str(run.rows)[1:-1]}"
        )
        connection.sql(f"""SELECT 'x' AS note, {time}, a AS "a.b", {{'c': b}} AS s FROM run""").write_parquet(
            str(path)
        )
    run.check(open_log(str(path)), ["a.b", "s.c"])


@few
@given(runs, st.integers(2 * 10**6, 10**10), st.integers(0, 2))
def test_a_ulog_has_a_topic_for_each_instance(new_path, run, boot, instance):
    times, *columns = zip(*run.rows, strict=True)
    topics = {
        ("rates", instance): ([boot + ms * 1000 for ms in times], dict(zip(run.names, columns, strict=True))),
        ("battery", 0): ([0, boot + 1000], {"volts": [0, 16.5]}),
    }
    log = open_log(str(write_ulog(new_path(".ulg"), topics, [(boot + 30_000, "Low battery")])))
    topic = f"rates_{instance}" if instance else "rates"
    run.check(log, [f"/{topic}.{run.names[0]}", run.names[1]])
    overview = log.overview()
    assert (overview["message_count"], overview["duration_sec"]) == (run.count + 1, times[-1] / 1000)
    assert "zero_time" in log.warnings
    assert [column.tolist() for column in log.rows("battery", ["volts"])[1]] == [[16.5]]
    seconds, texts = log.rows("logged_messages", ["level", "message"])
    assert (seconds.tolist(), texts) == ([0.03], [["WARNING"], ["Low battery"]])


def test_rows_keep_their_text_and_their_blanks(write):
    log = open_log(write(["t_s,state,x", "1,7,", "0.5,,2", "0,idle,3"]))
    seconds, (states, values) = log.rows("log", log.tables()["log"][1:])
    assert (seconds.tolist(), states) == ([0, 0.5, 1], ["idle", None, "7"])
    np.testing.assert_equal(values, [3, 2, math.nan])


def test_a_time_that_is_coarse_or_starts_again_is_warned_of(write):
    coarse = inspect_log(write([("time_s", "a")] + [(k // 20, k) for k in range(99)]))
    again = inspect_log(write([("time_s", "a")] + [(k, k) for k in (*range(20), *range(400))]))
    assert [w["code"] for w in coarse["warnings"] + again["warnings"]] == ["repeated_times", "rows_sorted"]


def test_a_capture_that_starts_within_a_line_loses_only_that_line(write):
    log = open_log(write(["00.0,7.5"] + [(f"{5 + k / 10:.1f}", 100.0, k) for k in range(20)]))
    assert (log.overview()["duration_sec"], log.read(["2"])[0].values.size) == (pytest.approx(1.9), 20)
    assert "partial_first_row" in log.warnings


def test_reading_a_long_table_reports_progress(write):
    fractions = []
    inspect_log(
        write([("t_s", "a")] + [(k, k) for k in range(9000)]), progress=lambda f, _: fractions.append(f)
    )
    assert len(fractions) > 5
    assert fractions == sorted(fractions)


def test_a_folder_lists_as_many_recordings_as_it_counts(tmp_path):
    (tmp_path / "drive").mkdir()
    for name in (
        "kp0.5.bag",
        "kp0.8.bag",
        "long_0.bag",
        "long_1.bag",
        "a.csv",
        "a.png",
        "drive/drive_0.mcap",
    ):
        (tmp_path / name).touch()
    with pytest.raises(InvalidArgumentError, match="holds 5 recordings") as refusal:
        open_log(str(tmp_path))
    listed = "a.csv, drive, kp0.5.bag, kp0.8.bag, long_0.bag to long_1.bag"
    assert refusal.value.remediation == f"Name one of: {listed}."
