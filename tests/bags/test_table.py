import json

import pytest

from reins_mcp.bags.sources import open_log
from reins_mcp.errors import InvalidArgumentError, NotFoundError
from tests.support.shared import shared

SAME_LOG = {
    "plain": "time_s,speed\n0,1.5\n0.5,1200.25\n1,-3\n",
    "windows": "\ufeffTime (s),Speed\r\n0,1.5\r\n0.5,1200.25\r\n1,-3\r\n,\r\n",
    "european": "sep=;\nZeit [s];speed\n0;1,5\n0,5;1.200,25\n1;\u22123\n",
    "titled": 'Run 7,2024\n\nnote,time_ms,speed\n\na,0,1.5\nb,500,"1,200.25"\n\nc,1000,-3\n',
    "units row": "time\tspeed\nms\trpm\n0\t1.5\n500\t1200.25\n1000\t-3\n",
    "no units": "time_s,speed\n-,[-]\n\uff10,\uff11\uff0e\uff15\n0.5,1200.25\n1,-3\n",
    "spaces": "# t_s   speed\n  0   1.5\n0.5 1200.25\n  1  -3\n",
    "newest first": "time_s|speed\n1|-3\n0.5|1200.25\n0|1.5\n",
    "dates": "time,speed\n2024-05-01T23:59:59.5,1.5\n2024-05-02 00:00:00,1200.25\n"
    "2024-05-02T00:00:00.5Z,-3\n",
    "rostopic": "%time,field.header.frame_id,field.speed\n5000000000,a,1.5\n"
    "5500000000,a,1200.25\n6000000000,a,-3\n",
    "numbered channels": "Time (s),1,speed\n0,7,1.5\n0.5,7,1200.25\n1,7,-3\n",
    "settings under the header": "ms,a,speed\nKp=1,Ki=2,Kd=0\n0,7,1.5\n500,7,1200.25\n1000,7,-3\n",
    "units after spaces": "Time (s)  Speed (m/s)\n0 1.5\n0.5 1200.25\n1 -3\n",
    "unit from another clock": "time,stamp,speed\n7,1750000000.0,1.5\n507,1750000000.5,1200.25\n"
    "1007,1750000001.0,-3\n",
    "colours": "\x1b[0;32mt_s,speed\x1b[0m\n0,1.5\n\x1b[31m0.5,1200.25\n1,-3\n",
    "a value to a line": ">ms:0\n>speed:1.5\n>ms:500\n>speed:1200.25\n>ms:1000\n>speed:-3\n",
    "json lines": '{"t_s": 0, "speed": 1.5}\n{"t_s": 0.5, "speed": 1200.25}\n{"t_s": 1, "speed": -3}\n',
    "plotjuggler": "__time,/a/other,/b/speed\n10,,1.5\n10.2,7,\n10.5,,1200.25\n11,8,-3\n",
}


def table(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return open_log(str(tmp_path / "log.csv"))


@pytest.mark.parametrize("form", SAME_LOG)
def test_every_way_to_save_a_log_reads_the_same(tmp_path, form):
    log = table(tmp_path, SAME_LOG[form])
    [series] = log.read(["speed"])
    assert (series.time.tolist(), series.values.tolist()) == ([0, 0.5, 1], [1.5, 1200.25, -3])
    assert not log.warnings


def test_a_plotjuggler_export_answers_to_the_names_of_its_bag(tmp_path):
    log = table(tmp_path, SAME_LOG["plotjuggler"])
    assert (log.topics(), log.fields("/a")) == (["/a", "/b"], ["other"])
    assert log.read(["/a.other"])[0].values.tolist() == [7, 8]


def test_what_was_assumed_or_left_out_is_said(tmp_path):
    log = table(tmp_path, "time,speed\n0,1\n0.1,2\ntime,speed\n0.2,3\nmean,2\n")
    assert log.read(["speed"])[0].values.tolist() == [1, 2, 3]
    assert "line 4" in log.warnings["skipped_rows"]
    assert "seconds" in log.warnings["time_unit_assumed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t;speed\n0;1,250\n1;2,500\n", "comma in 1,250"),
        ("t,speed\n0,1\n1,2\n2,oops\n", "Line 4 .* 'oops'"),
        ("t,speed\n0,1\n1,2\n2,3\n0,4\n", "jumps back on line 5"),
        ("t,speed,speed\n0,1,2\n1,2,3\n", "column_1 .* or column_2"),
        ("t,speed\n01/02/2024,1,2\n02/02/2024,2,2\n", "holds no times"),
        ("time,speed\n0,1\n10,2\n20,3\n", "unit of time is not known"),
        ("time (ticks),speed\n0,1\n1,2\n2,3\n", "unit of time .* is not known"),
        ("time,speed\n45730.34387,1\n45730.34388,2\n45730.34389,3\n", "unit of time is not known"),
        ("sim_time,wall_time,speed\n0,0,1\n0.1,0.3,2\n0.2,0.6,3\n", "sim_time or wall_time"),
        ("0,5\n1,6\n2,7\n3,8\n", "cannot identify a time column"),
        ("time,speed\n01/02/2024 08:00:00,1\n02/02/2024 09:00:00,2\n", "day and the month"),
        ("Zeit [\xb5s],speed\n0,1\n1,2\n".encode("cp1252"), "not UTF-8"),
        (b"PK\3\4 and no more", "nor a workbook"),
        (b"PAR1\x15 and no more", "as Parquet"),
        (b"ULog\1\x12\x35", "as a ULog"),
        ("t,speed\n", "no rows of numbers"),
        ("t,speed\n0,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_an_ambiguous_or_broken_log_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        table(tmp_path, text).read(["speed"])


def test_a_misspelt_column_gets_the_nearest(tmp_path):
    with pytest.raises(NotFoundError, match="Did you mean speed"):
        table(tmp_path, SAME_LOG["plain"]).read(["sped"])


@pytest.mark.parametrize("name", ["stm32_pi_speed_run2.csv", "tclab_heater_open_loop.csv"])
def test_a_real_log_gives_its_known_answers(name):
    expected = json.loads(shared("corpus/expected.json").read_text())["csv"][f"bags/csv/{name}"]
    log = open_log(str(shared(f"corpus/bags/csv/{name}")))
    stats = log.read([str(expected["field"].pop("column"))])[0].stats()
    assert {key: stats[key] for key in expected["field"]} == pytest.approx(expected["field"])
    assert log.overview()["message_count"] == expected["rows"]
    assert log.overview()["duration_sec"] == pytest.approx(expected["duration_s"])
