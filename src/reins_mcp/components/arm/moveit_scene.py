"""MoveIt's planning scene: reading it, and changing it through the gate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reins_mcp.components.arm import moveit_messages as messages
from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.frames import link_named
from reins_mcp.components.arm.scene_meshes import ConfiguredObstacles
from reins_mcp.errors import RobotError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, angle_between
from reins_mcp.kinematics.scene import AttachedObject, Obstacle, revision
from reins_mcp.links.writes import Message, Request
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

ANSWER_SEC = 10
APPLY = "moveit_msgs/srv/ApplyPlanningScene"
_SAME = 1e-4


class MoveGroup:
    """The services of one move_group node."""

    def __init__(self, robot: Robot, model: Model, space: str, resources: frozenset[str]) -> None:
        self.robot, self.model, self.space = robot, model, space
        self.resources = resources
        """The resources that a command holds while it changes this scene."""

    async def ask(self, service: str, kind: str, request: Message, more_sec: float = 0) -> Message:
        """Call a read-only service of type `moveit_msgs/srv/<kind>`. `more_sec` extends the timeout."""
        question = Request(f"{self.space}/{service}", f"moveit_msgs/srv/{kind}", request)
        return await self.robot.link.query(question, ANSWER_SEC + more_sec)

    async def scene(self) -> Scene:
        """Read the planning scene, in the root link's frame. Its revision is a hash of its content."""
        wanted = {"components": {"components": messages.SCENE_COMPONENTS}}
        scene = (await self.ask("get_planning_scene", "GetPlanningScene", wanted))["scene"]
        objects = sorted(scene["world"]["collision_objects"], key=lambda each: each["id"])
        frames = {name: await self._frame(name) for name in {each["header"]["frame_id"] for each in objects}}
        obstacles = tuple(messages.read_object(each, frames[each["header"]["frame_id"]]) for each in objects)
        held = scene["robot_state"]["attached_collision_objects"]
        # MoveIt keeps no revision. Stamps are left out of the digest, since they change with every reply.
        content = [{**each, "header": each["header"]["frame_id"]} for each in objects]
        content += [{**each, "object": {**each["object"], "header": ""}} for each in held]
        rules = [scene[key] for key in ("allowed_collision_matrix", "link_padding", "link_scale")]
        configured = await self.robot.part(ConfiguredObstacles).all(self.model)
        return Scene(
            obstacles,
            revision((), repr([content, rules])),
            tuple(map(_read_held, held)),
            tuple(wanted.id for wanted in configured if not any(_same(wanted, each) for each in obstacles)),
        )

    async def _frame(self, name: str) -> Pose:
        """The pose of an object's frame in the root link's frame.

        Objects come in the planning frame, which a virtual joint can set apart from the root link.
        """
        root = self.model.urdf.root
        if link_named(self.model, name) == root:
            return Pose()
        request = {"header": {"frame_id": name}, "fk_link_names": [root], "robot_state": {"is_diff": True}}
        reply = await self.ask("compute_fk", "GetPositionFK", request)
        if (code := messages.code_of(reply)) != messages.SUCCESS:
            raise RobotError(f"MoveIt cannot compute the pose of {root} in {name}: {messages.meaning(code)}.")
        return Pose.from_message(reply["pose_stamped"][0]["pose"]).inverse()


def _read_held(message: Message) -> AttachedObject:
    found = messages.read_object(message["object"], Pose())
    return AttachedObject(found.id, message["link_name"], found.shapes, tuple(message["touch_links"]))


def _same(a: Obstacle, b: Obstacle) -> bool:
    return (a.id, len(a.shapes)) == (b.id, len(b.shapes)) and all(
        (p.kind, len(p.dimensions)) == (q.kind, len(q.dimensions))
        and math.dist((*p.dimensions, *p.pose.position), (*q.dimensions, *q.pose.position)) < _SAME
        and angle_between(p.pose.orientation, q.pose.orientation) < _SAME
        for p, q in zip(a.shapes, b.shapes, strict=True)
    )


class SceneChange(Job):
    """Adds or removes objects in MoveIt's scene. Succeeds only if the scene then shows the change."""

    def __init__(
        self, move_group: MoveGroup, added: Sequence[Obstacle] = (), removed: Sequence[str] = ()
    ) -> None:
        root = move_group.model.urdf.root
        self._move_group, self._added, self._removed = move_group, added, removed
        self._request = Request(
            f"{move_group.space}/apply_planning_scene", APPLY, messages.scene_change(root, added, removed)
        )
        self._revision: str | None = None
        sentences = [
            f"Remove {name!r} from MoveIt's scene: plans will no longer avoid it." for name in removed
        ]
        sentences += [
            f"Put {obstacle.id!r} in MoveIt's scene, in place of any object of that name: a {shape.kind} of "
            f"{list(shape.dimensions)} m at {[round(x, 3) for x in shape.pose.position]} in {root}."
            for obstacle in added
            for shape in obstacle.shapes
        ]
        self.step = Step(
            summary=" ".join(sentences),
            category="changes of the planning scene",
            names=(self._request.name,),
            components=move_group.robot.discovery.owners(self._request),
            resources=move_group.resources,
            moves=False,
        )
        self.timeout_sec = 3 * ANSWER_SEC

    def as_configured(self) -> "SceneChange":
        """Mark the step as one that the settings ask for, such as restoring `arm.obstacles`."""
        self.step = replace(self.step, configured=True)
        return self

    async def run(self, handle: Handle) -> None:
        """Call `apply_planning_scene`, read the scene again, and raise RobotError if it lacks the change."""
        accepted = (await handle.call(self._request, ANSWER_SEC))["success"]
        scene = await self._move_group.scene()
        self._revision = scene.revision
        missing = [new.id for new in self._added if not any(_same(new, each) for each in scene.obstacles)]
        if wrong := missing + [name for name in self._removed if name in scene.ids]:
            how = "accepted the change, but its scene does not show it" if accepted else "refused the change"
            raise RobotError(f"MoveIt {how}: {', '.join(wrong)}.")

    def report(self) -> dict[str, Any]:
        """The scene's revision after the change."""
        return {"scene_revision": self._revision}


class Attachment(SceneChange):
    """The job that attaches an object to its link in MoveIt's scene, or detaches it.

    With `is_new` True the object is created, with False it is taken from the scene, and with None it is
    detached. With `forgets`, a detached object is also removed from the scene.
    """

    def __init__(
        self, move_group: MoveGroup, held: AttachedObject, *, is_new: bool | None, forgets: bool = False
    ) -> None:
        super().__init__(move_group, removed=[held.id] * forgets)
        self._id, self._attaches = held.id, is_new is not None
        entry = {"link_name": held.link, "object": {"id": held.id, "operation": messages.REMOVE}}
        self._request.message["scene"]["robot_state"]["attached_collision_objects"] = [
            entry if is_new is None else messages.attached(held, is_new=is_new)
        ]
        verb = "held" if self._attaches else "no longer held"
        self.step = replace(self.step, summary=f"Have MoveIt plan as if {held.link} {verb} {held.id!r}.")

    async def run(self, handle: Handle) -> None:
        """Apply the change, and also verify that the object is now attached or detached."""
        await super().run(handle)
        if (self._id in (await self._move_group.scene()).attached) != self._attaches:
            raise RobotError(
                f"MoveIt's scene does not show {self._id} as {'at' if self._attaches else 'de'}tached."
            )
