"""What the gate keeps: the audit log, the latch and the list of commands."""

import json
import math
import resource
import signal

import pytest

from reins_mcp.errors import BusyError, NotFoundError, NotReadyError
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.commands import MAX_ACTIVE, Command, Commands
from reins_mcp.safety.job import Job
from reins_mcp.safety.latch import Latch
from reins_mcp.settings.home import locked


def test_an_audit_entry_is_one_json_line_with_a_format_version(home):
    audit = Audit(home, "ws://robot", "real")
    audit.record("intent", arguments={"text": "two\nlines \ud800", "speed": math.inf})
    (entry,) = map(json.loads, audit.path.read_text().splitlines())
    assert entry["arguments"] == {"text": "two\nlines ?", "speed": "inf"}
    assert (entry["format_version"], entry["target"], entry["mode"]) == (1, "ws://robot", "real")


def test_a_full_disk_leaves_no_half_line(home):
    audit = Audit(home, "sim", "sim")
    audit.require("first")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (audit.path.stat().st_size + 10, limits[1]))
    try:
        with pytest.raises(NotReadyError, match="disk is full"):
            audit.require("lost")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    audit.require("second")
    assert [json.loads(line)["event"] for line in audit.path.read_text().splitlines()] == ["first", "second"]


def test_what_must_go_on_is_logged_when_it_cannot_be_audited(home, caplog):
    home.write_text("a file where the folder should be")
    Audit(home, "sim", "sim").record("stop")
    assert "stop was not audited" in caplog.text


def test_the_latch_holds_for_every_server_of_its_target_even_if_its_file_is_damaged(home):
    assert Latch(home, "ws://robot").save()
    (file,) = (home / "latches").iterdir()
    assert json.loads(file.read_text())["format_version"] == 1
    file.write_text("")
    assert Latch(home, "ws://Robot/").is_set
    assert not Latch(home, "sim").is_set
    Latch(home, "ws://robot").release()
    assert not Latch(home, "ws://robot").is_set


def test_a_latch_that_cannot_be_saved_still_holds(home):
    home.write_text("a file where the folder should be")
    latch = Latch(home, "sim")
    latch.hold()
    assert not latch.save()
    with pytest.raises(NotReadyError):
        latch.release()
    assert latch.is_set


def test_a_server_that_holds_the_lock_keeps_the_latch_from_being_released_but_not_from_being_set(home):
    with locked(home, "latches", 0):
        assert Latch(home, "sim").save()
        with pytest.raises(NotReadyError, match="another server has locked"):
            Latch(home, "sim").release()
    assert Latch(home, "sim").is_set


def test_a_persons_latch_stays_a_persons_whoever_sets_it_again(home):
    person, agent = Latch(home, "ws://robot"), Latch(home, "ws://robot")
    person.hold("person")
    person.save()
    agent.hold("agent")
    agent.save()
    assert Latch(home, "ws://robot").set_by == "person"


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("ws://localhost:9090", "ws://127.0.0.1:9090/", True),
        ("ws://robot:9090", "ssh://me@robot", True),
        ("ws://robot:9090", "ws://robot:9091", False),
        ("ws://localhost:9090", "ssh://me@localhost", False),
        ("ros1", "ros2", False),
    ],
)
def test_the_latch_holds_for_other_addresses_of_the_same_robot(home, one, other, is_shared):
    Latch(home, one).save()
    assert Latch(home, other).is_set == is_shared


def test_a_stray_or_vanished_file_is_no_latch(home):
    (home / "latches").mkdir(parents=True)
    (home / "latches" / "damaged.json").write_text("[")
    (home / "latches" / "gone.json").symlink_to(home / "nothing")
    (home / "latches" / "notes.txt").write_text("")
    assert not Latch(home, "sim").is_set


async def test_commands_are_bounded_and_a_running_one_is_never_forgotten():
    def add():
        commands.check_free(frozenset())
        commands.add(command := Command("move", "", dict))
        return command

    commands = Commands()
    running, oldest = add(), add()
    oldest.finish(None)
    for _ in range(300):
        add().finish(None)
    assert commands.get(running.id) is running
    with pytest.raises(NotFoundError):
        commands.get(oldest.id)
    for _ in range(MAX_ACTIVE - 1):
        add()
    with pytest.raises(BusyError):
        add()


def test_a_job_must_say_what_it_does():
    with pytest.raises(TypeError, match="run"):
        Job()
