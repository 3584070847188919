"""Reading and analysing bags, logs and captures. None of it writes to a robot."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from reins_mcp.bags.timing import TimeUnit, Timing
from reins_mcp.errors import ReinsError
from reins_mcp.robot.joint_limits import available_effort, known_joints
from reins_mcp.robot.tuning.captures import Captures
from reins_mcp.signals.gimbal_names import THRESHOLD_RAD, joint_name
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.tuning.reading import DEADLINE_SEC, find_source, run_report

Seconds = Annotated[float, Field(ge=0)]
Sensitivity = Annotated[float, Field(ge=1.1, le=2.5)]
SignalType = Literal["auto", "step", "sine"]


@tool("read", deadline_sec=DEADLINE_SEC)
async def inspect_bag(
    call: Call,
    bag_path: str,
    fields: list[str] | None = None,
    plot: bool = False,
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """The topics and fields of a bag, ULog, text log, spreadsheet, Parquet, capture_id or recording_id.

    Args:
        fields: Give statistics of these: /topic.field.path or a column.
        sample_period_sec: For a log with no time column.
    """
    timing = Timing(time_field, time_unit, sample_period_sec)
    return await _report(call, "reports:inspect_log", bag_path, timing, fields or [], plot)


@tool("read", deadline_sec=DEADLINE_SEC)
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
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """Rise, overshoot, settling and steady error of steps; gain and phase of a sine; the tracking error.

    Args:
        signal_type: Overrides mode.
        topic_filter: Part of a topic name, for fields given without one.
        threshold: The largest error that passes.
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
    timing = Timing(time_field, time_unit, sample_period_sec)
    return await _report(call, "reports:analyze_log", bag_path, timing, *arguments, plot)


@tool("read", deadline_sec=DEADLINE_SEC, service="/list_controllers")
async def analyze_gimbal_pid(
    call: Call,
    bag_path: str,
    axis: str,
    loop: Literal["position", "velocity"] = "position",
    skip_initial_sec: Seconds = 0,
    signal_type: SignalType = "auto",
    threshold: Positive | None = None,
    plot: bool = False,
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """Pass or fail the error of an rm-controls gimbal's axis (yaw or pitch), by default against 0.006 rad."""
    arguments = (axis, loop, skip_initial_sec, signal_type, threshold, plot)
    timing = Timing(time_field, time_unit, sample_period_sec)
    return await _report(call, "gimbal_reports:judge_gimbal", bag_path, timing, *arguments)


@tool("read", deadline_sec=DEADLINE_SEC, service="/list_controllers")
async def diagnose_gimbal_tuning(
    call: Call,
    bag_path: str,
    axis: str,
    step_threshold_rad: Positive | None = None,
    settle_criterion: Positive = THRESHOLD_RAD,
    effort_limit: Positive | None = None,
    plot: bool = False,
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """Find oscillation, windup, saturation and invalid tests in a gimbal's steps, with ranked advice.

    Args:
        step_threshold_rad: The least change that is a step.
        settle_criterion: The error that counts as settled, in rad.
        effort_limit: By default, for a capture, the URDF's.
    """
    robot = call.robot
    # A bag may be of another robot than the one that is connected.
    if effort_limit is None and not isinstance(robot.part(Captures).source(bag_path), str):
        with suppress(ReinsError):
            joints = {name: joint for name, joint in (await known_joints(robot)).items() if joint.moves}
            name = joint_name(joints, axis.strip("/ ").rpartition("/")[2].lower())
            effort_limit = (available_effort(joints[name]) or None) if name else None
    arguments = (axis, step_threshold_rad, settle_criterion, effort_limit, plot)
    timing = Timing(time_field, time_unit, sample_period_sec)
    return await _report(call, "gimbal_reports:diagnose_gimbal", bag_path, timing, *arguments)


@tool("read", deadline_sec=DEADLINE_SEC)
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
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """Fit a model with delay to open- or closed-loop data. If it fits, propose parallel-form gains. They are
    not applied.

    Args:
        input_field: The controller's output, not the setpoint.
        max_sensitivity: Lower is more robust, higher is faster.
    """
    constraints = (max_sensitivity, controller == "pid", max_noise_gain, derivative_filter_sec)
    arguments = (input_field, output_field, *constraints, (start_sec, end_sec), plot)
    timing = Timing(time_field, time_unit, sample_period_sec)
    return await _report(call, "reports:propose_gains", bag_path, timing, *arguments)


async def _report(call: Call, function: str, bag_path: str, timing: Timing, *arguments: Any) -> Reply:
    source = await find_source(call, bag_path)
    return await run_report(call, f"reins_mcp.signals.{function}", source, *arguments, timing=timing)
