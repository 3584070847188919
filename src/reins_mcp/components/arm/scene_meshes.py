"""Obstacles whose shape is a mesh file, and those that the settings give."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reins_mcp.components.arm.robot_meshes import RobotMeshes
from reins_mcp.errors import InvalidArgumentError, NotFoundError, ReinsError, SettingsError
from reins_mcp.kinematics.mesh_files import find_mesh
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose
from reins_mcp.kinematics.scene import Obstacle, Shape
from reins_mcp.kinematics.urdf import Origin
from reins_mcp.robot.robot import Robot


async def mesh_shape(
    robot: Robot, model: Model, filename: str, scale: Sequence[float], origin: Pose
) -> Shape:
    """Read a mesh file as a shape. `origin` is the pose of the file's own frame.

    The file is looked for as a link's mesh is, first locally and then on the robot.
    """
    if len(scale) != 3 or not all(1e-4 <= factor <= 1e4 for factor in scale):
        raise InvalidArgumentError(
            f"A mesh's dimensions are its scale [x, y, z], each from 0.0001 to 10000, not {list(scale)}.",
            "Give [1, 1, 1] for a file in metres, and [0.001, 0.001, 0.001] for one in millimetres.",
        )

    def find() -> Path | None:
        return find_mesh(filename, model.mesh_folders)

    if not await asyncio.to_thread(find) and robot.link.connected:
        model = await robot.part(RobotMeshes).complete(model, [filename])
    if not (path := await asyncio.to_thread(find)):
        raise NotFoundError(
            f"The mesh {filename!r:.200} was not found.",
            "Give its full path, or a package:// address whose package is in arm.package_paths.",
        )
    shape: Shape = await robot.worker.run("reins_mcp.kinematics.shapes:read_mesh", path, tuple(scale))
    return replace(shape, pose=origin @ shape.pose)


class ConfiguredObstacles:
    """The obstacles of `arm.obstacles`. Each mesh is read only once while Reins runs."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._meshes: dict[str, Shape] = {}

    async def all(self, model: Model) -> tuple[Obstacle, ...]:
        """The obstacles, in the root link's frame. Raises SettingsError if a mesh cannot be read."""
        obstacles = []
        for name, given in self._robot.settings.arm.obstacles.items():
            pose = Pose.from_origin(Origin(given.position, given.rpy))
            if given.mesh and name not in self._meshes:
                try:
                    self._meshes[name] = await mesh_shape(
                        self._robot, model, given.mesh, given.dimensions, pose
                    )
                except ReinsError as error:
                    raise SettingsError(f"In arm.obstacles.{name}: {error}", error.remediation) from None
            obstacles.append(
                Obstacle(name, (self._meshes.get(name) or Shape(given.type, given.dimensions, pose),))
            )
        return tuple(obstacles)
