"""How fast an arm really follows a trajectory. Not every controller keeps its timing."""

import time
from collections import deque
from collections.abc import Sequence

from reins_mcp.errors import SafetyStopError
from reins_mcp.kinematics.model import Model
from reins_mcp.robot.joint_states import JointStates, Sample, offset

_WINDOW_SEC = 0.25
_MARGIN = 1.5


class TrajectoryProgress:
    """Tracks an arm's progress along a trajectory, and its joint speeds.

    `scaling` is the fraction of each joint's top speed that is allowed.
    """

    def __init__(self, model: Model, joints: Sequence[str], scaling: float) -> None:
        self._model, self._scaling = model, scaling
        self._history = {name: deque[Sample]() for name in joints}
        self.reached_sec = 0.0
        """The time at which the trajectory passes the point that the arm has come to."""
        self._reached_at = time.monotonic()

    def now(self) -> float:
        """The trajectory time that the arm has reached, plus the real seconds since it last advanced.

        A speed slider on the controller slows this clock. It runs on while the arm stands still.
        """
        return self.reached_sec + time.monotonic() - self._reached_at

    def reach(self, seconds: float) -> None:
        """Record that the arm has come to this time of the trajectory. Progress never goes back."""
        if seconds > self.reached_sec:
            self.reached_sec, self._reached_at = seconds, time.monotonic()

    def check(self, states: JointStates) -> None:
        """Raise SafetyStopError if a joint is far faster than any plan may be."""
        for name, history in self._history.items():
            history.extend(filter(None, [states.sample(name)]))
            while len(history) > 1 and history[-1].time - history[1].time >= _WINDOW_SEC:
                history.popleft()
            first, last, limits = history[0], history[-1], self._model.limits[name]
            way = abs(offset(self._model, name, last.position, first.position))
            speed = way / max(last.time - first.time, _WINDOW_SEC)
            if speed > (most := _MARGIN * self._scaling * limits.velocity):
                raise SafetyStopError(
                    f"{name} was moving at {speed:.2f} {limits.unit}/s, over {most:.2f} "
                    "(arm.max_velocity_scaling). Its controller may ignore a trajectory's timing.",
                    "Lower the speed in the controller itself. On a Stretch, use its trajectory mode.",
                    stop_reason="overspeed",
                )
