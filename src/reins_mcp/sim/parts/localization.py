"""The map server, and a localizer with AMCL's topics. It believes its odometry and any initial pose."""

import math
from collections.abc import Callable
from typing import Any

from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.parts.lifecycle import Lifecycle
from reins_mcp.sim.parts.room import Room
from reins_mcp.sim.ros.geometry import Pose, transform
from reins_mcp.sim.ros.payloads import Message

_UPDATE_M, _UPDATE_RAD = 0.25, 0.2
_TRANSFORM_TOLERANCE_SEC = 1.0
_SIGMA_M, _SCATTERED_SIGMA_M = 0.05, 2.5
_ESTIMATE = "geometry_msgs/msg/PoseWithCovarianceStamped"


class Localization(Part):
    """The `amcl` and `map_server` nodes. The estimate is the odometry, offset by the last initial pose."""

    def start(self) -> None:
        """Publish `map`, `amcl_pose` and the map to odom transform, and subscribe to `initialpose`."""
        self._base = self.sim.part(Base)
        self._node = node = self.sim.node("amcl")
        self._estimates = node.publisher("amcl_pose", _ESTIMATE, latch=1)
        node.subscribe("initialpose", _ESTIMATE, self._relocalize)
        scatter = "global_localization" if self.sim.ros_version == 1 else "reinitialize_global_localization"
        node.service(scatter, "std_srvs/srv/Empty", lambda _: self._set_uncertainty(_SCATTERED_SIGMA_M))
        node.stream("/tf", "tf2_msgs/msg/TFMessage", 20, self._transforms)
        if self.sim.ros_version == 2:
            Lifecycle(node)
        self.sim.clock.every(0.1, self._update)
        plan, server = self.sim.part(Room).floorplan, self.sim.node("map_server")
        rows, columns = plan.cells.shape
        info = {
            "resolution": plan.resolution,
            "width": columns,
            "height": rows,
            "origin": plan.origin.message(),
        }
        grid = {"header": server.header("map"), "info": info, "data": plan.cells.ravel()}
        server.publisher("map", "nav_msgs/msg/OccupancyGrid", latch=1).publish(grid)

    def reset(self) -> None:
        """Localize the robot at its true start pose, with the default covariance."""
        self._odom_in_map: Pose | None = self._base.start_pose
        self._announced: Pose | None = None
        self._sigma_m = _SIGMA_M
        self._update()

    @property
    def pose(self) -> Pose | None:
        """Where the robot believes it is on the map, if it is localized."""
        return self._odom_in_map.then(self._base.odometry) if self._odom_in_map else None

    def on_map(self, stamped: Message) -> Pose | None:
        """Transform a PoseStamped to the map frame. None if its frame is unknown or the robot is not
        localized.
        """
        frames = {
            "map": Pose(),
            "odom": self._odom_in_map,
            "base_link": self.pose,
            "base_footprint": self.pose,
        }
        frame = frames.get(stamped["header"]["frame_id"])
        return frame.then(Pose.of(stamped["pose"])) if frame and self.pose else None

    def _relocalize(self, message: Message) -> None:
        pose = Pose.of(message["pose"]["pose"])
        if message["header"]["frame_id"] == "map" and all(map(math.isfinite, pose)):
            self._odom_in_map, self._announced = pose.then(self._base.odometry.inverse()), None
            self._sigma_m = _SIGMA_M

    def _update(self) -> None:
        """Like AMCL's, the estimate is published only after some motion."""
        pose, last = self.pose, self._announced
        if pose is None:
            return
        if (
            last is None
            or math.dist(pose[:2], last[:2]) > _UPDATE_M
            or abs(pose.yaw - last.yaw) > _UPDATE_RAD
        ):
            self._announced = pose
            covariance = [self._sigma_m**2 * (index in (0, 7, 35)) for index in range(36)]
            estimate = {"pose": pose.message(), "covariance": covariance}
            self._estimates.publish({"header": self._node.header("map"), "pose": estimate})

    def _transforms(self) -> Message | None:
        if self._odom_in_map is None:
            return None
        x, y, yaw = self._odom_in_map
        stamp = self.sim.clock.now() + _TRANSFORM_TOLERANCE_SEC
        return {"transforms": [transform("map", "odom", (x, y, 0), (0, 0, yaw), stamp)]}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `unlocalize`, which drops the estimate, and `doubt`, which sets its standard deviation."""
        return {"unlocalize": self._forget, "doubt": self._set_uncertainty}

    def _set_uncertainty(self, sigma_m: float) -> None:
        self._sigma_m, self._announced = float(sigma_m), None

    def _forget(self) -> None:
        self._odom_in_map = None
        self._estimates.latched.clear()
