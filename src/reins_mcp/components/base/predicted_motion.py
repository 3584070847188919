"""Where the earlier steps of a mission take a base."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.messages.geometry import Point, Transform, path_length
from reins_mcp.settings.sections import Navigation

UNKNOWN_START = "where it starts, since the end position of the previous step is not known"
# How far odometry and the map may drift apart, for each metre that is driven.
_DRIFT_M, _DRIFT_RAD = 0.05, 0.02


@dataclass
class PredictedMotion:
    """The predicted motion of a base in a mission so far, in metres in the base's current frame."""

    pose: Transform = field(default_factory=Transform)
    path: list[Point] = field(default_factory=lambda: [(0.0, 0.0)])
    length_m: float = 0.0
    has_begun: bool = False
    """Whether a step has moved it, so that what its sensors show now no longer counts."""
    is_known: bool = True
    """False while `pose` is only a guess."""
    is_docked: bool | None = None
    """Whether the base is on a dock by then. None until a step has moved it."""
    has_docked: bool = False
    """Whether it may have charged, so that the battery's present charge no longer counts."""

    def follow(self, path: Sequence[Point], end: Transform, length_m: float | None = None) -> None:
        """Append one step's path and end pose. `length_m` is by default the length of `path`."""
        self.path += path
        self.length_m += path_length(path) if length_m is None else length_m
        self.pose, self.has_begun, self.is_docked = end, True, False


def require_on_route(pose: Transform, predicted: Transform, driven_m: float, settings: Navigation) -> None:
    """Raise SafetyRejectedError if the base is too far from `predicted`, the approved start of a step.

    A move is relative to the base, so from another pose it would leave the approved route. The tolerance
    grows with `driven_m`, to allow for drift.
    """
    miss = predicted.inverse() @ pose
    gap_m, turn_rad = math.hypot(*miss.translation[:2]), abs(miss.yaw)
    most_m, most_rad = (
        settings.tolerance_m + _DRIFT_M * driven_m,
        settings.tolerance_rad + _DRIFT_RAD * driven_m,
    )
    if gap_m > most_m or turn_rad > most_rad:
        raise SafetyRejectedError(
            f"The base is {gap_m:.2f} m and {math.degrees(turn_rad):.0f}° from this step's start on the "
            f"approved route. Up to {most_m:.2f} m and {math.degrees(most_rad):.0f}° are allowed.",
            "Call run_mission again with the remaining steps.",
            rule="route",
            value=round(gap_m, 3),
            limit=round(most_m, 3),
        )
