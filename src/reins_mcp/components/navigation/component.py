"""The kind `navigation`: Nav2 or move_base."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from reins_mcp.components.base.interface import MobileBase, OtherPublishers
from reins_mcp.components.navigation import health
from reins_mcp.components.navigation.backend import Backend, Navigator
from reins_mcp.components.navigation.discovery import (
    MOVE_BASE_GOAL,
    OTHER_NAV2_ACTIONS,
    find_map,
    find_navigation,
    own_servers,
)
from reins_mcp.components.navigation.localization import why_robot_lost
from reins_mcp.components.navigation.move_base import MoveBase
from reins_mcp.components.navigation.nav2 import Nav2
from reins_mcp.components.navigation.raw import raw_job
from reins_mcp.errors import BusyError, ReinsError, SafetyRejectedError
from reins_mcp.links.goal_state import cancel_step
from reins_mcp.links.writes import Goal, RepeatedStop, StopStep, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Check, Component, names_for
from reins_mcp.robot.discovery.capability import Finding
from reins_mcp.robot.discovery.options import ActionOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.goal_status import goals_end, has_goal, status_topic
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.job import Job


class Navigation(Navigator):
    """A Nav2 or move_base server, with the bases that it may drive.

    The first of `commands` is the action that takes a pose. The rest are Nav2's other actions that drive.
    """

    kind = "navigation"
    precedence = 70
    options_type = ActionOptions
    topic_types = (MOVE_BASE_GOAL, "nav_msgs/msg/OccupancyGrid")
    rest_groups = ("navigation",)
    grant_class = "navigation"

    def __init__(
        self, robot: Robot, name: str, actions: Sequence[str], bases: Sequence[MobileBase], ros_version: int
    ) -> None:
        super().__init__(robot, name, actions)
        self._bases, self._ros_version = bases, ros_version
        self.measured_by = (status_topic(actions[0], ros_version),)

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """One component for each navigation server that could be this robot's.

        A stop must not rely on a guess, so where the server or its base is ambiguous, every candidate counts.
        """
        given = {each.action: name for name, each in survey.configured(cls.kind, ActionOptions).items()}
        servers, offered, found = await own_servers(survey), await survey.actions(), []
        bases = [each for each in survey.components if isinstance(each, MobileBase) and each.is_own]
        for server, name in zip(servers, names_for(cls.kind, servers), strict=True):
            space = namespace(server)
            others = [action for leaf in OTHER_NAV2_ACTIONS if (action := f"{space}/{leaf}") in offered]
            near = [base for base in bases if base.layout.end.startswith(f"{space}/")] or bases
            near.sort(key=lambda base: not base.is_default)
            found.append(
                cls(robot, given.get(server, name), [server, *others], near, survey.reader.ros_version)
            )
        return found

    @classmethod
    async def capabilities(cls, survey: Survey) -> Sequence[Finding]:
        """The `navigation` and `map` capabilities."""
        return await find_navigation(survey), await find_map(survey)

    @classmethod
    async def prepare_unclaimed(cls, robot: Robot, write: Write, duration_sec: float | None) -> Job | None:
        """Apply the rules of navigation to an unowned write that sends a goal or relocalizes the robot."""
        return await raw_job(robot, write, duration_sec)

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The checks of the localization and of move_base's recovery. A Yunji chassis has its own."""
        return () if robot.settings.target.is_yunji else (health.localization, health.recovery)

    async def check_not_driving(self, other: Actuator) -> None:
        """Raise BusyError if `other` is one of its bases and a goal is active.

        Watching velocities is not enough: a goal that is being planned, or waits for a recovery, sends none
        yet.
        """
        if other.name in [base.name for base in self._bases]:
            running = await asyncio.gather(*(has_goal(self.robot, action) for action in self.commands))
            if any(running):
                raise BusyError(
                    f"{self.commands[running.index(True)]} has another client's goal, and may drive the "
                    f"{other.name} at any moment.",
                    "Wait for that goal to end, or end it with stop.",
                )

    async def robot_state(self) -> dict[str, Any]:
        """`lost` and a warning if AMCL's estimate is too uncertain, and otherwise nothing."""
        with suppress(ReinsError):
            if reason := await why_robot_lost(self.robot):
                return {"lost": True, "warnings": [f"{reason} Its pose on the map may be very inaccurate."]}
        return {}

    def open_backend(self) -> Backend:
        """A move_base back end on ROS 1, and a Nav2 back end on ROS 2."""
        backend = MoveBase if self._ros_version == 1 else Nav2
        return backend(self, self.commands[0], self._bases)

    def claims(self, write: Write) -> bool:
        """Whether the write is a goal for one of its actions, or a message on the ROS 1 goal topic."""
        is_goal = isinstance(write, Goal) and write.name in self.commands
        return is_goal or write.name == f"{self.commands[0]}/goal"

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """Run a raw goal as `navigate`, `dock` or `undock` would. Anything else is refused."""
        if job := await raw_job(self.robot, write, duration_sec):
            return job
        raise SafetyRejectedError(
            f"A raw {write.type} would bypass the limits and monitors of navigate.",
            "Call navigate.",
            rule="type",
        )

    def stop_writes(self) -> Sequence[StopStep]:
        """Cancel the goals of all its actions, then send its bases repeated zero velocities."""
        # The navigator comes first, since each slow step delays the next, and last, in case it was
        # sent another.
        actions = [*self.commands, self.commands[0]] if len(self.commands) > 1 else self.commands
        # The base's own zero may come before the cancel, and not every controller sends one as it ends.
        # They are repeated, for move_base's recovery ignores the cancel and overwrites each of them.
        zeros = [RepeatedStop(z.name, z.type, z.message) for base in self._bases for z in base.stop_writes()]
        return [*(cancel_step(action, self._ros_version) for action in actions), *zeros]

    def finish_writes(self) -> Sequence[StopStep]:
        """Nothing: the goal has ended, and a cancel could hit another client's."""
        return ()

    async def measure_rest(self) -> bool | None:
        """Whether all its goals have ended. A base that stands still may only be waiting."""
        ending = asyncio.ensure_future(goals_end(self.robot, self.commands))
        overriding = [
            asyncio.ensure_future(self.robot.part(OtherPublishers).until_overridden(base))
            for base in self._bases
        ]
        try:
            done, _ = await asyncio.wait([ending, *overriding], return_when=asyncio.FIRST_COMPLETED)
            if (
                ending not in done
                and not done.pop().exception()
                and await has_goal(self.robot, self.commands[0])
            ):
                return False
            return await ending
        finally:
            for task in (ending, *overriding):
                task.cancel()

    async def is_reporting(self) -> bool:
        """Whether its action server is in the graph."""
        return self.commands[0] in await (await self.robot.link.reader()).actions()
