"""Changing a controller's gains: by hand, or by measuring."""

from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, NotFoundError
from reins_mcp.links.writes import Publish
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.component import Component, require_name
from reins_mcp.robot.loop_wiring import LoopWiring, split_field
from reins_mcp.robot.raw.routing import owner_of
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.gains import SetGroup
from reins_mcp.robot.tuning.tune import Tune, TuneOptions
from reins_mcp.safety.policy import check_limits, check_mode
from reins_mcp.signals.gimbal_names import THRESHOLD_RAD
from reins_mcp.signals.trial import Signals
from reins_mcp.toolsets.arguments import JsonObject, Positive, Strict
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply
from reins_mcp.toolsets.tuning.analysing import Sensitivity

_GIMBAL_AMPLITUDE_RAD = 0.1
_THRESHOLD_OF_AMPLITUDE = 0.05


class Loop(Strict):
    """A PID loop for `tune_pid`: where its command goes, the fields to measure, and the node with
    its gains.
    """

    command_topic: str
    command_field: str
    extra_fields: JsonObject | None = None
    setpoint_field: str
    feedback_field: str
    output_field: str
    output_limit: Positive | None = None
    gains_node: str
    gains_prefix: str = ""


@tool("command", deadline_sec=60)
async def tune_pid(
    call: Call,
    axis: str | None = None,
    loop: Loop | None = None,
    amplitude: Positive | None = None,
    threshold: Positive | None = None,
    max_sensitivity: Sensitivity = 1.6,
    step_sec: Annotated[float, Field(ge=0.2, le=100)] = 1.0,
    component: str | None = None,
) -> Reply:
    """Tune a running PID in one command: step it, fit a model, apply new gains, and step it again. They are
    kept only if better; divergence or a stop restores the old ones. Gives plots and the YAML to save.

    Args:
        axis: yaw or pitch of an rm-controls gimbal.
        loop: Any other loop. Its setpoint, feedback and controller output are /topic.field.
        amplitude: Step size around the present setpoint. For an axis, in rad (default 0.1).
        threshold: The steady error that passes. By default 0.006 rad, or for a loop 5% of amplitude.
        step_sec: How long each step is held: longer than the loop needs to settle.
    """
    robot = call.robot
    if (axis is None) == (loop is None):
        raise InvalidArgumentError("Give either axis or loop.", "For a gimbal, axis is yaw or pitch.")
    if loop and not amplitude:
        raise InvalidArgumentError("A loop needs an amplitude, in its setpoint's units.")
    check_mode(robot.settings)
    amplitude = amplitude or _GIMBAL_AMPLITUDE_RAD
    threshold = threshold or (_THRESHOLD_OF_AMPLITUDE * amplitude if loop else THRESHOLD_RAD)
    if threshold > amplitude / 2:
        raise InvalidArgumentError(f"Steps of {amplitude:g} cannot test a threshold of {threshold:g}.")
    wiring = await (_wiring(robot, loop) if loop else _axis_wiring(robot, axis or "", component))
    job = Tune(robot, wiring, TuneOptions(amplitude, threshold, max_sensitivity, step_sec))
    await job.check()
    result = await call.run(job)
    picture = robot.gate.commands.get(result["command_id"]).picture
    return Reply(result, Picture(picture) if picture else None)


async def _axis_wiring(robot: Robot, axis: str, name: str | None) -> LoopWiring:
    """Of the named component, or of the only one that has this axis."""
    await robot.discovery.require("gimbal")
    found = await robot.discovery.current()
    fitting = {each.name: each for each in found.of(Component) if each.has_loops}
    if name is not None:
        return await fitting[require_name(found, fitting, "gimbal", name)].loop(axis)
    loops, missing = [], None
    for each in fitting.values():
        try:
            loops.append(await each.loop(axis))
        except NotFoundError as error:
            missing = error
    if len(loops) > 1:
        raise InvalidArgumentError(
            f"The axis {axis} could belong to {' or '.join(fitting)}.",
            "Give component, or the whole namespace as axis.",
        )
    if not loops:
        raise missing or CapabilityUnavailableError("The robot has no gimbal.")
    return loops[0]


async def _wiring(robot: Robot, loop: Loop) -> LoopWiring:
    names = (loop.setpoint_field, loop.feedback_field, loop.output_field)
    setpoint, feedback, output = (".".join(split_field(name)) for name in names)
    if len({setpoint, feedback, output}) < len(names):
        raise InvalidArgumentError(
            "The setpoint, the feedback and the output must be three different fields."
        )
    topic = resolve_name(loop.command_topic)
    owner = await owner_of(robot, Publish(topic, await robot.link.topic_type(topic), {}))
    signals = Signals(setpoint, feedback, output, angle=owner.is_angle(loop.command_field))
    gains = [(loop.gains_node, loop.gains_prefix)]
    return LoopWiring(
        loop.command_topic, loop.command_field, loop.extra_fields, signals, gains, loop.output_limit
    )


@tool("write", is_step=True)
async def set_dynamic_param(
    call: Call, node: str, params: JsonObject, dry_run: bool = False
) -> dict[str, Any]:
    """Change live parameters such as gains together, and read them back: dynamic_reconfigure on ROS 1, a
    node's parameters on ROS 2.

    Args:
        node: Such as /controllers/gimbal_controller/yaw/pid.
        dry_run: Only check params (it may be empty), and give available_keys and the present values.
    """
    robot = call.robot
    if not dry_run:
        check_mode(robot.settings)
    job = SetGroup(robot, node, params)
    await job.check()
    keys = {"available_keys": job.group.available_keys()}
    if dry_run:
        check_limits(job.step, robot.settings.safety)
        return {"dry_run": True, **job.report(), **keys, "values": job.group.values}
    if not job.step.names:
        raise InvalidArgumentError("params is empty, which changes nothing.", "Give keys and values.", **keys)
    return await call.run(job)
