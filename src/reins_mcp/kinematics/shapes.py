"""Collision geometry as points whose convex hull holds the shape."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError
from reins_mcp.kinematics.mesh_files import find_mesh, why_missing
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, Vector
from reins_mcp.kinematics.scene import Mesh, Shape
from reins_mcp.kinematics.urdf import Collision

Array = NDArray[np.float64]
SIZES = {"box": 3, "sphere": 1, "cylinder": 2, "capsule": 2, "mesh": 3}
_SIDES = 24
MAX_MESH_BYTES, MAX_TRIANGLES = 8 * 2**20, 20_000
"""Limits for an obstacle's mesh, because MoveIt sends all meshes with every reading of its scene."""


def outline(kind: str, size: Vector) -> Array:
    """Return points on a primitive for its convex hull. Each circle becomes a polygon that encloses it."""
    if kind in ("box", "mesh"):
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


def link_pieces(model: Model, link: str, shape: Collision) -> list[Array]:
    """The points of each convex piece of one of a link's shapes, in the shape's own frame."""
    if shape.kind != "mesh":
        return [outline(shape.kind, shape.size)]
    path = find_mesh(shape.filename, model.mesh_folders)
    if path is None:
        raise _unusable(link, _not_found(model, shape.filename))
    try:
        return [points * shape.size for points in _pieces(path, path.stat().st_mtime_ns)]
    except Exception as error:  # Each format's reader has errors of its own.
        raise _unusable(link, f"its collision mesh {path} cannot be read ({error})") from None


def solid_pieces(solid: Shape) -> list[Array]:
    """The points of each convex piece of an obstacle's shape, in the shape's own frame."""
    return _mesh_pieces(solid.mesh) if solid.mesh else [outline(solid.kind, solid.dimensions)]


def read_mesh(path: Path, scale: Vector) -> Shape:
    """A mesh file as an obstacle's shape, in the file's own frame."""
    simplify = "Export a simpler STL, OBJ, DAE, PLY or GLB file."
    if path.stat().st_size > MAX_MESH_BYTES:
        raise InvalidArgumentError(f"The mesh {path} is over the limit of {MAX_MESH_BYTES} bytes.", simplify)
    try:
        surface = _load(path)
    except Exception as error:  # Each format's reader has errors of its own.
        raise InvalidArgumentError(f"The mesh {path} cannot be read ({error!s:.200}).", simplify) from None
    if not 0 < len(surface.faces) <= MAX_TRIANGLES or not np.isfinite(surface.vertices).all():
        raise InvalidArgumentError(
            f"The mesh {path} has {len(surface.faces)} triangles. It needs 1 to {MAX_TRIANGLES}, all finite.",
            simplify,
        )
    points = np.asarray(surface.vertices, np.float64) * scale
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    mesh = Mesh((points - centre).tobytes(), np.asarray(surface.faces, np.uint32).tobytes())
    return Shape("mesh", tuple((high - low).tolist()), Pose(tuple(centre.tolist())), mesh)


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
        raise _unusable(link, _not_found(model, filename) + more, links=list(missing))


@functools.lru_cache(maxsize=256)
def _pieces(path: Path, _modified: int) -> list[Array]:
    from reins_mcp.kinematics.concave import convex_pieces

    return convex_pieces(_load(path))


@functools.lru_cache(maxsize=128)
def _mesh_pieces(mesh: Mesh) -> list[Array]:
    import trimesh

    from reins_mcp.kinematics.concave import convex_pieces

    vertices, faces = np.frombuffer(mesh.vertices), np.frombuffer(mesh.triangles, np.uint32)
    return convex_pieces(trimesh.Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3)))


def _load(path: Path) -> Any:
    import trimesh

    scene: Any = trimesh.load_scene(path, skip_materials=True)
    return (scene.convert_units("meters") if scene.units else scene).to_mesh()


def _not_found(model: Model, filename: str) -> str:
    why = why_missing(filename, model.mesh_folders)
    return f"its collision mesh {filename} was not found" + (f" ({why})" if why else "")


def _unusable(link: str, why: str, **data: Any) -> CapabilityUnavailableError:
    return CapabilityUnavailableError(
        f"Link {link} cannot be checked for collisions: {why}.",
        "Put the robot's description package on this machine and list its folder in arm.package_paths.",
        **{"links": [link], **data},
    )
