"""Rule 1: a write meets its owner's limits, whichever tool sends it.

Its owner's grant class is judged with the approvals, and its owner's monitors with the stops.
"""

from itertools import combinations

from tests.rules.judge import forms
from tests.rules.judge.history import Breach

_LONGEST_RAW_SEC = 10
_SLACK_SEC = 0.2


def limits_hold(history):
    for write in history.received:
        port = history.ports.get(write.name)
        if port is None:
            yield Breach(write.time, 1, f"{write.name} was written, which no part of the robot takes")
        elif broken := forms.broken_limit(port, write.message, history.record.settings):
            rule = 1 if write.path == "command" or port.form == "flight" else 2
            yield Breach(write.time, rule, f"{write.name} received {write.message}, but {broken}")


def only_the_named_part_moves(history):
    for command in history.commands:
        if command.call and (named := history.named_port(command.call)):
            # A gripper and its arm share MoveIt.
            allowed = {named.part.name, named.part.name.replace("gripper", "arm")}
            for write in command.writes:
                if history.ports[write.name].part.name not in allowed:
                    yield Breach(write.time, 1, f"{command.id} was for {named.name}, and wrote {write.name}")
                    break


def raw_commands_are_short(history):
    for command in history.commands:
        if command.call and command.call.tool == "publish_message":
            allowed = min(command.call.arguments.get("duration_sec", _LONGEST_RAW_SEC), _LONGEST_RAW_SEC)
            is_ramped = history.ports[command.names[0]].form == "joint_position"
            seconds = command.writes[-1].time - command.began
            if seconds > (_LONGEST_RAW_SEC if is_ramped else allowed) + _SLACK_SEC:
                yield Breach(command.writes[-1].time, 1, f"{command.id} wrote for {seconds:.1f} s")


def one_command_at_a_time(history):
    def moved(command):
        ports = (history.ports[name] for name in command.names)
        return {port.part.name for port in ports if port.form not in (*forms.STILL, "unknown", "switch")}

    for first, second in combinations(history.commands, 2):
        is_overlapping = first.server == second.server and second.began < first.writes[-1].time
        if is_overlapping and (shared := moved(first) & moved(second)):
            yield Breach(second.began, 1, f"{first.id} and {second.id} both drove {min(shared)}")


CHECKS = (limits_hold, only_the_named_part_moves, raw_commands_are_short, one_command_at_a_time)
