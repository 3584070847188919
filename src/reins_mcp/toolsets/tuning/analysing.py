"""Reading and analysing bags, CSV logs and captures. None of it writes to a robot."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.tuning.captures import Captures
from reins_mcp.robot.tuning.joints import available_effort, known_joints
from reins_mcp.signals.gimbal_names import THRESHOLD_RAD
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply

Seconds = Annotated[float, Field(ge=0)]
Sensitivity = Annotated[float, Field(ge=1.1, le=2.5)]
SignalType = Literal["auto", "step", "sine"]

_DEADLINE_SEC = 900


@tool("read", deadline_sec=_DEADLINE_SEC)
async def inspect_bag(
    call: Call, bag_path: str, fields: list[str] | None = None, plot: bool = False
) -> Reply:
    """The topics and fields of a ROS 1 or ROS 2 bag, a CSV log or a capture_id.

    Args:
        fields: To get statistics of, each /topic.field.path or a CSV column.
    """
    return await _report(call, "reports:inspect_log", bag_path, fields or [], plot)


@tool("read", deadline_sec=_DEADLINE_SEC)
async def analyze_step_response(
    call: Call,
    bag_path: str,
    setpoint_field: str,
    feedback_field: str,
    mode: Literal["auto", "step", "tracking", "sine"] = "auto",
    signal_type: SignalType = "auto",
    topic_filter: str | None = None,
    start_sec: Seconds = 0,
    end_sec: Positive | None = None,
    settling_band: Annotated[float, Field(gt=0, lt=1)] = 0.05,
    threshold: Positive | None = None,
    plot: bool = False,
) -> Reply:
    """Rise, overshoot, settling and steady error of steps; gain and phase of a sine; the tracking error.

    Args:
        signal_type: Outranks mode.
        topic_filter: Part of the topic's name, for fields given without one.
        threshold: The error to pass or fail by.
    """
    kind = mode if signal_type == "auto" else signal_type
    arguments = (
        setpoint_field,
        feedback_field,
        kind,
        topic_filter,
        (start_sec, end_sec),
        settling_band,
        threshold,
    )
    return await _report(call, "reports:analyze_log", bag_path, *arguments, plot)


@tool("read", deadline_sec=_DEADLINE_SEC)
async def analyze_gimbal_pid(
    call: Call,
    bag_path: str,
    axis: str,
    loop: Literal["position", "velocity"] = "position",
    skip_initial_sec: Seconds = 0,
    signal_type: SignalType = "auto",
    threshold: Positive | None = None,
    plot: bool = False,
) -> Reply:
    """Pass or fail an rm-controls gimbal's axis (yaw or pitch), by default against 0.006 rad."""
    arguments = (axis, loop, skip_initial_sec, signal_type, threshold, plot)
    return await _report(call, "gimbal_reports:judge_gimbal", bag_path, *arguments)


@tool("read", deadline_sec=_DEADLINE_SEC)
async def diagnose_gimbal_tuning(
    call: Call,
    bag_path: str,
    axis: str,
    step_threshold_rad: Positive | None = None,
    settle_criterion: Positive = THRESHOLD_RAD,
    effort_limit: Positive | None = None,
    plot: bool = False,
) -> Reply:
    """Find oscillation, windup, saturation and a void test in a gimbal's steps, with ranked advice.

    Args:
        step_threshold_rad: The least change that is a step.
        settle_criterion: The error that counts as settled, in rad.
        effort_limit: By default, for a capture, the URDF's.
    """
    robot = call.robot
    # A bag may be of another robot than the one that is connected.
    if effort_limit is None and not isinstance(robot.part(Captures).source(bag_path), str):
        with suppress(ReinsError):
            joint = gimbal.joint_of(await known_joints(robot), axis.strip("/ ").rpartition("/")[2].lower())
            effort_limit = (available_effort(joint) or None) if joint else None
    arguments = (axis, step_threshold_rad, settle_criterion, effort_limit, plot)
    return await _report(call, "gimbal_reports:diagnose_gimbal", bag_path, *arguments)


@tool("read", deadline_sec=_DEADLINE_SEC)
async def propose_pid_gains(
    call: Call,
    bag_path: str,
    input_field: str,
    output_field: str,
    max_sensitivity: Sensitivity = 1.6,
    controller: Literal["pi", "pid"] = "pid",
    max_noise_gain: Positive | None = None,
    derivative_filter_sec: Positive | None = None,
    start_sec: Seconds = 0,
    end_sec: Positive | None = None,
    plot: bool = False,
) -> Reply:
    """Fit a model with delay to open- or closed-loop data, and propose parallel-form gains. It applies
    nothing, and a poor fit proposes nothing.

    Args:
        input_field: What drives the process (the controller's output), not the setpoint.
        max_sensitivity: Lower is more robust, higher is faster.
    """
    demands = (max_sensitivity, controller == "pid", max_noise_gain, derivative_filter_sec)
    arguments = (input_field, output_field, *demands, (start_sec, end_sec), plot)
    return await _report(call, "reports:propose_gains", bag_path, *arguments)


async def _report(call: Call, function: str, bag_path: str, *arguments: Any) -> Reply:
    """Run a report in the worker. A refusal may come with a picture too."""
    robot = call.robot
    if not bag_path.strip():
        raise InvalidArgumentError("bag_path is empty.", "Give a path or a capture_id.")
    source = robot.part(Captures).source(bag_path)
    if isinstance(source, str):
        source = await asyncio.to_thread(_located, source, robot.home / "bags")
    sending: list[asyncio.Future[None]] = []

    def progress(fraction: float, message: str) -> None:
        sending.append(asyncio.ensure_future(call.progress(fraction, message)))

    try:
        result = await robot.worker.run(
            f"reins_mcp.signals.{function}", source, *arguments, progress=progress
        )
    except ReinsError as error:
        result = error.result()
    await asyncio.gather(*sending)
    png = result.pop("png", None)
    return Reply(result, Picture(png) if png else None)


def _located(path: str, recorded: Path) -> str:
    """A relative path that is not here may be one that `record_bag` was given."""
    with suppress(OSError):
        if not Path(path).exists() and (recorded / path).exists():
            return str(recorded / path)
    return path
