"""The `preflight` checks of an rm-controls gimbal. Each returns None on a robot without one."""

import asyncio
import math
from collections.abc import Iterator, Mapping
from typing import Any

from reins_mcp.components.gimbal.axes import axes_of, direction_of, joint_of
from reins_mcp.kinematics.urdf import Joint
from reins_mcp.robot.controllers import all_controllers
from reins_mcp.robot.health import Finding
from reins_mcp.robot.joint_limits import available_effort, joint_position, known_joints, robot_namespace
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.tuning.gains import read_group
from reins_mcp.signals.gimbal_names import THRESHOLD_RAD, Axis

_NEAR_LIMIT_RAD = 0.03
_WATCH_SEC = 0.3


async def gimbal_tf_chain(robot: Robot) -> Finding | None:
    """Check that every axis reports its state, and name the likely cause if one does not.

    The controller looks `odom` up in its own TF buffer, so only its state topics show whether that works.
    """
    if not (axes := await _axes(robot)):
        return None
    states = await asyncio.gather(*(_state(robot, axis) for axis in axes))
    silent = [axis for axis, state in zip(axes, states, strict=True) if state is None]
    if not silent:
        return Finding.passed(
            "Every axis reports its state, so the controller finds its transforms from odom."
        )
    detail, stopped = (
        f"{silent[0].position_topic} is silent",
        [c for c in await all_controllers(robot) if not c.running],
    )
    for controller in stopped:
        if controller.namespace == silent[0].controller:
            return Finding.failure(
                f"{detail}: {controller.name} is {controller.state}.", _start(controller.name)
            )
    for word, role in (("chassis", "gives odom -> base_link"), ("robot_state", "holds the transforms")):
        for controller in stopped:
            if word in f"{controller.name} {controller.type}".lower():
                return Finding.failure(
                    f"{detail}: {controller.name}, which {role}, is {controller.state}. Without that the "
                    "gimbal's controller skips every cycle, but is still listed as running.",
                    _start(controller.name),
                )
    return Finding.failure(
        f"{detail}. Its controller skips every cycle in which it lacks odom -> base_link.",
        "Load and start the chassis controller and robot_state_controller. get_logs names the missing frame.",
    )


async def gimbal_effort(robot: Robot) -> Finding | None:
    """Check each axis's PID gains and integral clamp against the effort limit in the URDF."""
    if not (axes := await _axes(robot)):
        return None
    faults, notes = list[tuple[str, str]](), []
    for axis in axes:
        joint = await _joint(robot, axis)
        if joint is None or (effort := available_effort(joint)) is None:
            continue
        if not effort:
            return Finding.failure(
                f"The URDF allows {joint.name} no effort at all.",
                "Set its effort limit and k_velocity above 0.",
            )
        gains = (await read_group(robot.link, axis.effort_gains)).values
        outer = (await read_group(robot.link, axis.position_gains)).values["p"] if axis.cascade else 1
        saturates = effort / abs(gains["p"] * outer) if gains["p"] * outer else math.inf
        notes.append(
            f"{joint.name} reaches its effort limit of {effort:g} at an error of {saturates:.3g} rad."
        )
        faults += _gain_faults(axis, gains, effort, saturates)
    if faults:
        remedies = " ".join(dict.fromkeys(remedy for _, remedy in faults))
        return Finding.warning(" ".join([*(fault for fault, _ in faults), *notes]), remedies)
    return Finding.passed(" ".join(notes)) if notes else Finding.skipped("The URDF gives no effort limits.")


def _gain_faults(
    axis: Axis, gains: Mapping[str, Any], effort: float, saturates: float
) -> Iterator[tuple[str, str]]:
    clamp = gains.get("i_clamp_max")
    if saturates < THRESHOLD_RAD:
        yield (
            f"{axis.namespace} saturates within {THRESHOLD_RAD} rad, so it will chatter.",
            "Lower p, or raise the effort limit if the motor allows.",
        )
    if gains.get("i") and clamp == 0:
        yield f"i of {axis.effort_gains} is cancelled by a clamp of 0.", "Run tune_pid, or set the clamps."
    elif gains.get("i") and clamp and clamp > effort:
        yield f"The clamp of {axis.effort_gains}, {clamp:g}, is over the effort limit.", "Lower the clamps."


async def gimbal_soft_limits(robot: Robot) -> Finding | None:
    """Check that no joint is stalled at a soft limit, short of its setpoint."""
    if not (axes := await _axes(robot)):
        return None
    paired = [(axis, await _joint(robot, axis)) for axis in axes]
    limited = [(axis, joint) for axis, joint in paired if joint and joint.soft_upper is not None]
    findings = await asyncio.gather(*(_stall(robot, axis, joint) for axis, joint in limited))
    if not findings:
        return Finding.skipped("The URDF gives the gimbal no soft limits.")
    return Finding.worst(findings)


async def _joint(robot: Robot, axis: Axis) -> Joint | None:
    """From the description in the axis's own namespace: another robot may use the same joint names."""
    joints = await known_joints(robot, await robot_namespace(robot, axis.position_topic))
    return joint_of(joints, direction_of(axis) or axis.namespace)


async def _stall(robot: Robot, axis: Axis, joint: Joint) -> Finding:
    first = await _state(robot, axis)
    await asyncio.sleep(_WATCH_SEC)
    if first is None or (last := await _state(robot, axis)) is None:
        return Finding.skipped(f"{axis.position_topic} is silent.")
    measured = await joint_position(robot, joint.name, await robot_namespace(robot, axis.position_topic))
    position = last["process_value"] if measured is None else measured
    low, high = joint.bounds
    limit, side = (high, 1) if high - position < position - low else (low, -1)
    pushing = min(side * math.remainder(s["set_point"] - s["process_value"], math.tau) for s in (first, last))
    if side * (limit - position) < _NEAR_LIMIT_RAD and pushing > THRESHOLD_RAD:
        return Finding.failure(
            f"{joint.name} is stalled at {position:.3f} rad, {pushing:.3f} rad short of its setpoint: the "
            f"effort is cut to zero at its soft limit of {limit:g} rad. Changing the gains cannot fix that.",
            "Command an angle well inside the soft limits.",
        )
    return Finding.passed(f"{joint.name} is at {position:.3f} rad, with soft limits of {low:g} to {high:g}.")


async def _axes(robot: Robot) -> list[Axis]:
    found = await robot.discovery.current()
    capability = found.usable("gimbal")
    topics = capability.details["topics"] if capability else ()
    return [axis for topic in topics for axis in axes_of(found.survey.topics, topic)]


async def _state(robot: Robot, axis: Axis) -> Mapping[str, Any] | None:
    reading = await robot.feeds.wait(await robot.feeds.open(axis.position_topic), FIRST_MESSAGE_SEC)
    return reading.message if reading else None


def _start(name: str) -> str:
    return f"Call switch_controller with start_controllers=[{name!r}]."
