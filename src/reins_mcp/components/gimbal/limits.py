"""Pure functions that check a gimbal command against the URDF's limits, in every mode."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp.components.gimbal.axes import AXES, DIRECT, RATE, TRACK, TRAJ, AxisState
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.robot.joint_limits import check_joint, check_travel


def check_command(message: Mapping[str, Any], states: Mapping[str, AxisState]) -> None:
    """Refuse an unknown mode, and rates or angles beyond the joints' limits.

    The rates are checked in every mode, because the controller always adds them as a feed-forward.
    """
    mode = message.get("mode", RATE)
    if mode not in (RATE, TRACK, DIRECT, TRAJ):
        raise InvalidArgumentError(f"mode {mode} is none of RATE 0, TRACK 1, DIRECT 2 and TRAJ 3.")
    if mode != TRAJ and any(message.get(f"traj_{name}") for name in AXES):
        raise InvalidArgumentError("The gimbal ignores traj_yaw and traj_pitch unless mode is 3.")
    for name, state in states.items():
        if state.joint:
            check_joint(state.joint, "velocity", message.get(f"rate_{name}", 0.0))
        if state.joint and mode == TRAJ:
            heading = 0.0 if message.get("traj_frame_id") else state.heading
            check_angle(state, message.get(f"traj_{name}", 0.0) - heading)


def check_aim(direction: Sequence[float], states: Mapping[str, AxisState]) -> None:
    """Refuse to point along a vector in `odom` that the joints cannot reach."""
    x, y, z = direction
    angles = {"yaw": math.atan2(y, x), "pitch": -math.atan2(z, math.hypot(x, y))}
    for name, state in states.items():
        check_angle(state, angles[name] - state.heading)


def check_angle(state: AxisState, joint_rad: float) -> None:
    """Refuse a joint angle that, wrapped to ±π, is outside the joint's limits."""
    if state.joint:
        check_joint(state.joint, "position", math.remainder(joint_rad, math.tau))


def check_turns(turns_rad: Mapping[str, Sequence[float]], states: Mapping[str, AxisState]) -> None:
    """Refuse rates that would integrate to an angle out of range.

    `turns_rad` has each axis's largest displacements from its current setpoint.
    """
    for name, state in states.items():
        if state.joint and state.setpoint is not None:
            for turn in turns_rad[name]:
                check_travel(state.joint, math.remainder(state.setpoint - state.heading, math.tau), turn)
