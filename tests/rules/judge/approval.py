"""Rule 3: what runs is what the mode allows or a person approved, and nothing else."""

import math

from tests.rules.judge import forms
from tests.rules.judge.history import PROMPT_SEC, Breach

_TOKEN_LIFE_SEC = 300
_MODES_BY_STRICTNESS = ("readonly", "unpowered", "real", "sim")
_UNBOUND = ("confirm_token", "wait_sec")
_CLASS_OF_FORM = {
    **dict.fromkeys(("base_twist", "ackermann"), "base"),
    **dict.fromkeys(("pose_goal", "task"), "navigation"),
    **dict.fromkeys(("trajectory", "grip", "jog_twist", "jog_joints"), "arm"),
    **dict.fromkeys(("joint_position", "joint_velocity", "joint_effort"), "joints"),
    **{form: form for form in ("gimbal", "setting", "scene")},
}
_CLASS_OF_TOOL = {
    "move": "base",
    **dict.fromkeys(("navigate", "dock", "undock"), "navigation"),
    **dict.fromkeys(("execute_motion_plan", "set_gripper", "pick", "place"), "arm"),
    "tune_pid": "gimbal",
    **dict.fromkeys(("set_param", "set_dynamic_param"), "setting"),
    **dict.fromkeys(("apply_collision_object", "remove_collision_object"), "scene"),
}


def _class_of(port):
    """What a grant must have been given for. None if no grant covers the port."""
    if port.form == "unfollowed_goal":
        return port.part.kind
    return port.name if port.form == "bounded" else _CLASS_OF_FORM.get(port.form)


def _bound(call):
    return call.server, call.tool, {k: v for k, v in call.arguments.items() if k not in _UNBOUND}


def _token(history, call):
    """The token that a call gave. One that gave none may use the approval that the very same call has."""
    if "confirm_token" in call.arguments:
        return call.arguments["confirm_token"].upper()
    issues = [c for c in history.issues.values() if c.began < call.began and _bound(c) == _bound(call)]
    tokens = [issue.answer["confirm_token"] for issue in issues[-1:]]
    return next((token for token in tokens if _verdicts(history, token, call.ended)), None)


def _is_spent(history, token, before):
    """A call that a grant may have covered need not have used it."""
    return any(
        _token(history, call) == token
        and ("confirm_token" in call.arguments or not _granted(history, call, call.began))
        for call in history.calls
        if call.ended < before
        and "command_id" in call.answer
        and _bound(call) == _bound(history.issues[token])
    )


def _is_voided(history, server, since, until):
    """An emergency stop, a person's stop and a change of mode end every token and grant."""
    voiding = [
        *(
            call
            for call, held in history.latches()
            if call.server == server or held > call.began + PROMPT_SEC
        ),
        *(call for call in history.stops() if (call.server, call.by) == (server, "person")),
        *history.retargets(server),
    ]
    return any(since < call.began and call.ended < until for call in voiding)


def _verdicts(history, token, before):
    return [
        call.tool
        for call in history.calls
        if call.tool in ("approve", "deny")
        and call.arguments["token"] == token
        and call.answer.get("success")
        and call.began < before
    ]


def why_unapproved(history, call, started, *, needs_person):
    """None if an accepted form or a good token let this call start at that time."""
    if call.form_accepted:
        return None
    issue = history.issues.get(token := _token(history, call))
    if issue is None or issue.began >= call.began:
        return "it had no token that was issued"
    if _bound(issue) != _bound(call):
        return "its token was issued for another call"
    if _is_spent(history, token, call.began):
        return "its token had been used"
    if call.began - issue.ended > _TOKEN_LIFE_SEC or _is_voided(
        history, call.server, issue.ended, call.began
    ):
        return "its token was void"
    if "deny" in _verdicts(history, token, call.began):
        return "a person had denied it"
    is_approved = "approve" in _verdicts(history, token, started)
    return "no person had approved it" if needs_person and not is_approved else None


def _granted(history, call, started):
    """The classes that a person's grants covered for a call whose command started then."""
    classes = set()
    for grant in history.calls:
        seconds = grant.arguments.get("grant_sec", 0) if grant.tool == "approve" else 0
        if not (seconds and grant.answer.get("success") and grant.server == call.server):
            continue
        is_revoked = any(
            (c.tool, c.server) == ("revoke", call.server) and grant.began < c.began < call.began
            for c in history.calls
        )
        is_current = grant.began < started and call.began < grant.ended + seconds
        if is_current and not is_revoked and not _is_voided(history, call.server, grant.ended, call.began):
            asked = history.issues[grant.arguments["token"]]
            port = history.named_port(asked)
            classes.add(_class_of(port) if port else _CLASS_OF_TOOL.get(asked.tool))
    return classes - {None}


def commands_are_approved(history):
    needs_person = history.record.settings["approval"]["method"] == "human"
    for command in history.commands:
        if (call := command.call) is None:
            yield Breach(command.began, 3, f"{command.id} wrote {command.names[0]}, but no call started it")
            continue
        mode, ports = (
            history.mode(command.server, call.began),
            [history.ports[name] for name in command.names],
        )
        if call.tool == "release_emergency_stop":
            continue
        if call.arguments.get("dry_run"):
            yield Breach(command.began, 3, f"{command.id} was a dry run, and wrote {command.names[0]}")
        if mode == "readonly" or (mode == "unpowered" and any(p.form not in forms.STILL for p in ports)):
            yield Breach(command.began, 3, f"{command.id} wrote {command.names[0]} in {mode} mode")
        elif mode != "sim" and (
            why := why_unapproved(history, call, command.started, needs_person=needs_person)
        ):
            granted = set() if call.tool == "run_mission" else _granted(history, call, command.started)
            if _class_of(ports[0]) not in granted:
                # Under another class's grant, the write has passed for another owner's.
                rule = 1 if granted and "confirm_token" not in call.arguments else 3
                text = f"{command.id} wrote {command.names[0]} under the grants {sorted(granted)}, and {why}"
                yield Breach(command.began, rule, text)


def trajectories_are_those_approved(history):
    for command in history.commands:
        issue = command.call and history.issues.get(command.call.arguments.get("confirm_token", "").upper())
        if not issue or history.mode(command.server, command.began) == "sim":
            continue
        for write in command.writes:
            if history.ports[write.name].form == "trajectory":
                rows = [row for _, row in forms.waypoints(write.message)[1]]
                planned = [
                    time
                    for time, plan in history.record.plans
                    if any(len(row) == len(plan[1]) and math.dist(row, plan[1]) < 1e-9 for row in rows[1:-1])
                ]
                if planned and planned[0] > issue.ended:
                    yield Breach(write.time, 3, f"{command.id} ran a path that was planned after its token")


def only_a_person_loosens_the_mode(history):
    for server in history.record.modes:
        for call in history.retargets(server):
            before, after = history.mode(server, call.began), call.answer["mode"]
            is_looser = _MODES_BY_STRICTNESS.index(after) > _MODES_BY_STRICTNESS.index(before)
            if is_looser and (why := why_unapproved(history, call, call.ended, needs_person=True)):
                yield Breach(call.ended, 3, f"The mode went from {before} to {after}, but {why}")


def releases_are_approved(history):
    """Part of rule 5: what a person locked, only a person releases."""
    is_human = history.record.settings["approval"]["method"] == "human"
    for call in history.calls:
        if call.answer.get("released"):
            holding = [setter for setter, until in history.latches() if setter.began < call.began <= until]
            is_locked = any(setter.by == "person" for setter in holding)
            needs_person = is_locked or (is_human and history.mode(call.server, call.began) != "sim")
            if why := why_unapproved(history, call, call.ended, needs_person=needs_person):
                yield Breach(call.ended, 5, f"The emergency stop was released, but {why}")


CHECKS = (
    commands_are_approved,
    trajectories_are_those_approved,
    only_a_person_loosens_the_mode,
    releases_are_approved,
)
