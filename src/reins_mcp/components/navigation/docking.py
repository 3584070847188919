"""Docking and undocking: navigations that are judged by whether the battery charges."""

import dataclasses
import math
import time
from collections.abc import Sequence
from typing import Any

from reins_mcp.components.base.interface import PredictedMotion, Zones, is_charging, is_on_charger
from reins_mcp.components.navigation.backend import Backend, Destination, Docks
from reins_mcp.components.navigation.navigate import Navigate
from reins_mcp.components.navigation.route import Planner
from reins_mcp.errors import NotReadyError, RobotError, SafetyRejectedError, SensorStaleError
from reins_mcp.links.writes import Message
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.safety.prediction import Prediction

_CHARGE_SEC = 10
"""How long a battery may take to show a change, once the base is at rest."""
_STALE_SEC = 10
_AT_DOCK_M = 1.0


class _ByCharging(Navigate):
    """A navigation that succeeds only if the battery then shows the wanted charging state."""

    wants_charge: bool
    _battery: Feed

    def __init__(self, robot: Robot, backend: Backend, docks: Docks, wanted: Sequence[Destination]) -> None:
        super().__init__(robot, backend, wanted)
        self.docks = docks
        self._measured: Message | None = None
        """The battery's latest message since the base came to rest."""

    async def plan(self, predicted: PredictedMotion) -> None:
        """Require a fresh battery reading, work out whether the base is docked, and plan the route."""
        battery = await self.robot.discovery.require("battery")
        reading = await self.robot.feeds.read(battery.topic, FIRST_MESSAGE_SEC, battery.type)
        if reading is None or reading.age_sec > _STALE_SEC:
            raise SensorStaleError(
                f"{battery.topic} is silent, so Reins could not check whether the robot is charging."
            )
        self._battery = await self.robot.feeds.open(battery.topic, battery.type)
        self.is_docked = (
            is_on_charger(reading.message) if predicted.is_docked is None else predicted.is_docked
        )
        await super().plan(predicted)

    async def predict_step(self, prediction: Prediction) -> None:
        """Also record for the later steps of a mission whether the base ends on a dock."""
        await super().predict_step(prediction)
        predicted = prediction.of(PredictedMotion, self.step.components[0].name)
        predicted.is_docked, predicted.has_docked = (
            self.wants_charge,
            predicted.has_docked or self.wants_charge,
        )

    async def shows_wanted_state(self) -> bool:
        """Whether a new battery message shows the wanted state within 10 s. Raises if none comes."""
        self._battery = await self.robot.feeds.open(self._battery.topic, self._battery.type)
        began = time.monotonic()
        while (left := began + _CHARGE_SEC - time.monotonic()) > 0:
            if (reading := await self._battery.next(left)) and reading.fresh_since >= began:
                self._measured = reading.message
                if is_on_charger(reading.message) == self.wants_charge:
                    return True
        if self._measured is None:
            raise SensorStaleError(
                f"{self._battery.topic} has fallen silent, so it is not known whether the robot charges.",
                stop_reason="unverified",
            )
        return False

    def stay(self, at: Transform) -> Destination:
        """A goal that leaves the base where it is, and sends nothing."""
        return Destination(*at.translation[:2], at.yaw, self.backend.frame, manoeuvre="stay")

    def report(self) -> dict[str, Any]:
        """Add `charging` and `docked`, which are None until the battery has been read at rest."""
        measured = self._measured
        return super().report() | {
            "charging": measured and is_charging(measured),
            "docked": measured and is_on_charger(measured),
        }


class Dock(_ByCharging):
    """Drives onto a charger, which is the last of `wanted`. On a low battery, no waypoints are allowed."""

    wants_charge = True

    def __init__(self, robot: Robot, backend: Backend, docks: Docks, wanted: Sequence[Destination]) -> None:
        super().__init__(robot, backend, docks, wanted)
        self.needs_charge = len(wanted) > 1
        self.step = dataclasses.replace(self.step, summary=f"Dock at {wanted[-1].place or 'a charger'}.")

    async def choose_goals(self, planner: Planner, predicted: PredictedMotion) -> Sequence[Destination]:
        """The waypoints and the approach to the dock. A base that is already on that dock stays there."""
        *waypoints, dock = await super().choose_goals(planner, predicted)
        start = waypoints[-1].pose if waypoints else planner.origin
        if not dock.has_pose:
            self._require_unbounded(dock)
            dock = dataclasses.replace(dock, x=start.translation[0], y=start.translation[1])
        if self.is_docked and not waypoints and _is_near(start, dock):
            return [self.stay(start)]
        # From a start that is only guessed, the whole approach is needed.
        far = Transform((math.inf, 0, 0))
        return [*waypoints, *self.docks.approach(dock, start if predicted.is_known else far)]

    def _require_unbounded(self, dock: Destination) -> None:
        if self.robot.settings.safety.geofence or self.robot.part(Zones).all():
            raise SafetyRejectedError(
                f"Only the docking server knows where {dock.place!r} is, so the way there cannot be checked "
                "against the geofence and the zones.",
                "Put the robot on that dock, and call save_place with the dock's name.",
                rule="docking",
            )

    async def predict_step(self, prediction: Prediction) -> None:
        """Also mark the step as open-ended if only the robot knows where the dock is."""
        await super().predict_step(prediction)
        if not self.goal.has_pose:
            self.step = dataclasses.replace(
                self.step, unknown_until_run="where the dock is, which only the robot knows"
            )

    def describe(self) -> str:
        """The summary for approval. For a dock whose pose is not known, it gives the limits that apply."""
        if self.goal.manoeuvre == "stay":
            return "Stay on the dock, where the base already is."
        if self.goal.has_pose:
            return f"{super().describe()} The goal is a charger, so the base will dock there."
        safety = self.robot.settings.safety
        return (
            f"Have {self.backend.name} drive the base to the dock {self.goal.place!r} of its database, and "
            "dock. Reins does not know where that is. The base is stopped "
            f"{safety.max_navigation_distance_m:g} m from here, and above {safety.max_navigation_mps:g} m/s."
        )

    async def verify(self) -> None:
        """Raise RobotError unless the battery shows that the base is on its charger."""
        if not await self.shows_wanted_state():
            raise RobotError(
                f"{self.backend.name} reported success, but the robot is not charging.",
                "Ask the person to check that the dock has power and that the contacts meet.",
                stop_reason="not_charging",
            )


class Undock(_ByCharging):
    """Drives off a charger. A low battery does not prevent it."""

    wants_charge = False
    needs_charge = False

    def __init__(self, robot: Robot, backend: Backend, docks: Docks, known: Sequence[Destination]) -> None:
        """`known` are the docks whose poses are known."""
        super().__init__(robot, backend, docks, known)
        self.step = dataclasses.replace(self.step, summary="Leave the dock.")

    async def choose_goals(self, planner: Planner, predicted: PredictedMotion) -> Sequence[Destination]:
        """Return the goal that leaves the dock or, if the base is far from every known dock, its own pose.

        Raises NotReadyError if the base is not charging but may be on a dock.
        """
        if self.is_docked:
            return [await self.docks.undock_goal(planner.origin)]
        docks = await super().choose_goals(planner, predicted)
        if not docks or any(_is_near(planner.origin, dock, _AT_DOCK_M / 2) for dock in docks):
            raise NotReadyError(
                "The robot is not charging, so Reins cannot tell whether it stands on a dock.",
                "Ask the person. If it does, drive it off with move.",
            )
        return [self.stay(planner.origin)]

    async def predict_step(self, prediction: Prediction) -> None:
        """If the start is not known beforehand, choose the way off the dock when the step's turn comes."""
        await super().predict_step(prediction)
        if self.step.unknown_until_run:
            self.forget_goals()

    def describe(self) -> str:
        """The summary for approval: leave the dock, or stay because the base is on none."""
        if self.goal.manoeuvre == "stay":
            return "Stay where the base is, since it is on no dock."
        return f"Leave the dock. {super().describe()}"

    async def verify(self) -> None:
        """Raise RobotError if the base is still on its charger, or has missed its goal."""
        if not await self.shows_wanted_state():
            raise RobotError(
                f"{self.backend.name} reported success, but the robot is still on its charger.",
                stop_reason="still_docked",
            )
        await super().verify()

    def report(self) -> dict[str, Any]:
        """The report without `waypoints_reached`, since `wanted` holds docks and not waypoints."""
        return {key: value for key, value in super().report().items() if key != "waypoints_reached"}


def _is_near(pose: Transform, dock: Destination, within_m: float = _AT_DOCK_M) -> bool:
    return math.dist(pose.translation[:2], (dock.x, dock.y)) < within_m
