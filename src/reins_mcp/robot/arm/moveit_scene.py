"""MoveIt's planning scene: reading it, and changing it through the gate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reins_mcp.errors import RobotError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, angle_between
from reins_mcp.kinematics.scene import Obstacle, revision
from reins_mcp.links.writes import Message, Request
from reins_mcp.robot.arm import moveit_messages as messages
from reins_mcp.robot.arm.backend import ACTUATOR, Scene, configured_obstacles
from reins_mcp.robot.arm.frames import link_named
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job

ANSWER_SEC = 10
APPLY = "moveit_msgs/srv/ApplyPlanningScene"
_SAME = 1e-4


class MoveGroup:
    """The services of one move_group node."""

    def __init__(self, robot: Robot, model: Model, space: str) -> None:
        self.robot, self.model, self.space = robot, model, space

    async def ask(self, service: str, kind: str, request: Message, more_sec: float = 0) -> Message:
        question = Request(f"{self.space}/{service}", f"moveit_msgs/srv/{kind}", request)
        return await self.robot.link.query(question, ANSWER_SEC + more_sec)

    async def scene(self) -> Scene:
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
        configured = configured_obstacles(self.robot.settings.arm)
        return Scene(
            obstacles,
            revision((), repr([content, rules])),
            tuple(each["object"]["id"] for each in held),
            tuple(wanted.id for wanted in configured if not any(_same(wanted, each) for each in obstacles)),
        )

    async def _frame(self, name: str) -> Pose:
        """Objects come in the planning frame, which a virtual joint can set apart from the root link."""
        root = self.model.urdf.root
        if link_named(self.model, name) == root:
            return Pose()
        request = {"header": {"frame_id": name}, "fk_link_names": [root], "robot_state": {"is_diff": True}}
        reply = await self.ask("compute_fk", "GetPositionFK", request)
        if (code := messages.code_of(reply)) != messages.SUCCESS:
            raise RobotError(f"MoveIt cannot place {root} in {name}: {messages.meaning(code)}.")
        return Pose.from_message(reply["pose_stamped"][0]["pose"]).inverse()


def _same(a: Obstacle, b: Obstacle) -> bool:
    return (a.id, len(a.shapes)) == (b.id, len(b.shapes)) and all(
        (p.kind, len(p.dimensions)) == (q.kind, len(q.dimensions))
        and math.dist((*p.dimensions, *p.pose.position), (*q.dimensions, *q.pose.position)) < _SAME
        and angle_between(p.pose.orientation, q.pose.orientation) < _SAME
        for p, q in zip(a.shapes, b.shapes, strict=True)
    )


class SceneChange(Job):
    """Succeeds only if the scene, read again, shows the change."""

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
        self.intent = Intent(
            summary=" ".join(sentences),
            kind="changes of the planning scene",
            names=(self._request.name,),
            actuators=frozenset({ACTUATOR}),
            moves=False,
        )
        self.timeout_sec = 3 * ANSWER_SEC

    def as_configured(self) -> "SceneChange":
        self.intent = replace(self.intent, configured=True)
        return self

    async def run(self, handle: Handle) -> None:
        accepted = (await handle.call(self._request, ANSWER_SEC))["success"]
        scene = await self._move_group.scene()
        self._revision = scene.revision
        missing = [new.id for new in self._added if not any(_same(new, each) for each in scene.obstacles)]
        if wrong := missing + [name for name in self._removed if name in scene.ids]:
            how = "accepted the change, but its scene does not show it" if accepted else "refused the change"
            raise RobotError(f"MoveIt {how}: {', '.join(wrong)}.")

    def report(self) -> dict[str, Any]:
        return {"scene_revision": self._revision}
