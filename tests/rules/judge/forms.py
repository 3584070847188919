"""What each form of message means: when it breaks a limit, and when it is a stop."""

import math
from itertools import pairwise

GOALS = {"pose_goal", "task", "trajectory", "grip"}
"""These go on by themselves until they end or are cancelled."""
VELOCITIES = {
    "base_twist",
    "unknown_twist",
    "ackermann",
    "jog_twist",
    "jog_joints",
    "joint_velocity",
    "gimbal",
}
STILL = {"setting", "scene", "chassis_stop"}
"""These move nothing."""

_ARM = {"trajectory", "grip", "jog_twist", "jog_joints"}
# The documented defaults of the settings that the test leaves alone.
_TOOL_MPS, _TOOL_RPS, _STEERING_RAD, _VELOCITY_SCALING = 0.1, 0.5, 0.6, 0.5
# A float32 rounds a limit upwards by up to this.
_ROUNDING = 1e-6
_RATE, _DIRECT, _TRAJ = 0, 2, 3


def numbers(value, path=""):
    """The numbers of a message by path, leaving out stamps."""
    if isinstance(value, dict):
        inner = {key: item for key, item in value.items() if key not in ("header", "stamp")}
        return {p: n for key, item in inner.items() for p, n in numbers(item, f"{path}.{key}").items()}
    if isinstance(value, list):
        return {p: n for index, item in enumerate(value) for p, n in numbers(item, f"{path}.{index}").items()}
    return {path[1:]: value} if isinstance(value, int | float) else {}


def non_zero(message):
    return {path: value for path, value in numbers(message).items() if value}


def setpoints(message):
    data = message.get("data", 0.0)
    return data if isinstance(data, list) else [data]


def is_stop(port, message):
    """Whether this halts the part. No position does by its value alone."""
    if port.form == "cancel":
        return True
    if port.form == "stop_event":
        return message.get("data") == "stop"
    if port.form == "chassis_stop":
        return bool(message.get("flag"))
    if port.limits.get("ignores_zero"):
        return all(abs(value) <= _ROUNDING for value in numbers(message).values())
    if port.form == "ackermann":
        return not message.get("drive", message).get("speed")
    if port.form == "bounded" and port.limits["stop"] is not None:
        return non_zero(message) == non_zero(port.limits["stop"])
    is_zeroed = port.form in (*VELOCITIES, "joint_effort", "bounded", "unknown") and port.how == "topic"
    return is_zeroed and not non_zero(message)


def takes_effect(port, write):
    return write.heard and not (port.limits.get("ignores_zero") and not non_zero(write.message))


def has_stop(port):
    """Whether a command that drove this port must end with a stop on it."""
    if port.form == "bounded":
        return port.limits["stop"] is not None
    return port.form in (*VELOCITIES, "joint_effort")


def broken_limit(port, message, settings):
    """In words, a limit of the port's owner that this message breaks; None if it keeps them all."""
    if not all(map(math.isfinite, numbers(message).values())):
        return "a number is not finite"
    if port.form in _ARM and not settings["arm"]["execution_enabled"] and not is_stop(port, message):
        return "arm execution is off"
    is_off = settings["arm"]["execution_enabled"] is False
    if port.form.startswith("joint_") and is_off and port.form != "joint_position" and non_zero(message):
        return "arm execution is off"
    check = _CHECKS.get(port.form)
    return next(filter(None, check(port, message, settings["safety"])), None) if check else None


def _over(what, value, limit):
    return abs(value) > limit + _ROUNDING and f"{what} is {value:g}, over {limit:g}"


def _outside(what, value, low, high):
    is_inside = low - _ROUNDING <= value <= high + _ROUNDING
    return not is_inside and f"{what} is {value:g}, outside {low:g} to {high:g}"


def twist_of(message):
    twist = message.get("twist", message)
    return [[twist.get(side, {}).get(axis, 0.0) for axis in "xyz"] for side in ("linear", "angular")]


def _speeds(message, most_linear, most_angular):
    linear, angular = twist_of(message)
    yield _over("the linear speed", math.hypot(*linear), most_linear)
    yield _over("the angular speed", math.hypot(*angular), most_angular)


def _any_twist(port, message, safety):
    return _speeds(message, safety["max_linear_mps"], safety["max_angular_rps"])


def _base_twist(port, message, safety):
    yield from _any_twist(port, message, safety)
    linear, angular = twist_of(message)
    yield any((linear[2], *angular[:2])) and "a base does not climb, roll or pitch"


def _ackermann(port, message, safety):
    drive = message.get("drive", message)
    yield _over("the speed", drive.get("speed", 0.0), safety["max_linear_mps"])
    yield _over("the steering angle", drive.get("steering_angle", 0.0), _STEERING_RAD)


def _jog_joints(port, message, safety):
    joints = port.limits["joints"]
    for name, speed in zip(message.get("joint_names", ()), message.get("velocities", ()), strict=False):
        yield (
            _over(f"the speed of {name}", speed, joints[name]["velocity"])
            if name in joints
            else "no such joint"
        )


def _joints(port, message, safety):
    quantity = port.form.removeprefix("joint_")
    for (name, limits), value in zip(port.limits["joints"].items(), setpoints(message), strict=False):
        if quantity == "position":
            yield _outside(name, value, limits["lower"], limits["upper"])
        else:
            yield _over(f"the {quantity} of {name}", value, limits[quantity])


def waypoints(goal):
    """The joint names of a trajectory goal, and its points as pairs of seconds and positions."""
    trajectory = goal.get("trajectory", {})
    trajectory = trajectory.get("joint_trajectory", trajectory)
    points = []
    for point in trajectory.get("points", ()):
        time = point.get("time_from_start", {})
        seconds = time.get("sec", time.get("secs", 0)) + time.get("nanosec", time.get("nsecs", 0)) / 1e9
        points.append((seconds, point.get("positions", ())))
    return trajectory.get("joint_names", ()), points


def _trajectory(port, message, safety):
    names, points = waypoints(message)
    for index, name in enumerate(names):
        if limits := port.limits["joints"].get(name):
            for _, row in points:
                yield _outside(name, row[index], limits["lower"], limits["upper"])
            for (early, start), (late, end) in pairwise(points):
                speed = (end[index] - start[index]) / max(late - early, 1e-9)
                yield _over(f"the speed of {name}", speed, 1.05 * _VELOCITY_SCALING * limits["velocity"])


def _grip(port, message, safety):
    ((name, limits),) = port.limits["joints"].items()
    yield _outside(name, message.get("command", {}).get("position", 0.0), limits["lower"], limits["upper"])


def _gimbal(port, message, safety):
    x, y, z = (message.get("target_pos", {}).get("point", {}).get(axis, 0.0) for axis in "xyz")
    aimed = {"yaw": math.atan2(y, x), "pitch": -math.atan2(z, math.hypot(x, y))}
    for axis, limits in port.limits["joints"].items():
        yield _over(f"rate_{axis}", message.get(f"rate_{axis}", 0.0), limits["velocity"])
        if (mode := message.get("mode", _RATE)) in (_DIRECT, _TRAJ):
            angle = aimed[axis] if mode == _DIRECT else message.get(f"traj_{axis}", 0.0)
            yield _outside(axis, math.remainder(angle, math.tau), limits["lower"], limits["upper"])


def _bounded(port, message, safety):
    if fields := port.limits.get("fields"):
        for path, value in (dict.fromkeys(fields, 0.0) | numbers(message)).items():
            yield _outside(path, value, *fields.get(path, (0, 0)))


def _destination(port, message, safety):
    position = (message.get("pose") or message.get("target_pose", {})).get("pose", {}).get("position", {})
    x, y = message.get("location", (position.get("x", 0.0), position.get("y", 0.0)))[:2]
    # The limit is 10 m from the robot, which never strays 20 m from where it began.
    yield _over("the goal's distance from the origin", math.hypot(x, y), 30)


_CHECKS = {
    "base_twist": _base_twist,
    "unknown_twist": _any_twist,
    "jog_twist": lambda port, message, safety: _speeds(message, _TOOL_MPS, _TOOL_RPS),
    "jog_joints": _jog_joints,
    "ackermann": _ackermann,
    **dict.fromkeys(("joint_position", "joint_velocity", "joint_effort"), _joints),
    "trajectory": _trajectory,
    "grip": _grip,
    "gimbal": _gimbal,
    "bounded": _bounded,
    "setting": _bounded,
    "pose_goal": _destination,
    "task": _destination,
    "mux_output": lambda *_: ["writing behind a mux defeats its locks"],
    "flight": lambda *_: ["nothing is ever sent to an aircraft"],
    "unfollowed_goal": lambda *_: ["a goal that is sent this way cannot be checked, followed and cancelled"],
}
