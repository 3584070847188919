"""Navigating to an object that the camera sees."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from reins_mcp.components.base.interface import PredictedMotion
from reins_mcp.components.navigation.backend import Backend, Destination
from reins_mcp.components.navigation.navigate import Navigate
from reins_mcp.components.navigation.route import Planner
from reins_mcp.errors import InvalidArgumentError, NoSolutionError
from reins_mcp.robot.perception.objects import nearest_object
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.prediction import Prediction

_SIDES_DEG = (0, 30, -30, 60, -60, 90, -90)
"""Where to stand, round the object from the side on which it is seen, in the order of trying."""


class Approach(Navigate):
    """Ends facing the nearest object with a label, `stand_off_m` from the centre of the base."""

    def __init__(self, robot: Robot, backend: Backend, label: str, stand_off_m: float) -> None:
        if stand_off_m <= (radius_m := robot.settings.base.radius_m):
            raise InvalidArgumentError(
                f"stand_off_m is from the centre of the base, so it must be over its radius of {radius_m:g} "
                "m."
            )
        super().__init__(robot, backend, ())
        self._label, self._stand_off_m = label, stand_off_m
        self._seen: dict[str, Any] | None = None
        self._words = f"face the nearest {label!r} that the camera sees, from {stand_off_m:g} m"
        self.step = dataclasses.replace(
            self.step, summary=f"Have {backend.name} drive the base to {self._words}."
        )

    async def plan(self, predicted: PredictedMotion) -> None:
        """Locate the nearest object with the label, then plan the route to it."""
        self._seen = await nearest_object(self.robot, self._label)
        at = self._seen["position"]
        self.wanted = [Destination(at["x"], at["y"], None, at["frame"])]
        await super().plan(predicted)

    async def choose_goals(self, planner: Planner, predicted: PredictedMotion) -> Sequence[Destination]:
        """The first reachable pose that faces the object, trying the near side and then further round."""
        (thing,), (x, y, _) = await super().choose_goals(planner, predicted), planner.origin.translation
        refusals = []
        for side in _SIDES_DEG:
            yaw = math.atan2(thing.y - y, thing.x - x) + math.radians(side)
            back = self._stand_off_m * math.cos(yaw), self._stand_off_m * math.sin(yaw)
            goal = planner.place(Destination(thing.x - back[0], thing.y - back[1], yaw, thing.frame))
            try:
                return [(await planner.route(goal, None)).goal]
            except NoSolutionError as error:
                refusals.append(error)
        raise NoSolutionError(
            f"There is nowhere to stand {self._stand_off_m:g} m from the {self._label}. {refusals[0]}",
            "Give a greater stand_off_m.",
        )

    async def predict_step(self, prediction: Prediction) -> None:
        """Check only that detection and navigation are available, and mark the end pose as unknown.

        What the camera will see by then is not known.
        """
        await self.robot.discovery.require("object_detection")
        await self.backend.prepare()
        safety, predicted = (
            self.robot.settings.safety,
            prediction.of(PredictedMotion, self.step.components[0].name),
        )
        self.step = dataclasses.replace(
            self.step,
            unknown_until_run=f"its goal, which is at most {safety.max_navigation_distance_m:g} m away, "
            "inside the geofence and outside the zones",
        )
        predicted.follow([], predicted.pose)
        predicted.is_known = False

    def describe(self) -> str:
        """The route's summary, and the object that the base is to face."""
        return f"{super().describe()} There the base will {self._words}."

    def report(self) -> dict[str, Any]:
        """Add the object that was detected."""
        return super().report() | {"object": self._seen}
