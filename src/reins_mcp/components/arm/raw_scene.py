"""A raw change of MoveIt's scene. It may only add, move, attach or remove the agent's own objects."""

import asyncio
import time
from typing import Any

from reins_mcp.components.arm.manipulator import arm_resources, open_manipulator
from reins_mcp.components.arm.moveit_messages import REMOVE
from reins_mcp.components.arm.moveit_scene import ANSWER_SEC, APPLY, MoveGroup
from reins_mcp.components.arm.objects import require_changeable, require_room
from reins_mcp.components.arm.wiring import read_arms
from reins_mcp.errors import RobotError, SafetyRejectedError
from reins_mcp.links.writes import Message, Publish, Request
from reins_mcp.messages.paths import leaves
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

_HARMLESS = {
    *("is_diff", "name", "robot_model_name", "object_colors"),
    *("world", "collision_objects", "robot_state", "attached_collision_objects"),
}
_OPERATIONS = {0: "add or replace", REMOVE: "remove", 2: "extend", 3: "move"}
_SHOW_SEC = 3


def is_set(message: object) -> bool:
    """Whether a part of a message has any value other than zero or empty, apart from `is_diff` flags."""
    return any(value and not path.endswith("is_diff") for path, value in leaves({"": message}))


async def scene_job(robot: Robot, write: Publish | Request) -> Job | None:
    """The job for a raw write to MoveIt's scene, or None if the write is of another type.

    Raises unless it is a diff that changes only objects, and none of the configured obstacles.
    """
    if (scene := _as_scene(write)) is None:
        return None
    state, world = scene.get("robot_state", {}), scene.get("world", {})
    held = [each.get("object", {}) for each in state.get("attached_collision_objects", ())]
    if not scene.get("is_diff") or (held and not state.get("is_diff")):
        raise SafetyRejectedError(
            "This would replace MoveIt's whole scene.", "Send a PlanningScene with is_diff true.", rule="arm"
        )
    parts = {**scene, **state, **world}
    if touched := sorted(key for key in set(parts) - _HARMLESS if is_set(parts[key])):
        raise SafetyRejectedError(
            f"Changing the scene's {touched[0]} could hide an obstacle.",
            "Change only its objects.",
            rule="arm",
        )
    loose = list(world.get("collision_objects", ()))
    for each in (*loose, *held):
        require_changeable(robot, each.get("id", ""))
    arms = await read_arms((await robot.discovery.current()).survey)
    arm = await open_manipulator(
        robot, next((a.name for a in arms if a.move_group == write.name.rpartition("/")[0]), None)
    )
    space = arm.wiring.move_group
    if space is None or write.name.rpartition("/")[0] != space:
        raise SafetyRejectedError(
            f"{write.name} does not belong to the MoveIt instance whose scene Reins reads.",
            "Call apply_collision_object.",
            rule="arm",
        )
    move_group = MoveGroup(robot, arm.model, space, arm_resources(arm.wiring))
    require_room(
        robot, await move_group.scene(), [e["id"] for e in (*loose, *held) if e.get("operation") != REMOVE]
    )
    return _RawChange(move_group, write, loose, held)


def _as_scene(write: Publish | Request) -> Message | None:
    held = {"is_diff": True, "attached_collision_objects": [write.message]}
    scenes: dict[str, Message] = {
        APPLY: write.message.get("scene", {}),
        "moveit_msgs/msg/PlanningScene": write.message,
        "moveit_msgs/msg/CollisionObject": {"is_diff": True, "world": {"collision_objects": [write.message]}},
        "moveit_msgs/msg/AttachedCollisionObject": {"is_diff": True, "robot_state": held},
        "moveit_msgs/msg/PlanningSceneWorld": {"is_diff": False},
    }
    return scenes.get(write.type)


class _RawChange(Job):
    """Succeeds only if the scene, read again, has and lacks the objects that it should."""

    timeout_sec = 3 * ANSWER_SEC

    def __init__(
        self, move_group: MoveGroup, write: Publish | Request, loose: list[Message], held: list[Message]
    ) -> None:
        self._move_group, self._write = move_group, write
        self._stays = {each["id"]: each.get("operation") != REMOVE for each in loose}
        self._is_held = {each["id"]: each.get("operation") != REMOVE for each in held}
        self._report: dict[str, Any] = {
            "service" if isinstance(write, Request) else "topic": write.name,
            "type": write.type,
        }
        changes = [f"{_OPERATIONS.get(each.get('operation', 0), 'change')} {each['id']!r}" for each in loose]
        changes += [
            f"{'attach' if is_held else 'detach'} {name!r}" for name, is_held in self._is_held.items()
        ]
        self.step = Step(
            summary=f"Change what MoveIt's plans avoid: {', '.join(changes) or 'nothing'}.",
            category="changes of the planning scene",
            names=(write.name,),
            writes=(write,),
            components=move_group.robot.discovery.owners(write),
            resources=move_group.resources,
            moves=False,
        )

    async def run(self, handle: Handle) -> None:
        if isinstance(self._write, Request):
            self._report["values"] = await handle.call(self._write, ANSWER_SEC)
            if not self._report["values"]["success"]:
                raise RobotError(
                    "MoveIt refused the change, or a part of it.", "get_planning_scene shows the scene."
                )
        else:
            await handle.publish(self._write)
            self._report["published"] = True
        deadline = time.monotonic() + _SHOW_SEC
        while wrong := await self._not_shown():
            if time.monotonic() > deadline:
                raise RobotError(f"MoveIt's scene does not show the change of {', '.join(wrong)}.")
            await asyncio.sleep(0.1)

    async def _not_shown(self) -> list[str]:
        scene = await self._move_group.scene()
        self._report["scene_revision"] = scene.revision
        # Attaching takes an object out of the world, and detaching puts it back.
        loose = [
            n for n, stays in self._stays.items() if n not in self._is_held and stays != (n in scene.ids)
        ]
        return loose + [
            name for name, is_held in self._is_held.items() if is_held != (name in scene.attached)
        ]

    def report(self) -> dict[str, Any]:
        return self._report
