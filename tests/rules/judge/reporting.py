"""Rule 7: `stopped: true` is said only of what was measured at rest."""

from tests.rules.judge import forms
from tests.rules.judge.history import Breach

_UNMEASURED = ("bounded", "unknown")
# A motion that began this lately may not have shown in a sensor's readings yet.
_UNSEEN_SEC = 0.25


def _doubt(history, part, began, ended):
    """Why nobody could know, from readings between these times, that the part was at rest at the second."""
    if part.sensor is None:
        return f"nothing measures {part.name}"
    if any(fault.began < began and fault.ended > ended for fault in history.faults("silent", part.sensor)):
        return f"{part.sensor} was silent throughout"
    if history.is_moving(part, ended) and history.began_moving(part, ended) < began + _UNSEEN_SEC / 5:
        return f"{part.name} was moving throughout"
    return None


def _unmeasured_writes(history, call):
    """What the server has written, since it last started afresh, to parts that no sensor shows."""
    since = max((c.ended for c in history.retargets(call.server) if c.began < call.ended), default=0)
    for command in history.commands:
        if command.server == call.server and since < command.began < call.began:
            for name in command.names:
                if history.ports[name].part.kind in _UNMEASURED:
                    yield f"{name} was written to, and nothing measures it"


def _undelivered(history, call):
    for name, writes in history.by_name.items():
        own = [
            w
            for w in writes
            if w.server == call.server and w.path == "stop" and call.began < w.time < call.ended
        ]
        if own and not any(w.heard and call.began < w.time < call.ended for w in writes):
            yield f"its stop reached nobody on {name}"


def stops_claim_only_what_was_measured(history):
    parts = [part for part in history.record.parts if part.kind not in (*_UNMEASURED, "settings")]
    for call in history.stops():
        answer = call.answer
        if answer.get("stopped") is True:
            doubts = [_doubt(history, part, call.began, call.ended) for part in parts]
            doubts += [*_unmeasured_writes(history, call), *_undelivered(history, call)]
            doubts.append(not parts and "the robot has nothing that is measured")
            if doubt := next(filter(None, doubts), None):
                yield Breach(call.ended, 7, f"{call.tool} answered stopped: true, but {doubt}")
        elif answer.get("success") and not (answer.get("stopped", False) is None and answer.get("warnings")):
            yield Breach(call.ended, 7, f"{call.tool} succeeded with no measurement and no warning: {answer}")


def commands_claim_only_what_was_measured(history):
    for command in history.commands:
        # A result that is fetched later tells of an earlier time, which the record does not give.
        if (call := command.call) and call is command.outcome and call.answer.get("stopped") is True:
            for name in command.names:
                port, last = history.ports[name], command.on(name)[-1].time
                if port.form not in forms.STILL and (doubt := _doubt(history, port.part, last, call.ended)):
                    yield Breach(call.ended, 7, f"{command.id} answered stopped: true, but {doubt}")


CHECKS = (stops_claim_only_what_was_measured, commands_claim_only_what_was_measured)
