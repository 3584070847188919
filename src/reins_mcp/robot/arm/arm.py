"""One robot's arm: its model, its back end and its measured state."""

import asyncio
import math
import time
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Positions, driver
from reins_mcp.messages.names import namespace
from reins_mcp.robot.arm.backend import Backend
from reins_mcp.robot.arm.builtin import Builtin
from reins_mcp.robot.arm.joints import JointWatch, watching
from reins_mcp.robot.arm.moveit import MoveIt
from reins_mcp.robot.arm.moveit_scene import MoveGroup
from reins_mcp.robot.arm.plans import Plans
from reins_mcp.robot.arm.sources import load_model
from reins_mcp.robot.discovery.arm import ArmWiring, read_arm_wiring
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_NO_ROBOT = ArmWiring((), {}, ())
_MODEL_SEC = 30
# By target, for the life of the process: changing the mode or the target and back does not lift one.
_QUARANTINES: dict[str, str] = {}


class Memory:
    """What is kept for an arm between calls."""

    def __init__(self, robot: Robot) -> None:
        self.plans = Plans(robot.settings.arm.max_plans)
        self.raw_plan: tuple[object, str] | None = None
        """The last raw MoveGroup goal and its plan's id, so that the path approved is the path run."""
        self.drawn: tuple[str, bytes] | None = None
        """The last plan that was drawn, and its picture."""
        self.model: Model | None = None
        self.source: tuple[object, float] = None, 0.0
        """The session and MoveIt that the model was read from, and when."""
        self.loading = asyncio.Lock()
        self.moveit: str | None = None
        """Where MoveIt has been seen. If it dies, its scene is not quietly replaced by an empty one."""
        self._target = robot.settings.target.label

    @property
    def quarantine(self) -> str | None:
        """Why nothing more is executed until Reins restarts."""
        return _QUARANTINES.get(self._target)

    def impose_quarantine(self, why: str) -> None:
        _QUARANTINES.setdefault(self._target, why)


def may_execute(robot: Robot) -> bool:
    """The word of whatever answers at an address, that it is a simulator, does not turn execution on."""
    enabled = robot.settings.arm.execution_enabled
    return robot.settings.target.is_simulator if enabled is None else enabled


@dataclass(frozen=True)
class Arm:
    robot: Robot
    model: Model
    backend: Backend
    wiring: ArmWiring
    memory: Memory

    @property
    def is_offline(self) -> bool:
        return self.robot.settings.target.url == "none"

    def tip(self, group: Group, link: str | None = None) -> str:
        """The link that a pose is for."""
        if link is None and group.tip is None:
            raise InvalidArgumentError(
                f"Group {group.name} is not one chain, so it has no tool.", "Give target_link."
            )
        self.model.urdf.chain(link := link or str(group.tip))
        return link

    def carrying(self, link: str) -> list[str]:
        """The joints that a link's pose depends on."""
        return [driver(self.model.urdf, joint)[0] for joint in self.model.urdf.chain(link) if joint.moves]

    def needed(self, joints: Collection[str]) -> list[str]:
        """These joints, and all that a collision check depends on. A wheel is the same however it turns."""
        above = {
            name for link, shapes in self.model.urdf.links.items() if shapes for name in self.carrying(link)
        }
        in_groups = {name for group in self.model.groups.values() for name in group.joints}
        return [
            name
            for name, limits in self.model.limits.items()
            if name in joints or (name in above and (name in in_groups or limits.upper - limits.lower < 1e3))
        ]

    def watching(self) -> AbstractAsyncContextManager[JointWatch]:
        return watching(self.robot, self.wiring)

    async def measure(self, joints: Collection[str]) -> tuple[dict[str, float], float]:
        """The fresh positions, which include these joints or their assumed ones, and the oldest's age."""
        assumed = self.robot.settings.arm.assumed_positions
        wanted = [name for name in joints if name not in assumed]
        async with self.watching() as watch:
            await watch.wait(wanted, FIRST_MESSAGE_SEC)
            positions = {**assumed, **watch.positions}
            return {name: positions[name] for name in self.model.limits if name in positions}, watch.age_sec(
                wanted
            )

    async def state(self, needed: Collection[str], given: Positions | None = None) -> dict[str, float]:
        """Every joint: as given, else as measured. With no robot, the rest are as near zero as can be."""
        given = given or {}
        for name in given:
            self.model.limits_of(name)
        missing = [name for name in needed if name not in given]
        measured = (await self.measure(missing))[0] if missing and not self.is_offline else {}
        return {**self.model.rest(), **self.robot.settings.arm.assumed_positions, **measured, **given}


async def open_arm(robot: Robot) -> Arm:
    memory, choice = robot.part(Memory), robot.settings.arm.backend
    wiring, session = _NO_ROBOT, None
    if robot.settings.target.url != "none":
        survey = (await robot.discovery.current(math.inf)).survey
        if not (await read_arm_wiring(survey)).actions:
            survey = (await robot.discovery.current()).survey
        wiring, session = await read_arm_wiring(survey), survey.reader
    space = None if choice == "builtin" else wiring.move_group
    if (
        space is None
        and choice != "builtin"
        and (choice == "moveit" or memory.moveit is not None or wiring.move_groups)
    ):
        raise CapabilityUnavailableError(
            f"MoveIt runs in several namespaces: {', '.join(wiring.move_groups)}."
            if wiring.move_groups
            else "MoveIt's move_group is not running.",
            "Start it, choose it with arm.joint_states_topic, or set arm.backend to builtin.",
        )
    memory.moveit = space
    async with memory.loading:
        # A robot can be launched again with another tool while its bridge stays up.
        source, read_at = memory.source
        if memory.model is None or source != (session, space) or time.monotonic() - read_at > _MODEL_SEC:
            own_space = namespace(wiring.joint_states[0]) if len(wiring.joint_states) == 1 else ""
            memory.model = await load_model(
                robot, own_space if space is None else space, moveit=space is not None
            )
            memory.source = (session, space), time.monotonic()
        model = memory.model
    backend = Builtin(robot, model) if space is None else MoveIt(MoveGroup(robot, model, space))
    return Arm(robot, model, backend, wiring, memory)
