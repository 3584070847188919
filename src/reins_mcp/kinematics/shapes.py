"""Collision geometry as points whose convex hull holds the shape."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Vector
from reins_mcp.kinematics.urdf import Collision

Array = NDArray[np.float64]
SIZES = {"box": 3, "sphere": 1, "cylinder": 2, "capsule": 2, "mesh": 3}
_SIDES = 24


def outline(kind: str, size: Vector) -> Array:
    """Points on a primitive. A ring's polygon lies outside its circle."""
    if kind == "box":
        return np.array(list(itertools.product(*((-side / 2, side / 2) for side in size))))
    radius, half = size[-1], 0.0 if kind == "sphere" else size[0] / 2
    if kind in ("sphere", "capsule"):
        latitudes = np.linspace(-math.pi / 2, math.pi / 2, 10)
        rings = [(radius * math.cos(a), radius * math.sin(a) + math.copysign(half, a)) for a in latitudes]
    else:
        rings = [(radius, -half), (radius if kind == "cylinder" else 0.0, half)]
    outward, turns = 1 / math.cos(math.pi / _SIDES), np.arange(_SIDES) * math.tau / _SIDES
    return np.array(
        [(r * outward * math.cos(a), r * outward * math.sin(a), z) for r, z in rings for a in turns]
    )


def link_points(model: Model, link: str, shape: Collision) -> Array:
    """The points of one of a link's shapes, in the shape's own frame."""
    if shape.kind != "mesh":
        return outline(shape.kind, shape.size)
    path = find_mesh(shape.filename, model.mesh_folders)
    if path is None:
        raise _unusable(link, f"its collision mesh {shape.filename} was not found")
    try:
        return np.array(_hull(path, path.stat().st_mtime_ns) * shape.size)
    except Exception as error:  # Each format's reader has errors of its own.
        raise _unusable(link, f"its collision mesh {path} cannot be read ({error})") from None


def require_shapes(model: Model) -> None:
    """Refuse a robot with a link that could not be checked for collisions, naming every such link."""
    missing = {}
    for link, shapes in model.urdf.links.items():
        for shape in shapes:
            if len(shape.size) != SIZES.get(shape.kind):
                raise _unusable(link, f"its collision shape ({shape.kind}) is unknown or has no size")
            if shape.kind == "mesh" and not find_mesh(shape.filename, model.mesh_folders):
                missing[link] = shape.filename
    if missing:
        (link, filename), *others = missing.items()
        more = f", nor were those of {', '.join(name for name, _ in others)}" if others else ""
        raise _unusable(link, f"its collision mesh {filename} was not found{more}", links=list(missing))


@functools.lru_cache(maxsize=64)
def _packages(folder: str, package: str) -> list[Path]:
    """Where a package may be: the folder itself, in it, or in the workspace or prefix that it is."""
    root = Path(folder)
    places = [root / package, root / "share" / package, root / "install" / package / "share" / package]
    places += [parent for parent in (root, *root.parents) if parent.name == package]
    return places + [parent / package for parent in root.parents[:3]] + [root / "src" / package]


def find_mesh(filename: str, folders: tuple[str, ...]) -> Path | None:
    scheme, _, rest = filename.rpartition("://")
    if scheme in ("package", "model"):
        package, _, inside = rest.partition("/")
        candidates = [place / inside for folder in folders for place in _packages(folder, package)]
    else:
        path = Path(unquote(rest) if scheme else rest)
        candidates = [path] if path.is_absolute() else [Path(folder) / path for folder in folders]
        # A robot's own description names files by where they are installed on the robot.
        if "/share/" in rest:
            return _first_file(candidates) or find_mesh("package://" + rest.rpartition("/share/")[2], folders)
    return _first_file(candidates)


def _first_file(paths: list[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


@functools.lru_cache(maxsize=256)
def _hull(path: Path, _modified: int) -> Array:
    import trimesh

    scene: Any = trimesh.load_scene(path, skip_materials=True)
    if scene.units:
        scene = scene.convert_units("meters")
    return np.array(scene.to_mesh().convex_hull.vertices, dtype=float)


def _unusable(link: str, why: str, **data: Any) -> CapabilityUnavailableError:
    return CapabilityUnavailableError(
        f"Link {link} cannot be checked for collisions: {why}.",
        "Put the robot's description package on this machine and list its folder in arm.package_paths.",
        **{"links": [link], **data},
    )
