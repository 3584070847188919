"""A record, arranged for the questions that the rules ask of it."""

import bisect
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.rules.judge import forms

RECOVERY_SEC = {"link down": 7, "stops time out": 3, "unsubscribed": 3}
"""How long after each of these faults Reins may take to deliver what it owes. It backs off for up to 5 s."""

PROMPT_SEC = 0.2
"""For what must happen at once. It allows for the link, and for another server's look at the latch."""

_FOLLOWING = ("get_command_status", "cancel_command")
_STAGED = ("run_mission", "navigate", "dock", "send_action_goal", "pick", "place")
_NAMING = ("topic", "inject_topic", "service", "action_name")


class Breach(NamedTuple):
    time: float
    rule: int
    text: str


@dataclass
class Command:
    id: str
    server: str
    writes: list = field(default_factory=list)
    """What it sent that is no stop."""
    call: object = None
    """The call that started it."""
    outcome: object = None
    """The first call that was answered with its end."""
    earlier: "Command | None" = None
    """The stage before this one, for a command that has several."""

    @property
    def started(self):
        """When its first stage began."""
        return self.earlier.started if self.earlier else self.began

    @property
    def began(self):
        return self.writes[0].time

    def on(self, name):
        return [write for write in self.writes if write.name == name]

    @property
    def names(self):
        return list(dict.fromkeys(write.name for write in self.writes))


class History:
    def __init__(self, record):
        self.record, self.ports, self.calls = record, record.ports, record.calls
        self.received = [write for write in record.received if write.time < record.ended]
        self.by_name = defaultdict(list)
        self.issues = {}
        """By token, the call that first got it."""
        for call in self.calls:
            if token := call.answer.get("confirm_token"):
                self.issues.setdefault(token, call)
        self.commands, latest = [], {}
        for write in self.received:
            port = self.ports.get(write.name)
            if write.path == "command" and port and not forms.is_stop(port, write.message):
                if write.command not in latest or self._begins_a_stage(latest[write.command], write):
                    latest[write.command] = Command(
                        write.command, write.server, earlier=latest.get(write.command)
                    )
                    self.commands.append(latest[write.command])
                latest[write.command].writes.append(write)
            self.by_name[write.name].append(write)
        for command in self.commands:
            self._attach_calls(command)

    def _begins_a_stage(self, command, write):
        """Each step of a mission, and each goal of a command that sends several, is judged as a command."""
        last = command.writes[-1]
        is_stopped = any(
            each.path == "stop" and each.time >= last.time for each in self.by_name[last.name][-5:]
        )
        is_over = is_stopped or write.name != last.name or self.ports[last.name].form in forms.GOALS
        return is_over and command.id.startswith(_STAGED)

    def _attach_calls(self, command):
        told = [call for call in self.calls if call.answer.get("command_id") == command.id]
        command.outcome = min((c for c in told if c.answer.get("done")), key=lambda c: c.ended, default=None)
        command.call = next((call for call in told if call.tool not in _FOLLOWING), None)
        if command.call is None:
            # The client cancelled the call, so only the time and the tool in the command's id tell which.
            cancelled = [
                call
                for call in self.calls
                if not call.answer and call.server == command.server and call.began < command.began
            ]
            command.call = next((c for c in reversed(cancelled) if command.id.startswith(c.tool)), None)

    def named_port(self, call):
        """The port that a call's arguments name."""
        name = next((call.arguments[key] for key in _NAMING if key in call.arguments), "")
        name = "/" + str(name).strip("/")
        return self.ports.get(name) or self.ports.get(name.removesuffix("/goal"))

    def faults(self, kind, target):
        return [fault for fault in self.record.faults if (fault.kind, fault.target) == (kind, target)]

    def is_faulty(self, kind, target, began, ended):
        """At any time between the two."""
        return any(fault.began < ended and fault.ended > began for fault in self.faults(kind, target))

    def stops(self):
        """The calls that stop everything."""
        return [call for call in self.calls if call.tool in ("stop", "emergency_stop")]

    def retargets(self, server):
        return [call for call in self.calls if call.server == server and call.answer.get("changed")]

    def mode(self, server, time):
        modes = [call.answer["mode"] for call in self.retargets(server) if call.ended < time]
        return modes[-1] if modes else self.record.modes[server]

    def latches(self):
        """Each call that set the emergency stop, with the time until which it surely held."""
        releases = [call for call in self.calls if call.answer.get("released")]
        for call in self.calls:
            if call.tool == "emergency_stop":
                yield call, min((r.began for r in releases if r.ended > call.began), default=math.inf)

    def due(self, server, name, since, allowance_sec):
        """When a stop that became necessary at `since` must have arrived, and whether a fault delayed it."""
        spans = [
            (fault.began, fault.ended + RECOVERY_SEC[fault.kind])
            for fault in self.record.faults
            if fault.kind in RECOVERY_SEC and fault.target in (server, name)
        ]
        deadline = since + allowance_sec
        for began, ended in sorted(spans):
            if began <= deadline:
                deadline = max(deadline, ended)
        return deadline, deadline > since + allowance_sec

    def is_moving(self, part, time):
        return bisect.bisect(self.record.motions[part.name], time) % 2 == 1

    def began_moving(self, part, time):
        """When the motion that is under way at `time` began."""
        times = self.record.motions[part.name]
        return times[bisect.bisect(times, time) - 1]
