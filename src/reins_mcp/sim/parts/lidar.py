"""A planar lidar, mounted behind the axle as on a Waffle."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.ros.geometry import transform
from reins_mcp.sim.ros.payloads import Message

MOUNT = (-0.064, 0.0, 0.122)
RANGE_MIN_M, RANGE_MAX_M = 0.12, 3.5
_BEAMS, _RATE_HZ = 360, 10


class Lidar(Part):
    """A 360-beam lidar at 10 Hz with Gaussian noise. A range is +inf if too far, and -inf if too near."""

    def mjcf(self) -> Mjcf:
        """Return the site `base_scan`, from which the beams are cast."""
        return Mjcf(base=f'<site name="base_scan" pos="{" ".join(map(str, MOUNT))}"/>')

    def start(self) -> None:
        """Publish `scan` (best effort on ROS 2) and the transform to `base_scan`, and declare `noise_m`."""
        self._node = self.sim.node("lidar")
        self._node.stream("scan", "sensor_msgs/msg/LaserScan", _RATE_HZ, self._scan, best_effort=True)
        self._noise = self._node.parameter(
            "noise_m", 0.002, description="Standard deviation of a range", limits=(0.0, 0.1)
        )
        # A second publisher of /tf_static, as most robots have.
        self.sim.node("lidar_mount").static_transforms(transform("base_link", "base_scan", MOUNT))
        angles = np.arange(_BEAMS) * math.tau / _BEAMS
        self._beams = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(_BEAMS)])
        self._random = np.random.default_rng(abs(self.sim.options.seed))

    def reset(self) -> None:
        """Go back to measured ranges after a `scan` order."""
        self._override: NDArray[np.float64] | None = None

    def _measure(self) -> NDArray[np.float64]:
        site = self.sim.physics.data.site("base_scan")
        ranges, _, _ = self.sim.physics.cast(site.xpos, self._beams @ site.xmat.reshape(3, 3).T, RANGE_MAX_M)
        ranges += self._random.normal(0, self._noise.value, _BEAMS)
        ranges[ranges > RANGE_MAX_M] = np.inf
        ranges[ranges < RANGE_MIN_M] = -np.inf
        return ranges

    def _scan(self) -> Message:
        ranges = self._measure() if self._override is None else self._override
        increment = math.tau / max(len(ranges), 1)
        return {
            "header": self._node.header("base_scan"),
            "angle_max": math.tau - increment,
            "angle_increment": increment,
            "scan_time": 1 / _RATE_HZ,
            "range_min": RANGE_MIN_M,
            "range_max": RANGE_MAX_M,
            "ranges": ranges.astype(np.float32),
        }

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `scan`, which publishes the given ranges in place of measured ones."""
        return {"scan": self._set_override}

    def _set_override(self, ranges: list[float | str] | None) -> None:
        self._override = None if ranges is None else np.array([float(each) for each in ranges])
