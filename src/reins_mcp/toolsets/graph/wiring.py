"""Inspecting one topic's publishers and subscribers, and the TF tree."""

import asyncio
import dataclasses
import statistics
import time
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import InvalidArgumentError, TransformError
from reins_mcp.links.session import Endpoint
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.names import resolve_name, wire_type
from reins_mcp.messages.size import serialized_size
from reins_mcp.messages.summary import Series
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.graph.wiring import mismatches, silence
from reins_mcp.robot.transforms import Edge, frame_name
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_LISTEN_SEC = 2.5
_ENOUGH_SEC, _ENOUGH_MESSAGES = 1.0, 3
_SIZED = 10


@tool("read")
async def get_topic_info(call: Call, topic: str) -> dict[str, Any]:
    """A topic's type, publishers, subscribers, QoS, rate and bandwidth. `problems` says why it is silent
    or why a subscriber gets nothing."""
    robot, topic = call.robot, resolve_name(topic)
    type_name = await robot.link.topic_type(topic)
    await robot.link.settle()
    reader = await robot.link.reader()
    endpoints = await reader.endpoints(topic)
    result: dict[str, Any] = {
        "topic": topic,
        "type": wire_type(type_name, reader.ros_version),
        "publishers": [_describe_end(end) for end in endpoints.publishers],
        "subscribers": [_describe_end(end) for end in endpoints.subscribers],
        "rate_hz": None,
        "bandwidth_bytes_per_sec": None,
        "problems": mismatches(endpoints),
        **reader.provenance,
    }
    if not endpoints.publishers:
        return result | {"problems": [silence(topic, endpoints, 0)]}
    rate_hz, heard = await _listen(call, topic)
    if not heard:
        return result | {"problems": [*mismatches(endpoints), silence(topic, endpoints, _LISTEN_SEC)]}
    types = await robot.link.types()
    if await types.load(type_name):
        size = statistics.mean(serialized_size(types.definitions, type_name, each.message) for each in heard)
        result |= {"message_bytes": round(size), "bandwidth_bytes_per_sec": rate_hz and round(size * rate_hz)}
    return result | {"rate_hz": rate_hz, **heard[-1].freshness(robot.settings.safety.sensor_stale_sec)}


def _describe_end(end: Endpoint) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(end).items() if value}


async def _listen(call: Call, topic: str) -> tuple[float | None, list[Reading]]:
    """The rate, and the latest few messages unless the topic has fallen silent. A latched one has no rate."""
    feed, began = await call.robot.feeds.open(topic), time.monotonic()
    heard: list[float] = []
    series = Series()

    def take(reading: Reading) -> None:
        heard.append(reading.received)
        series.add({"header": reading.message.get("header")}, reading.received)

    with feed.listening(take):
        while (left := began + _LISTEN_SEC - time.monotonic()) > 0:
            if len(heard) >= _ENOUGH_MESSAGES and heard[-1] - heard[0] >= _ENOUGH_SEC:
                break
            await (feed.next(left) if heard else call.robot.feeds.wait(feed, left))
    has_rhythm = len(heard) > 1 and heard[-1] - heard[0] > 0.3
    has_stopped = not heard and feed.period_sec is not None
    return series.describe()["rate_hz"] if has_rhythm else None, [] if has_stopped else [*feed.recent][
        -_SIZED:
    ]


@tool("read")
async def get_tf_tree(
    call: Call,
    source: str | None = None,
    target: str | None = None,
    duration_sec: Annotated[float, Field(gt=0, le=10)] = 1.5,
) -> dict[str, Any]:
    """The TF frames. With two frames, `transform` is the pose of `source` in `target`.

    Args:
        duration_sec: How long to listen; frames published less often are missed.
    """
    if (source is None) != (target is None):
        raise InvalidArgumentError("Give both source and target, or neither.")
    stale_sec = call.robot.settings.safety.sensor_stale_sec
    await call.robot.discovery.current(0)
    async with call.robot.transforms() as tree:
        await asyncio.sleep(duration_sec)
    if not tree.edges:
        raise TransformError(f"No transform came on /tf or /tf_static in {duration_sec:g} s.")
    children: dict[str, list[str]] = {}
    for child, edge in sorted(tree.edges.items()):
        children.setdefault(edge.parent, []).append(child)
    roots = sorted(set(children) - set(tree.edges))
    result: dict[str, Any] = {"frame_count": len(tree.frames), "roots": roots, "tree": children}
    if source and target:
        pose = tree.lookup(target, source)
        age_sec = tree.age_sec(target, source)
        ends = {"source": frame_name(source), "target": frame_name(target)}
        freshness = {"data_age_sec": round(age_sec, 3), "stale": age_sec > stale_sec}
        result["transform"] = {**ends, **_describe_pose(pose), "yaw": round(pose.yaw, 5), **freshness}
    if len(roots) > 1:
        result["warnings"] = [f"TF is in {len(roots)} unconnected trees, from {', '.join(roots[:10])}."]
    return result | {
        "frames": {child: _describe_edge(e, stale_sec) for child, e in sorted(tree.edges.items())}
    }


def _describe_pose(pose: Transform) -> dict[str, Any]:
    return {
        "translation": {
            axis: round(value, 5) + 0 for axis, value in zip("xyz", pose.translation, strict=True)
        },
        "rotation": {axis: round(value, 5) + 0 for axis, value in zip("xyzw", pose.rotation, strict=True)},
    }


def _describe_edge(edge: Edge, stale_sec: float) -> dict[str, Any]:
    described = {"parent": edge.parent, **_describe_pose(edge.transform)}
    if edge.is_static:
        return described | {"source": "static"}
    return described | {
        "source": "dynamic",
        "data_age_sec": round(edge.age_sec, 2),
        "stale": edge.age_sec > stale_sec,
    }
