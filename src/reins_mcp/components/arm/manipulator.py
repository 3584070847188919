"""One robot's arm: its model, its back end and its measured state."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from reins_mcp.components.arm.backend import Backend
from reins_mcp.components.arm.builtin import Builtin
from reins_mcp.components.arm.controllers import own_joints
from reins_mcp.components.arm.moveit import MoveIt
from reins_mcp.components.arm.moveit_scene import MoveGroup
from reins_mcp.components.arm.plans import Plan, Plans
from reins_mcp.components.arm.sources import load_model
from reins_mcp.components.arm.wiring import ArmWiring, read_arm_wiring, read_arms
from reins_mcp.errors import (
    CapabilityUnavailableError,
    InvalidArgumentError,
    PermissionDeniedError,
    SafetyRejectedError,
)
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Positions, driver
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import require_name, several
from reins_mcp.robot.discovery.capability import Capability, require
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.joint_states import JointStates, open_joint_states
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_NO_ROBOT = ArmWiring((), {}, ())
_MODEL_SEC = 30
# By target, for the life of the process: changing the mode or the target and back does not lift one.
_QUARANTINES: dict[str, str] = {}


@dataclass
class LoadedModel:
    """The cached kinematic model of one arm, and where it came from."""

    model: Model | None = None
    source: tuple[object, float] = (None, 0.0)
    """The session and MoveIt that the model was read from, and when."""
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    moveit: str | None = None
    """Where MoveIt has been seen. If it dies, its scene is not quietly replaced by an empty one."""


class ArmMemory:
    """What is kept for a robot's arms between calls."""

    def __init__(self, robot: Robot) -> None:
        self.plans = Plans(robot.settings.arm.max_plans)
        self.raw_plans: dict[str, str] = {}
        """The id of the plan for each raw MoveGroup goal, so that the path approved is the path run."""
        self.drawn: tuple[str, bytes] | None = None
        """The last plan that was drawn, and its picture."""
        self.models: dict[str | None, LoadedModel] = {}
        """The cached models, by the arm's namespace."""
        self._target = robot.settings.target.label + robot.settings.target.scope

    @property
    def quarantine(self) -> str | None:
        """Why no arm motion is allowed until Reins restarts, or None if there is no quarantine."""
        return _QUARANTINES.get(self._target)

    def impose_quarantine(self, why: str) -> None:
        """Forbid all arm motion on this target until Reins restarts. The first reason is kept."""
        _QUARANTINES.setdefault(self._target, why)


def may_execute(robot: Robot) -> bool:
    """Whether arms may move: `arm.execution_enabled`, which by default is on only for Reins' simulator.

    A remote server that claims to be a simulator does not turn execution on.
    """
    enabled = robot.settings.arm.execution_enabled
    return robot.settings.target.is_simulator if enabled is None else enabled


def require_permitted(robot: Robot) -> None:
    """Raise if arm execution is off or the arm is quarantined. This applies to every way of moving it."""
    if not may_execute(robot):
        raise PermissionDeniedError(
            "Arm execution is off, so Reins only plans.",
            "The person who runs Reins can set `arm: {execution_enabled: true}` and start it again.",
            rule="arm.execution_enabled",
        )
    if quarantine := robot.part(ArmMemory).quarantine:
        raise SafetyRejectedError(
            f"The arm is quarantined: {quarantine}",
            "Ask the person to check the arm and then restart Reins. Planning and stopping still work.",
            rule="quarantine",
        )


def arm_resources(wiring: ArmWiring) -> frozenset[str]:
    """The resources that a motion or a scene change holds. Arms of one description share their scene."""
    return frozenset({f"the {wiring.name}", f"scene of {wiring.space or '/'}"})


async def joint_states_of(robot: Robot, wiring: ArmWiring) -> JointStates:
    """Subscribe to an arm's joint states. Raises if their topic is missing or ambiguous."""
    await robot.link.reader()
    if len(wiring.joint_states) > 1:
        require(Capability.ambiguous("arm", "arm.joint_states_topic", wiring.joint_states))
    if wiring.joint_topics is None:
        raise CapabilityUnavailableError(
            "No node publishes joint states.", "Start the arm's driver. To plan without it, give `start`."
        )
    return await open_joint_states(robot, wiring.joint_topics)


@dataclass(frozen=True)
class Manipulator:
    """Everything needed to plan for one arm: its model, its back end, its topics and the stored plans."""

    robot: Robot
    model: Model
    backend: Backend
    wiring: ArmWiring
    memory: ArmMemory
    own_joints: Collection[str] = ()
    """This arm's joints, if it shares its robot description with other arms. Otherwise empty."""

    def group(self, name: str | None) -> Group:
        """The named planning group, or else this arm's longest chain."""
        chains = [group for group in self.model.longest_chains() if set(group.joints) & set(self.own_joints)]
        return chains[0] if name is None and len(chains) == 1 else self.model.group(name)

    @property
    def is_offline(self) -> bool:
        """Whether there is no robot (the target is `none`), so that Reins can only plan."""
        return self.robot.settings.target.url == "none"

    def tip(self, group: Group, link: str | None = None) -> str:
        """`link`, or by default the group's tip link. Raises if the link is unknown or there is no tip."""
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
        """Return these joints, and all others whose positions a collision check needs.

        A continuous joint outside every group, such as a wheel, is left out: its shape is taken to be the
        same at every angle.
        """
        above = {
            name for link, shapes in self.model.urdf.links.items() if shapes for name in self.carrying(link)
        }
        in_groups = {name for group in self.model.groups.values() for name in group.joints}
        return [
            name
            for name, limits in self.model.limits.items()
            if name in joints or (name in above and (name in in_groups or limits.upper - limits.lower < 1e3))
        ]

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[JointStates]:
        """Give the arm's joint states, kept up to date inside the block."""
        with (await joint_states_of(self.robot, self.wiring)).following() as states:
            yield states

    async def measure(self, joints: Collection[str]) -> tuple[dict[str, float], float]:
        """Wait for fresh joint states. Return the positions, and the age in seconds of the oldest of
        `joints`.

        A joint in `arm.assumed_positions` is not waited for, and has its assumed position unless it is
        published.
        """
        assumed = self.robot.settings.arm.assumed_positions
        wanted = [name for name in joints if name not in assumed]
        async with self.watching() as watch:
            await watch.wait(wanted, FIRST_MESSAGE_SEC)
            positions = {**assumed, **watch.positions}
            return {name: positions[name] for name in self.model.limits if name in positions}, watch.age_sec(
                wanted
            )

    async def state(self, needed: Collection[str], given: Positions | None = None) -> dict[str, float]:
        """Return a position for every joint of the model.

        The sources, in order of preference, are `given`, the joint states, `arm.assumed_positions`, and the
        position nearest to zero within the joint's limits. Nothing is measured if `given` has all of
        `needed`, or if there is no robot.
        """
        given = given or {}
        for name in given:
            self.model.limits_of(name)
        missing = [name for name in needed if name not in given]
        measured = (await self.measure(missing))[0] if missing and not self.is_offline else {}
        return {**self.model.rest(), **self.robot.settings.arm.assumed_positions, **measured, **given}


async def open_manipulator(robot: Robot, name: str | None = None) -> Manipulator:
    """The named arm, or the only one."""
    if robot.settings.target.url == "none":
        return await manipulator_of(robot, _NO_ROBOT)
    found = await robot.discovery.current(math.inf)
    wiring = await read_arm_wiring(found.survey)
    if not (wiring.actions and wiring.joint_states):
        found = await robot.discovery.current()
    return await manipulator_of(robot, await _choose(found, name))


async def plan_arm(robot: Robot, plan: Plan) -> Manipulator:
    """The arm that a plan was made for."""
    return await open_manipulator(robot, plan.arm)


async def _choose(found: Discovered, name: str | None) -> ArmWiring:
    arms = {arm.name: arm for arm in await read_arms(found.survey)}
    if name not in (None, _NO_ROBOT.name) or (name and len({arm.space for arm in arms.values()}) > 1):
        return arms[require_name(found, arms, "arm", str(name))]
    if len({arm.space for arm in arms.values()}) > 1:
        raise several(found.finding("arm"), list(arms))
    # Arms that share a description are told apart by their planning groups.
    return next(iter(arms.values())) if len(arms) == 1 else await read_arm_wiring(found.survey)


async def manipulator_of(robot: Robot, wiring: ArmWiring) -> Manipulator:
    """Choose the back end for an arm, and load its model or use the cached one.

    Raises CapabilityUnavailableError if MoveIt is required or was seen before, but is now missing or
    ambiguous.
    """
    choice, memory = (
        robot.settings.arm.backend,
        robot.part(ArmMemory).models.setdefault(wiring.space, LoadedModel()),
    )
    session = None if robot.settings.target.url == "none" else await robot.link.reader()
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
    backend = (
        Builtin(robot, model, wiring)
        if space is None
        else MoveIt(MoveGroup(robot, model, space, arm_resources(wiring)))
    )
    return Manipulator(robot, model, backend, wiring, robot.part(ArmMemory), await own_joints(robot, wiring))
