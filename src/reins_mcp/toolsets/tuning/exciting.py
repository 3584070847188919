"""Sending a test signal, with or without capturing the response."""

from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.injection import Injection, SignalJob, other_publishers
from reins_mcp.robot.loop_wiring import split_field
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.captured import Captured
from reins_mcp.robot.tuning.captures import Listener
from reins_mcp.robot.tuning.inject import injection_job
from reins_mcp.robot.tuning.templates import make_template
from reins_mcp.safety.ownership import check_owners
from reins_mcp.safety.policy import check_limits, check_mode
from reins_mcp.signals.gimbal_names import axes
from reins_mcp.signals.waveforms import Shape, Waveform
from reins_mcp.toolsets.arguments import JsonObject, Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

Duration = Annotated[Positive, Field(le=120)]
Rate = Annotated[float, Field(ge=1, le=1000)]


@tool("command", is_step=True)
async def inject_signal(
    call: Call,
    topic: str,
    field: str,
    waveform: Shape,
    amplitude: float,
    duration_sec: Duration,
    frequency: Positive = 1.0,
    end_frequency: Positive = 10.0,
    offset: float = 0.0,
    publish_rate_hz: Rate = 50,
    extra_fields: JsonObject | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Send a waveform to one field of a command topic, within known limits, then the actuator's own stop.
    To see the response, use capture_inject_sync.

    Args:
        field: Such as data, angular.z, or a gimbal's traj_yaw (rad) or rate_yaw (rad/s).
        amplitude: A step holds offset + amplitude; the others swing this far around offset.
        end_frequency: Where a chirp ends, in Hz.
        force: Run even if another node publishes there. Limits still apply.
    """
    wave = Waveform(waveform, amplitude, duration_sec, frequency, end_frequency, offset)
    job = await _job(call.robot, topic, field, extra_fields, wave, publish_rate_hz, dry_run, force)
    return await _preview(call.robot, job) if dry_run else await call.run(job)


@tool("command")
async def capture_inject_sync(
    call: Call,
    capture_topic: str,
    inject_topic: str,
    field: str,
    waveform: Shape,
    amplitude: float,
    duration_sec: Duration,
    frequency: Positive = 1.0,
    end_frequency: Positive = 10.0,
    offset: float = 0.0,
    publish_rate_hz: Rate = 50,
    extra_fields: JsonObject | None = None,
    quiet_window_sec: Annotated[float, Field(ge=0, le=60)] = 0.5,
    fields: list[str] | None = None,
    max_messages: Annotated[int, Field(ge=1)] | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """inject_signal, with the response and the signal captured in memory. Give the capture_id to any
    analysis as its bag_path.

    Args:
        quiet_window_sec: Go on capturing this long after the signal.
        fields: Paths in capture_topic (default: all its numbers), or /topic.path for another topic.
    """
    robot = call.robot
    wave = Waveform(waveform, amplitude, duration_sec, frequency, end_frequency, offset)
    listener = Listener(robot, await _paths(robot, resolve_name(capture_topic), fields or []), max_messages)
    try:
        job = await _job(robot, inject_topic, field, extra_fields, wave, publish_rate_hz, dry_run, force)
    except SensorStaleError:
        await listener.prepare()  # A misspelt field is told first: waiting for the sensor would not mend it.
        raise
    if dry_run:
        await listener.prepare()
        return await _preview(robot, job) | {"capture_topics": list(listener.feeds)}
    return await call.run(Captured(robot, job, listener, quiet_window_sec))


async def _job(
    robot: Robot,
    topic: str,
    path: str,
    extra_fields: dict[str, Any] | None,
    wave: Waveform,
    rate_hz: float,
    dry_run: bool,
    force: bool,
) -> SignalJob:
    wave.check_rate(rate_hz)
    if not dry_run:
        check_mode(robot.settings)
    template = await make_template(robot, topic, path, extra_fields)
    return await injection_job(robot, Injection(template, wave, rate_hz), force=force)


async def _preview(robot: Robot, job: SignalJob) -> dict[str, Any]:
    check_limits(job.step, robot.settings.safety)
    check_owners(job.step, robot.discovery.owner)
    return {
        "dry_run": True,
        "summary": job.step.summary,
        **job.injection.report(),
        **job.injection.preview(),
        "quiet_message": job.quiet_message,
        "other_publishers": await other_publishers(robot, job.injection.template.topic),
    }


async def _paths(robot: Robot, topic: str, fields: list[str]) -> dict[str, list[str]]:
    """A gimbal's position comes with the state of its motor's loop, which a diagnosis needs."""
    paths: dict[str, list[str]] = {topic: []}
    for name in dict.fromkeys(fields):
        other, path = split_field(name) if name.startswith("/") else (topic, name)
        paths.setdefault(other, []).append(path)
    topics = await robot.link.topics(2)
    for axis in () if fields else axes(topics):
        if axis.position_topic == topic and axis.effort_topic in topics:
            paths[axis.effort_topic] = []
    return paths
