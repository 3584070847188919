"""Picking an object up and putting it down. The fingers' position shows whether it is held."""

import dataclasses
import math
from abc import abstractmethod
from typing import Any

from reins_mcp.components.arm import targets
from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.execution import ArmPrediction
from reins_mcp.components.arm.frames import Place, link_named, transform_of
from reins_mcp.components.arm.grasp_planning import GraspMotions, plan_pick, plan_place
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.objects import require_changeable, require_object
from reins_mcp.components.arm.planning import Options, build_problem
from reins_mcp.components.arm.stages import Stages
from reins_mcp.components.arm.targets import GraspTarget
from reins_mcp.errors import NotFoundError, NotReadyError, RobotError, SafetyRejectedError, SensorStaleError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.hand import Hand
from reins_mcp.kinematics.poses import Pose, Vector, link_pose
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import AttachedObject, bounds, moved
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.prediction import Prediction

_ASSUMPTION_SCALE = 5
"""An approval is void once a joint or the object has moved by 0.01 rad or m."""
_USUAL_SEC = 15
_PLACED_M = 0.03


class Picks(dict[str, tuple[Vector, str | None]]):
    """For each object that `pick` has attached: the tool's orientation at the grasp, and any camera label."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()


class _Handling(Stages):
    """The planning and the checks that picking and placing share."""

    group: Group
    stage_count = 7
    takes: bool
    """Whether the gripper is empty before it, and full afterwards."""
    words: str

    def __init__(self, arm: Manipulator, hand: Hand, group: Group, link: str) -> None:
        super().__init__(arm, hand, group)
        self.link, self.picks = link, arm.robot.part(Picks)

    @abstractmethod
    async def plan(self, problem: Problem, scene: Scene) -> GraspMotions:
        """Find the target, and plan the motions to it and back."""

    @abstractmethod
    async def require_target(self, scene: Scene) -> None:
        """Raise if the target cannot be found, wherever the robot goes first."""

    def held_in(self, scene: Scene) -> AttachedObject | None:
        """The object that is attached to this gripper in the scene, or None."""
        return next((each for each in scene.held if each.link in (self.link, *self.hand.links)), None)

    def _require_gripper(self, *, is_holding: bool) -> None:
        if is_holding and self.takes:
            raise NotReadyError(
                "The gripper already holds something.", "Place it, or detach it with attach_object."
            )
        if not (is_holding or self.takes):
            raise NotReadyError(
                "The gripper holds nothing that Reins knows of.", "Call pick, or attach_object."
            )

    async def predict_step(self, prediction: Prediction) -> None:
        """Check only the gripper's state and the target. The path is planned when the step's turn comes."""
        ahead, scene = prediction.of(ArmPrediction, self.arm.wiring.name), await self.arm.backend.scene()
        await super().check()
        self._require_gripper(
            is_holding=bool(self.held_in(scene)) if ahead.is_holding is None else ahead.is_holding
        )
        await self.require_target(scene)
        ahead.is_holding, ahead.changes_scene = self.takes, True
        scaling = self.arm.robot.settings.arm
        self.step = dataclasses.replace(
            self.step,
            summary=f"{self.words}.",
            duration_sec=_USUAL_SEC,
            unknown_until_run=(
                "the arm's path, which is planned when this step starts, anywhere within its reach and at "
                f"up to {min(scaling.default_scaling, scaling.max_velocity_scaling):.0%} of full speed"
            ),
        )

    async def check(self) -> None:
        """Check the arm and the gripper, plan the motions, and put them in `step`."""
        await super().check()
        problem, scene = await build_problem(self.arm, self.group, Options())
        self._require_gripper(is_holding=bool(self.held_in(scene)))
        if scene.lacking:
            raise SafetyRejectedError(
                f"MoveIt's scene lacks the configured obstacles {', '.join(scene.lacking)}.",
                rule="arm.obstacles",
            )
        reach = await self.plan(problem, scene)
        numbers = {name: problem.start[name] for name in self.group.joints} | dict(
            zip("xyz", reach.target.rest, strict=True)
        )
        assumptions = {"scene": scene.revision} | {
            key: _ASSUMPTION_SCALE * value for key, value in numbers.items()
        }
        reach = self.reach = self.plan_to_keep(reach, assumptions)
        self.revision, self.timeout_sec = scene.revision, math.ceil(2 * reach.duration_sec + 90)
        at = ", ".join(f"{round(value, 3) + 0.0:g}" for value in reach.tool.position)
        avoided = (
            "the scene and what the camera sees near it"
            if reach.target.is_seen
            else "only what is in the scene"
        )
        self.step = dataclasses.replace(
            self.step,
            summary=f"{self.words}. {self.link} goes above ({at}) m in {self.arm.model.urdf.root}, "
            f"straight down and up, and back to where it is now, in {reach.duration_sec:.0f} s. It avoids "
            f"{avoided}.",
            plan=reach,
            assumptions=assumptions,
            duration_sec=reach.duration_sec,
            unknown_until_run=None,
        )
        if self.arm.robot.settings.mode != "sim" and not (self.approved and self.approved.unknown_until_run):
            picture = self.approved and self.approved.picture
            drawn = problem, reach.out, self.link, self.words
            picture = picture or await self.arm.robot.worker.run("reins_mcp.kinematics.picture:draw", *drawn)
            self.step = dataclasses.replace(self.step, picture=picture)

    async def require_grip(self, handle: Handle, doing: str) -> None:
        """Close the gripper again. If it is empty, remove the object from the scene and raise RobotError.

        Some controllers hold a position, so their fingers would not otherwise show that the object is lost.
        """
        if not await self.close(handle, doing):
            await self.change_scene(handle, self.arm.backend.detach(self.reach.held, None))
            raise RobotError(
                f"The gripper has dropped {self.reach.held.id!r}.",
                "Look where it fell. It is no longer in the arm's scene.",
                stop_reason="dropped",
            )

    def report(self) -> dict[str, Any]:
        """Add the object's id and the scene's revision."""
        return super().report() | {"object_id": self.reach.held.id, "scene_revision": self.revision}


class Pick(_Handling):
    """Picks up the scene object `name` or, with `is_label`, the nearest such object that the camera sees."""

    takes = True

    def __init__(
        self, arm: Manipulator, hand: Hand, group: Group, link: str, name: str, *, is_label: bool
    ) -> None:
        super().__init__(arm, hand, group, link)
        self._name, self._is_label = name, is_label
        self.words = f"Pick up the nearest {name!r} that the camera sees" if is_label else f"Pick up {name!r}"

    async def require_target(self, scene: Scene) -> None:
        """Require object detection for a label, or else a scene object that may be moved."""
        if self._is_label:
            await self.arm.robot.discovery.require("object_detection")
        else:
            require_changeable(self.arm.robot, self._name)
            require_object(scene, self._name)

    async def plan(self, problem: Problem, scene: Scene) -> GraspMotions:
        """Locate the object and plan the grasp. One that the camera sees gets an id that is not in use."""
        await self.require_target(scene)
        if self._is_label:
            target = (await targets.seen(self.arm, self._name))[0]
            taken = {*scene.ids, *scene.attached, *self.arm.model.urdf.links}
            names = (self._name + f" {number}" * (number > 1) for number in range(1, len(taken) + 2))
            target = dataclasses.replace(target, name=next(name for name in names if name not in taken))
        else:
            target = targets.listed(require_object(scene, self._name))
        return await plan_pick(self.arm, self.group, self.link, self.hand, problem, target)

    async def run(self, handle: Handle) -> None:
        """Open, reach, grasp, attach the object and carry it back. After a miss, go back and raise."""
        reach, opened = self.reach, self.hand.state("open")
        await self.grip(handle, opened, "Opening")
        self.holding = False
        await self.move(handle, reach.out, "Reaching")
        await self.move(handle, reach.up.reversed(), "Going down")
        if not await self.close(handle, "Grasping"):
            await self.grip(handle, opened, "Opening")
            await self.move(handle, reach.up, "Going up")
            await self.move(handle, reach.out.reversed(), "Going back")
            raise RobotError(
                f"The gripper closed on nothing: it has missed {self._name!r}.",
                "The arm has gone back. Check where the object is, and try again.",
                stop_reason="missed",
            )
        await self.change_scene(handle, self.arm.backend.attach(reach.held, is_new=reach.target.is_seen))
        self.picks[reach.held.id] = reach.tool.orientation, self._name if self._is_label else None
        await self.move(handle, reach.up, "Lifting")
        await self.move(handle, reach.back, "Carrying")
        await self.require_grip(handle, "Checking the grip")


class PutDown(_Handling):
    """Puts down the object that the gripper holds.

    `where` is a point for the middle of its underside, or the id or label of what to put it on.
    """

    takes = False

    def __init__(self, arm: Manipulator, hand: Hand, group: Group, link: str, where: Place | str) -> None:
        super().__init__(arm, hand, group, link)
        self._where, self._is_letting_go = where, False
        if isinstance(where, str):
            self.words = f"Put what the gripper holds on {where!r}"
        else:
            frame = where.frame or arm.model.urdf.root
            self.words = f"Put what the gripper holds down at {list(where.position)} in {frame!r}"

    async def require_target(self, scene: Scene) -> None:
        """Require object detection if `where` is a name that is not in the scene."""
        if isinstance(self._where, str) and self._where not in scene.ids:
            await self.arm.robot.discovery.require("object_detection")

    async def plan(self, problem: Problem, scene: Scene) -> GraspMotions:
        """Locate the target, and plan to set the object down upright, as it stood when it was picked."""
        held = self.held_in(scene)
        assert held
        now = link_pose(self.arm.model.urdf, held.link, problem.start).orientation
        upright, self._label = self.picks.get(held.id, (now, None))
        target = await self._target(problem, scene)
        return await plan_place(self.arm, self.group, self.hand, problem, held, upright, target)

    async def _target(self, problem: Problem, scene: Scene) -> GraspTarget:
        where, model = self._where, self.arm.model
        if isinstance(where, str):
            is_listed = where in scene.ids
            return (
                targets.listed(require_object(scene, where))
                if is_listed
                else (await targets.seen(self.arm, where, self._carried(problem)))[0]
            )
        if link := link_named(model, where.frame):
            frame = link_pose(model.urdf, link, problem.start)
        else:
            frame = await transform_of(self.arm.robot, model, str(where.frame))
        return GraspTarget("the position", (), (frame @ Pose(where.position)).position)

    def _carried(self, problem: Problem) -> list[tuple[Vector, Vector]]:
        urdf = problem.model.urdf
        return [
            bounds(moved(each.shapes, link_pose(urdf, each.link, problem.start))) for each in problem.held
        ]

    async def run(self, handle: Handle) -> None:
        """Carry, lower, release and detach the object, and go back.

        If the camera found both the object and the target, it then verifies where the object is.
        """
        reach = self.reach
        self.holding = True  # By the scene, until the fingers say otherwise.
        await self.require_grip(handle, "Checking the grip")
        await self.move(handle, reach.out, "Carrying")
        await self.move(handle, reach.up.reversed(), "Going down")
        await self.require_grip(handle, "Checking the grip")
        self.holding, self._is_letting_go = None, True
        await self.grip(handle, self.hand.state("open"), "Letting go")
        self.holding = False
        # The camera's finds are not kept: they would stay in the scene when they are taken away.
        await self.change_scene(
            handle, self.arm.backend.detach(reach.held, None if self._label else reach.tool)
        )
        self._is_letting_go = False
        self.picks.pop(reach.held.id, None)
        await self.move(handle, reach.up, "Going up")
        await self.move(handle, reach.back, "Going back")
        if self._label and reach.target.is_seen:
            await handle.watch(self._require_placed(self._label))

    def report(self) -> dict[str, Any]:
        """Add a warning if it ended while it let go, since the scene may then differ from the gripper."""
        if not (self._is_letting_go and self._stop_reason):
            return super().report()
        warning = (
            f"It ended while the gripper opened, so {self.reach.held.id!r} may be released although it is "
            "still attached in the scene. Look, and if it is released, detach it with attach_object."
        )
        return super().report() | {"warnings": [warning]}

    async def _require_placed(self, label: str) -> None:
        name, target = self.reach.held.id, self.reach.target
        try:
            found = await targets.seen(self.arm, label)
        except (NotFoundError, SensorStaleError) as error:
            raise RobotError(
                f"The gripper has let go, but Reins cannot confirm that {name!r} is on {target.name!r}. "
                f"{error}",
                "Look with get_camera_image.",
                stop_reason="unverified",
            ) from error
        gap_m = min(math.dist((*each.rest[:2], bounds(each.shapes)[0][2]), target.rest) for each in found)
        if gap_m > _PLACED_M:
            raise RobotError(
                f"The gripper has let go, but the camera sees {name!r} {gap_m:.2f} m from where it was put.",
                "It may have fallen or rolled. Look with detect_objects.",
                stop_reason="misplaced",
            )
