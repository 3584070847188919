"""Copies of the collision meshes that are only on the robot. They last until Reins ends."""

import asyncio
import dataclasses
import tempfile
from pathlib import Path

from reins_mcp.kinematics.mesh_files import copy_name, find_mesh
from reins_mcp.kinematics.model import Model
from reins_mcp.robot.robot import Robot


class RobotMeshes:
    """A temporary folder of the mesh files that have been fetched from the robot."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._copied: set[str] = set()
        self._folder = tempfile.TemporaryDirectory(prefix="reins-meshes-")

    async def complete(self, model: Model, lacking: list[str]) -> Model:
        """Fetch the `lacking` meshes, and return the model with this folder among its mesh folders.

        A mesh that the robot does not give stays missing. Planning is then refused with the name of its link.
        """
        reader = await self._robot.link.reader()
        for filename in lacking:
            if filename not in self._copied and (data := await reader.mesh(filename)):
                await asyncio.to_thread(Path(self._folder.name, copy_name(filename)).write_bytes, data)
                self._copied.add(filename)
        return dataclasses.replace(model, mesh_folders=(*model.mesh_folders, self._folder.name))

    async def close(self) -> None:
        """Delete the folder and the copies in it."""
        self._folder.cleanup()


def lacking_meshes(model: Model) -> list[str]:
    """The file names of the URDF's collision meshes that are in none of the model's mesh folders."""
    shapes = (shape for shapes in model.urdf.links.values() for shape in shapes if shape.kind == "mesh")
    return sorted(
        name for name in {shape.filename for shape in shapes} if not find_mesh(name, model.mesh_folders)
    )
