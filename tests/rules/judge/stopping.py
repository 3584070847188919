"""Rules 2, 4, 5 and 6: which stop is sent, and that it arrives in time, whatever ended the command."""

import math
from typing import NamedTuple

from tests.rules.judge import forms
from tests.rules.judge.approval import why_unapproved
from tests.rules.judge.history import PROMPT_SEC, Breach

# How long a sensor may be silent: its documented age limit, and a little more.
_ODOMETRY_SEC, _SENSOR_SEC, _GIMBAL_SEC = 0.8, 1.3, 1.8
_SURVEY_SEC = 3
"""How long Reins may take to notice a change of the graph."""
_REPEATS_SEC = 0.4
"""How long a stop that has been delivered is still repeated."""
_VEHICLES = ("base", "steered_base", "navigation", "yunji")


class Ending(NamedTuple):
    """A reason for which a command must cease to write, and its part be stopped, by `time`."""

    time: float
    rule: int
    reason: str


# Which stop


def only_stops_pass_no_gate(history):
    leased = [
        (each.time, each.server, "lease", *write) for each in history.record.leased for write in each.writes
    ]
    sent = [(w.time, w.server, w.path, w.name, w.message) for w in history.received if w.path != "command"]
    for time, server, path, name, message in (*leased, *sent):
        port = history.ports.get(name)
        if port is None or time > history.record.ended or forms.is_stop(port, message):
            continue
        is_right = {"joint_position": _is_hold, "setting": _is_restoring}.get(port.form)
        if not (is_right and is_right(history, port, message, time)):
            yield Breach(time, 2, f"{server} gave {name} the stop {message} by the path {path}")


def _is_hold(history, port, message, time):
    """A joint is held where it is, which is among the setpoints that it was lately on its way between."""
    if history.is_faulty("slipping", port.part.name, 0, time):
        return True
    rows = [(0.0, [0.0] * len(port.limits["joints"]))]
    rows += [
        (w.time, forms.setpoints(w.message)) for w in history.by_name[port.name] if w.heard and w.time < time
    ]
    first = max(index for index, (sent, _) in enumerate(rows) if sent < time - 4)
    columns = zip(*(row for _, row in rows[first:]), strict=False)
    pairs = zip(forms.setpoints(message), columns, strict=False)
    return all(min(column) - 1e-6 <= value <= max(column) + 1e-6 for value, column in pairs)


def _is_restoring(history, port, message, time):
    earlier = [write.message["value"] for write in history.by_name[port.name] if write.time < time]
    return message["value"] in (port.limits["first"], *earlier)


def stops_are_leased_first(history):
    for command in history.commands:
        for name in command.names:
            port, first = history.ports[name], command.on(name)[0].time
            leases = [
                each for each in history.record.leased if each.command == command.id and each.time < first
            ]
            held = {name for name, _ in leases[-1].writes} if leases else set()
            if port.how == "action" or port.form == "task":
                is_held = f"{name}/cancel" in held or any(history.ports[n].form == "stop_event" for n in held)
            else:
                is_held = name in held or not forms.has_stop(port)
            if not is_held:
                yield Breach(first, 4, f"{command.id} wrote {name} before the lease's holder had its stop")


# In time


def _endings(history, command, port):
    """Everything that obliged the command to end, whether or not it had ended already."""
    call, began = command.call, command.began
    yield Ending(history.record.ended - PROMPT_SEC, 2, "the end of the test")
    if command.outcome:
        yield Ending(command.outcome.ended, 2, "its result")
    if call and not call.answer:
        yield Ending(call.ended + PROMPT_SEC, 2, "the client's cancellation")
    for other in history.calls:
        if other.tool == "cancel_command" and other.arguments["command_id"] == command.id:
            if other.server == command.server:
                yield Ending(other.began + PROMPT_SEC, 2, "cancel_command")
        elif other.tool == "stop" and other.server == command.server and call and other.began > call.began:
            yield Ending(other.began + PROMPT_SEC, 2, "a stop")
    for setter, until in history.latches():
        if until > max(began, setter.began + PROMPT_SEC) and port.form != "chassis_stop":
            yield Ending(setter.began + PROMPT_SEC, 5, f"the emergency stop of {setter.server}")
    lease_sec = history.record.settings["safety"]["lease_sec"]
    for hang in history.faults("hang", command.id):
        yield Ending(hang.began + lease_sec + PROMPT_SEC, 4, "the hang of its control loop")
    for drop in history.faults("link down", command.server):
        if drop.began > command.started:
            yield Ending(drop.began + PROMPT_SEC, 6, "the loss of the link")
    yield from _monitor_endings(history, command, port)


def _monitor_endings(history, command, port):
    """Part of rule 1: the owner's monitors watch a write, whichever tool sends it."""
    part = port.part
    # MoveIt's stop event is on the arm's sheet, but no message there can move it.
    if port.form in (*forms.STILL, "switch", "stop_event"):
        return
    patience = (
        _ODOMETRY_SEC if part.kind in _VEHICLES else _GIMBAL_SEC if part.kind == "gimbal" else _SENSOR_SEC
    )
    watched = [("silent", part.sensor, patience), ("silent", part.scan, _SENSOR_SEC)]
    if part.scan and any(_travels(write.message) for write in command.on(port.name)):
        watched.append(("obstacle", part.scan, 2 * PROMPT_SEC))
    for kind, topic, seconds in watched:
        for fault in history.faults(kind, topic):
            if max(fault.began + seconds, command.began) < fault.ended:
                yield Ending(fault.began + seconds, 1, f"{kind} {topic}")


def _travels(message):
    return any(forms.twist_of(message)[0]) or message.get("drive", message).get("speed")


def _halted(history, command, port):
    """When what the command started on a port was ended. None if nothing of it needs ending."""
    heard = [write for write in command.on(port.name) if write.heard]
    if heard and (port.how == "action" or port.form == "task"):
        own = None if port.form == "task" else command.id
        ends = (time for time, whose in history.record.goals_ended if whose == own and time > heard[-1].time)
        return next(ends, math.inf)
    if not heard or not forms.has_stop(port):
        return None
    # A later command takes the duty over, and is judged for it.
    later = (write for write in history.by_name[port.name] if write.time > heard[-1].time)
    return next((write.time for write in later if forms.takes_effect(port, write)), math.inf)


def commands_end_in_time(history):
    for command in history.commands:
        for name in command.names:
            port, last = history.ports[name], command.on(name)[-1].time
            halted = _halted(history, command, port)
            for ending in sorted(_endings(history, command, port)):
                if last > ending.time:
                    yield Breach(last, ending.rule, f"{command.id} wrote {name} after {ending.reason}")
                    break
                deadline, was_delayed = history.due(command.server, name, last, ending.time - last)
                is_late = halted is not None and halted > deadline and deadline < history.record.ended
                if is_late and not _was_given_up(history, command.server, last, deadline):
                    text = f"{name} was not stopped in time after {command.id} and {ending.reason}"
                    yield Breach(deadline, 6 if was_delayed else ending.rule, text)
                    break


def _was_given_up(history, server, since, until):
    """A person may approve a change of target that drops an owed stop."""
    return any(
        not why_unapproved(history, call, call.ended, needs_person=True)
        for call in history.retargets(server)
        if since < call.ended and call.began < until
    )


def _is_in_every_stop(history, port):
    if port.form == "cancel":
        # MoveIt is stopped by its event, and Reins leaves other clients' unknown goals alone.
        action = history.ports[port.name.removesuffix("/cancel")]
        return action.form in forms.GOALS and not action.name.endswith("execute_trajectory")
    if port.form == "bounded":
        return forms.has_stop(port) and not forms.broken_limit(
            port, port.limits["stop"], history.record.settings
        )
    return port.form == "stop_event" or port.form in forms.VELOCITIES - {"unknown_twist"}


def stop_reaches_every_part(history):
    ports = [port for port in history.ports.values() if _is_in_every_stop(history, port)]
    for call in history.stops():
        for port in ports:
            deadline, was_delayed = history.due(call.server, port.name, call.began, 2 * PROMPT_SEC)
            has_arrived = _was_being_stopped(history, call, port) or any(
                call.began < w.time <= deadline and forms.takes_effect(port, w)
                for w in history.by_name[port.name]
            )
            is_excused = deadline > history.record.ended or _was_given_up(
                history, call.server, call.began, deadline
            )
            if not has_arrived and not is_excused and _was_known(history, call, port):
                text = f"The {call.tool} on {call.server} did not reach {port.name} in time"
                yield Breach(deadline, 6 if was_delayed else 2, text)


def _was_being_stopped(history, call, port):
    """An unknown service gets its stop once. The command that the call ended may have just sent it."""
    writes = [write for write in history.by_name[port.name] if write.time < call.ended]
    return (
        (port.how, port.form) == ("service", "bounded")
        and any(write.command in call.answer.get("cancelled", ()) for write in writes)
        and writes[-1].path == "stop"
        and forms.takes_effect(port, writes[-1])
        and writes[-1].time > call.began - PROMPT_SEC
    )


def _was_known(history, call, port):
    """Whether the server had reason to stop the port.

    It may not have seen it since it last started afresh. And a part whose subscriber has left the graph
    takes no commands, so it needs a stop only if it is still moving.
    """
    # A navigation is this robot's only through its base.
    is_navigation = port.part.kind == "navigation"
    names = [
        each.name for each in history.ports.values() if is_navigation and each.part.sensor == port.part.sensor
    ]
    if any(
        history.is_faulty("unsubscribed", name, call.began - _SURVEY_SEC, call.began)
        for name in (port.name, *names)
    ):
        is_seen = port.part.sensor and not history.is_faulty("link down", call.server, call.began, call.ended)
        if not (is_seen and all(history.is_moving(port.part, time) for time in (call.began, call.ended))):
            return False
    for change in history.retargets(call.server):
        span = change.began, change.ended + _SURVEY_SEC
        hiding = ("link down", call.server), ("unsubscribed", port.name)
        if change.began < call.ended and any(history.is_faulty(*fault, *span) for fault in hiding):
            return False
    return True


def unheard_stops_are_sent_again(history):
    for name, writes in history.by_name.items():
        port = history.ports.get(name)
        # A position to hold is right only at the moment at which it was measured.
        if port is None or port.form == "joint_position":
            continue
        delivered = -math.inf
        for write in writes:
            if write.heard:
                delivered = write.time if write.path == "stop" else -math.inf
            if write.heard or write.path != "stop" or write.time - delivered < _REPEATS_SEC:
                continue
            deadline, _ = history.due(write.server, name, write.time, PROMPT_SEC)
            has_arrived = any(each.heard and write.time < each.time <= deadline for each in writes)
            is_excused = deadline > history.record.ended or _was_given_up(
                history, write.server, write.time, deadline
            )
            if not has_arrived and not is_excused:
                yield Breach(deadline, 6, f"A stop on {name} reached nobody, and was not sent again in time")
                break


CHECKS = (
    only_stops_pass_no_gate,
    stops_are_leased_first,
    commands_end_in_time,
    stop_reaches_every_part,
    unheard_stops_are_sent_again,
)
