"""Ground-truth object detections, from the MuJoCo geom that each camera pixel shows."""

from argparse import Namespace

import numpy as np

from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.camera import Camera, View
from reins_mcp.sim.ros.payloads import Message

LABELS = (
    "bottle",
    "couch",
    "cup",
    "dining table",
    "orange",
    "potted plant",
    "refrigerator",
    "tv",
    "block",
    "tray",
)
_MIN_PIXELS = 30


class Detector(Part):
    """Publishes a bounding box for each of `LABELS` that covers at least 30 pixels of the camera's image."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require the part `camera`."""
        return super().wanted(options) and "camera" not in options.without

    def start(self) -> None:
        """Advertise `detections` and, on ROS 1, `vision_info` and the class labels."""
        node, model = self.sim.node("detector"), self.sim.physics.model
        names = [model.geom(geom).name.partition("#")[0] for geom in range(model.ngeom)]
        # The last entry is for geom -1, which is the sky.
        self._label_of = np.array([LABELS.index(name) if name in LABELS else -1 for name in [*names, ""]])
        self.sim.part(Camera).offer(
            node.publisher("detections", "vision_msgs/msg/Detection2DArray"), self._detect
        )
        if self.sim.ros_version == 1:
            # A ROS 1 detection has only a number, and vision_info says where the names are.
            node.parameter("class_labels", list(LABELS))
            info = {"method": "ground truth", "database_location": f"{node.name}/class_labels"}
            node.publisher("vision_info", "vision_msgs/msg/VisionInfo", latch=1).publish(info)

    def _detect(self, view: View) -> Message:
        labels = self._label_of[view.geoms]
        detections = []
        for label in range(len(LABELS)):
            rows, columns = np.nonzero(labels == label)
            if len(rows) >= _MIN_PIXELS:
                box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                detections.append(self._detection(label, 1 - 0.5 * _MIN_PIXELS / len(rows), *box))
        return {"detections": detections}

    def _detection(self, label: int, score: float, left: int, top: int, right: int, bottom: int) -> Message:
        centre = {"x": (left + right) / 2, "y": (top + bottom) / 2}
        size = {"size_x": right - left, "size_y": bottom - top}
        if self.sim.ros_version == 1:
            return {"results": [{"id": label, "score": score}], "bbox": {"center": centre, **size}}
        hypothesis = {"class_id": LABELS[label], "score": score}
        return {"results": [{"hypothesis": hypothesis}], "bbox": {"center": {"position": centre}, **size}}
