"""The objects in view, from the robot's own detector or from a model."""

import asyncio
import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotFoundError, SensorStaleError, did_you_mean
from reins_mcp.messages.detections import Detection, read_detections
from reins_mcp.messages.images import IMAGE_TYPES, is_depth
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.discovery.cameras import DETECTION_TYPES, stream_of
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.perception.camera import (
    DEFAULT_WIDTH_PX,
    FRAME_WAIT_SEC,
    ImageRenderer,
    frame_of,
    image_type,
    silent_camera,
)
from reins_mcp.robot.perception.capture import Capture, Sensors
from reins_mcp.robot.perception.labels import class_names, is_asked
from reins_mcp.robot.perception.model import Model
from reins_mcp.robot.robot import Robot
from reins_mcp.vision.scene import Scene

_MOST_OBJECTS = 50
_MODEL_SEC = 10
"""How long the model may take over a frame before what it saw is stale."""


@dataclasses.dataclass
class FrameDetections:
    """The detections in one frame, with their source and the sensor data needed to locate them."""

    source: dict[str, str]
    reading: Reading
    scene: Scene
    detections: list[Detection]
    warnings: list[str]


async def look(robot: Robot, topic: str | None, labels: Sequence[str]) -> FrameDetections:
    """Everything that the detector finds in a new frame."""
    detector, camera = await _choose(robot, resolve_name(topic) if topic else None)
    if detector:
        return await _by_robot(robot, detector, camera)
    return await _by_model(robot, camera or (await robot.discovery.require("camera")).topic, labels)


def not_seen(label: str, others: Iterable[str]) -> NotFoundError:
    """Build the error for an object that is not in view. `others` are the labels that were detected."""
    return NotFoundError(
        f"The camera sees no {label!r:.60}. The detector finds: "
        f"{', '.join(sorted(set(others))) or 'nothing'}.",
        "Turn the robot towards it, and look with detect_objects.",
    )


async def find_objects(
    robot: Robot, topic: str | None, labels: Sequence[str]
) -> tuple[bytes | None, dict[str, Any]]:
    """The picture with its boxes, if there is one, and the keys of `detect_objects`' result."""
    seen = await look(robot, topic, labels)
    ranked = sorted(seen.detections, key=lambda found: -found.confidence)
    asked = [found for found in ranked if not labels or is_asked(found.label, labels)]
    boxes = [found.box for found in ranked[: 2 * _MOST_OBJECTS] if found.box]
    jpeg, facts = await robot.part(ImageRenderer).run(
        "placing:place", asked[:_MOST_OBJECTS], boxes, seen.scene, DEFAULT_WIDTH_PX
    )
    warnings = seen.warnings + facts.pop("warnings")
    if len(asked) > _MOST_OBJECTS:
        warnings.append(
            f"Only the {_MOST_OBJECTS} most confident of {len(asked)} objects are listed: give `labels` to "
            "filter them."
        )
    if labels:
        facts["other_labels"] = sorted({found.label for found in ranked} - {found.label for found in asked})
    allowance_sec = 0 if seen.source["source"] == "robot" else _MODEL_SEC
    freshness = seen.reading.freshness(robot.settings.safety.sensor_stale_sec + allowance_sec)
    return jpeg, {**seen.source, **facts, **freshness, **({"warnings": warnings} if warnings else {})}


async def nearest_object(robot: Robot, label: str) -> dict[str, Any]:
    """The nearest object with a label, as `detect_objects` lists it. Raises unless one is seen and placed."""
    _, result = await find_objects(robot, None, [label])
    if not result["objects"]:
        raise not_seen(label, result["other_labels"])
    placed = [each for each in result["objects"] if each["position"]]
    if result["stale"] or not placed:
        why = "the detection is stale" if placed else "nothing measures its distance"
        raise SensorStaleError(
            " ".join([f"The camera sees the {label!r:.60}, but {why}.", *result.get("warnings", ())]),
            "Look with detect_objects.",
        )
    nearest: dict[str, Any] = min(placed, key=lambda each: each["distance_m"])
    return nearest


async def _choose(robot: Robot, topic: str | None) -> tuple[str | None, str | None]:
    """The robot's detections, unless the model is to run; and the camera, if it is known."""
    if topic and topic not in (await robot.discovery.current(math.inf)).survey.topics:
        # A camera that has just started brings its depth and its calibration with it.
        await robot.discovery.current(0)
    if topic and await robot.link.topic_type(topic) in DETECTION_TYPES:
        return topic, await _watched_by(await robot.discovery.current(math.inf), topic)
    if topic:
        await image_type(robot, topic)
    capability = await robot.discovery.require("object_detection")
    if "topic" not in capability.details:
        return None, topic
    watched = await _watched_by(await robot.discovery.current(math.inf), capability.topic)
    if topic is None or (watched and stream_of(watched) == stream_of(topic)):
        return capability.topic, topic or watched
    if robot.settings.vision.detector == "robot" or is_depth(topic):
        raise InvalidArgumentError(f"The robot's detector does not watch {topic}.", "Leave topic out.")
    return None, topic


async def _watched_by(found: Discovered, detector: str) -> str | None:
    """The camera whose pixels a detector's boxes are in: the one that it subscribes to, or the main one."""
    survey, main = found.survey, found.usable("camera")
    nodes = {end.node for end in (await survey.endpoints(detector)).publishers}
    for topic in survey.of_type(IMAGE_TYPES):
        if not is_depth(topic) and nodes & {end.node for end in (await survey.endpoints(topic)).subscribers}:
            return main.topic if main and stream_of(main.topic) == stream_of(topic) else topic
    return main.topic if main and not is_depth(main.topic) else None


async def _by_robot(robot: Robot, topic: str, camera: str | None) -> FrameDetections:
    found = await robot.discovery.current(math.inf)
    sensors, feed = await Sensors.open(robot, found, camera), await robot.feeds.open(topic)
    async with robot.transforms() as tree:
        await robot.part(ImageRenderer).ready()
        capture = Capture(robot, found, sensors, tree)
        if (reading := await capture.next_new(feed)) is None:
            raise SensorStaleError(
                f"No new detections came on {topic} in {FRAME_WAIT_SEC} s, so what is in view is unknown.",
                "Check the detector; some publish only while they see something. Look with get_camera_image.",
            )
        scene = await capture.scene(reading, is_frame=False)
        pose = capture.pose(frame_of(reading))
    warnings = capture.warnings
    main = found.usable("camera")
    is_guess = main and main.confidence == "LIKELY" and camera == main.topic
    if is_guess and scene.image and frame_of(reading) not in ("", frame_of(scene.image)):
        warnings.append(f"The boxes are not from {camera}: set vision.camera_topic to their camera.")
        scene = Scene(scene.frame, scene.base)
    least = robot.settings.vision.min_confidence or -math.inf
    detections = [
        each._replace(position=pose.apply(each.position) if pose and each.position else None)
        for each in read_detections(reading.message)
        if each.confidence >= least
    ]
    if any(each.label.isdigit() for each in detections):
        names = await class_names(robot, topic)
        detections = [each._replace(label=names.get(each.label, each.label)) for each in detections]
        if any(each.label.isdigit() for each in detections):
            warnings.append(
                "The detector numbers its classes. Their names can be set in vision.class_labels."
            )
    return FrameDetections({"source": "robot", "topic": topic}, reading, scene, detections, warnings)


async def _by_model(robot: Robot, camera: str, labels: Sequence[str]) -> FrameDetections:
    model = robot.part(Model)
    known, _ = await asyncio.gather(model.labels(), robot.part(ImageRenderer).ready())
    unknown = [label for label in labels if not any(is_asked(name, [label]) for name in known)]
    warnings = [f"The model does not know {label!r:.60}.{did_you_mean(label, known)}" for label in unknown]
    if labels and len(unknown) == len(labels):
        raise InvalidArgumentError(
            " ".join(warnings), "Use its known_labels, or look with get_camera_image.", known_labels=known
        )
    found = await robot.discovery.current(math.inf)
    sensors = await Sensors.open(robot, found, camera)
    async with robot.transforms() as tree:
        capture = Capture(robot, found, sensors, tree)
        if (reading := await capture.next_new(await robot.feeds.open(camera))) is None:
            raise await silent_camera(robot, camera, FRAME_WAIT_SEC)
        scene = await capture.scene(reading, is_frame=True)
    detections = await model.detect(camera, reading.message)
    source = {"source": "model", "model": robot.settings.vision.model, "topic": camera}
    return FrameDetections(source, reading, scene, detections, warnings + capture.warnings)
