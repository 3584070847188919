"""The object detection model. It has a worker of its own, so that its slow calls delay nothing else."""

import asyncio
from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, NotReadyError
from reins_mcp.messages.detections import Detection
from reins_mcp.robot.discovery.cameras import INSTALL_EXTRA, has_extra
from reins_mcp.robot.perception.image_worker import ImageWorker
from reins_mcp.robot.robot import Robot

# Many clients give up on a call after a minute.
_LOAD_WAIT_SEC = 30
_MIN_CONFIDENCE = 0.7


class Model(ImageWorker):
    """Loads and runs the detection model that `vision.model` names."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._settings = robot.settings.vision
        self._loading: asyncio.Task[list[str]] | None = None

    async def labels(self) -> list[str]:
        """Load the model if needed, and return the classes that it can detect.

        Raises NotReadyError if loading takes too long; a slow download then goes on between calls.
        """
        settings = self._settings
        if not has_extra():
            raise CapabilityUnavailableError(
                "That needs the model, and the vision extra is not installed.",
                f"Ask the person to {INSTALL_EXTRA}. Meanwhile look with get_camera_image.",
                capability="object_detection",
            )
        if self._loading is None or self._loading.done():
            self._loading = self.start("model:load", settings.model, settings.device)
        loading = self._loading
        await asyncio.wait([loading], timeout=_LOAD_WAIT_SEC)
        if not loading.done():
            raise NotReadyError(
                f"The model {settings.model} is still being downloaded or loaded.",
                "That goes on in the background: call again.",
            )
        return loading.result()

    async def detect(self, topic: str, message: Mapping[str, Any]) -> list[Detection]:
        """Detect the objects in an image message that reach `vision.min_confidence`, or by default 0.7."""
        settings = self._settings
        least = settings.min_confidence or _MIN_CONFIDENCE
        found: list[Detection] = await self.run(
            "model:detect", settings.model, settings.device, message, topic, least
        )
        return found
