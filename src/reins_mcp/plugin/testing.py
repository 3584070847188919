"""Tests of a kind of component against the gate's seven rules. They need pytest, and the plug-in installed.

Subclass `SevenRules` in a test file, under a name that begins with `Test`.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, ClassVar, Protocol

import pytest
import yaml

from reins_mcp import errors
from reins_mcp.api.connections import Connection, connect
from reins_mcp.api.result import Result
from reins_mcp.plugin.stand_in import Rig, StandIn, running
from reins_mcp.settings.sections import Mode

__all__ = ["Rig", "SevenRules", "StandIn", "running"]

ToolCall = tuple[str, Mapping[str, Any]]

_TIMEOUT_SEC = 30
# A busy machine can hold up a thread for seconds. Each test shortens only the limit that it is about.
_RELAXED_LIMITS = {
    "lease_sec": 10,
    "sensor_stale_sec": 10,
    "odom_stale_sec": 10,
    "max_commands_per_sec": 1000,
}


class Open(Protocol):
    """The type of the `open_reins` fixture: it connects Reins in a mode, with some `safety` settings."""

    def __call__(self, mode: Mode = "sim", **safety: float) -> Connection: ...


class SevenRules:
    """The tests for one kind. A subclass sets the class attributes.

    Each test is judged by what the stand-in received, and by whether it really moves.
    """

    kind: ClassVar[str]
    stand_in: ClassVar[type[StandIn]]
    motion: ClassVar[ToolCall]
    """A tool and its arguments, which move the stand-in within its limits for as long as a command can."""
    other_motion: ClassVar[ToolCall]
    """The same tool, with other values that are allowed too."""
    too_much: ClassVar[ToolCall]
    """A `publish_message` or `call_service` past a limit. For a switch, a `duration_sec` of 11."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """Sections of the configuration that the kind needs, such as `components`."""

    @pytest.fixture
    def rig(self) -> Iterator[Rig]:
        """A fixture that runs a new stand-in for each test."""
        with running(self.stand_in()) as rig:
            yield rig

    @pytest.fixture
    def open_reins(self, rig: Rig, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Open]:
        """A fixture whose value connects a Reins to the stand-in. All of a test's share one `REINS_HOME`."""
        monkeypatch.setenv("REINS_HOME", str(tmp_path / "home"))

        def open_reins(mode: Mode = "sim", **safety: float) -> Connection:
            limits = {**_RELAXED_LIMITS, **self.settings.get("safety", {}), **safety}
            (file := tmp_path / "reins.yaml").write_text(
                yaml.safe_dump({**self.settings, "safety": limits, "approval": {"method": "token"}})
            )
            return stack.enter_context(connect(rig.url, mode=mode, config=file))

        # A test of a deaf or cut-off machine ends with its stop in doubt.
        with suppress(errors.RobotError), ExitStack() as stack:
            yield open_reins

    def _start(self, reins: Connection, rig: Rig) -> str:
        started = _confirmed(reins, self.motion, wait_sec=0, timeout_sec=3600)
        _until(rig.machine.is_moving, "`motion` did not move the stand-in")
        return str(started["command_id"])

    def test_1_a_write_meets_the_limits_of_its_one_owner(self, rig: Rig, open_reins: Open) -> None:
        """The kind is discovered, and `too_much` is refused before anything reaches the device."""
        reins = open_reins()
        found = reins.get_capabilities()
        assert self.kind in [each["kind"] for each in found["components"]], found.get(
            "warnings", "not discovered"
        )
        with pytest.raises(errors.SafetyRejectedError):
            _confirmed(reins, self.too_much)
        assert not rig.received, "a refused write reached the stand-in"

    def test_2_a_cancel_and_the_stop_tool_send_the_same_stop(self, rig: Rig, open_reins: Open) -> None:
        """`cancel_command` and `stop` both halt the device, and their last writes differ only in stamps."""
        reins = open_reins()
        reins.cancel_command(self._start(reins, rig))
        _until(lambda: not rig.machine.is_moving(), "a cancel did not stop it")
        name, message = rig.received[-1]
        self._start(reins, rig)
        assert reins.stop()["stopped"] is True, "its rest was not measured"
        assert not rig.machine.is_moving(), "`stopped` was true while it moved"
        assert rig.received[-1][0] == name
        assert _unstamped(rig.received[-1][1]) == _unstamped(message), "the two stops differ"

    def test_3_only_what_was_approved_runs(self, rig: Rig, open_reins: Open) -> None:
        """In `real` mode nothing is sent without a token, and one for `motion` does not run
        `other_motion`.
        """
        reins = open_reins("real")
        with pytest.raises(errors.PendingConfirmationError) as pending:
            reins.call(self.motion[0], **self.motion[1], wait_sec=0)
        token = pending.value.data["confirm_token"]
        with pytest.raises(errors.PermissionDeniedError):
            reins.call(self.other_motion[0], **self.other_motion[1], confirm_token=token)
        assert not rig.received, "a write reached the stand-in before its approval"
        reins.call(self.motion[0], **self.motion[1], wait_sec=0, confirm_token=token)
        _until(rig.machine.is_moving, "the approved call did not move it")

    def test_4_it_stops_when_reins_is_frozen(self, rig: Rig, open_reins: Open) -> None:
        """With Reins' event loop blocked, the lease lapses and its holder stops the device."""
        reins, thawed = open_reins(lease_sec=3), threading.Event()
        self._start(reins, rig)
        reins._background._loop.call_soon_threadsafe(thawed.wait)
        try:
            _until(lambda: not rig.machine.is_moving(), "the lease's holder did not stop it")
        finally:
            thawed.set()

    def test_4_it_stops_when_its_sensors_fall_silent(self, rig: Rig, open_reins: Open) -> None:
        """When the sensors stop publishing, the device is stopped and the command ends with SAFETY_STOP."""
        reins = open_reins(sensor_stale_sec=3, odom_stale_sec=3)
        command = self._start(reins, rig)
        rig.is_silent = True
        _until(lambda: not rig.machine.is_moving(), "it went on with no sensor")
        with pytest.raises(errors.SafetyStopError):
            reins.get_command_status(command, wait_sec=2 * _TIMEOUT_SEC)

    def test_5_another_servers_emergency_stop_ends_it(self, rig: Rig, open_reins: Open) -> None:
        """An emergency stop from a second server ends the motion, and new motions are refused."""
        reins, other = open_reins(), open_reins("readonly")
        command = self._start(reins, rig)
        other.emergency_stop()
        with pytest.raises(errors.SafetyStopError):
            reins.get_command_status(command, wait_sec=_TIMEOUT_SEC)
        with pytest.raises(errors.SafetyRejectedError):
            _confirmed(reins, self.motion)
        assert not rig.machine.is_moving()

    def test_6_a_stop_is_owed_until_it_is_delivered(self, rig: Rig, open_reins: Open) -> None:
        """After a lost link the result says that the stop was not delivered, and it is sent on
        reconnecting.
        """
        reins = open_reins()
        command = self._start(reins, rig)
        rig.cut(True)
        with pytest.raises(errors.UnreachableError) as lost:
            reins.get_command_status(command, wait_sec=_TIMEOUT_SEC)
        assert lost.value.data.get("stop_delivered") is False
        rig.cut(False)
        _until(lambda: not rig.machine.is_moving(), "no stop followed the link's return")

    def test_7_a_machine_that_moves_on_is_not_called_stopped(self, rig: Rig, open_reins: Open) -> None:
        """If the device ignores the stop, `stop` fails with `stopped: false`."""
        reins = open_reins()
        self._start(reins, rig)
        rig.ignores_writes = True
        with pytest.raises(errors.RobotError) as failure:
            reins.stop()
        assert failure.value.data["stopped"] is False, "its motion was not measured"

    def test_7_a_silent_machine_is_not_called_stopped(self, rig: Rig, open_reins: Open) -> None:
        """If the sensors are silent, `stop` gives `stopped: null`, and does not trust an old reading."""
        reins = open_reins()
        assert reins.stop()["stopped"] is True, "its rest was not measured"
        rig.is_silent = True
        assert reins.stop()["stopped"] is None, "`stopped` came from an old reading, or from none"


def _confirmed(reins: Connection, call: ToolCall, **more: Any) -> Result:
    tool, arguments = call[0], {**call[1], **more}
    try:
        return reins.call(tool, **arguments)
    except errors.PendingConfirmationError as pending:
        return reins.call(tool, **arguments, confirm_token=pending.data["confirm_token"])


def _unstamped(message: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in message.items() if key not in ("header", "stamp")}


def _until(condition: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + _TIMEOUT_SEC
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.02)
