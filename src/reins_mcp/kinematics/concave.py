"""Cutting a hollow mesh into convex pieces.

Every triangle ends up within the hull of some piece, so the pieces never hold less than the surface. The
approximate decompositions of libraries do not promise that, and take tens of seconds a mesh.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull
from trimesh.intersections import slice_faces_plane

_HOLLOW_SHARE = 0.4
"""A mesh whose hull is emptier than this is cut. Most links are not, and each piece slows the planner."""
_LEFT_SHARE = 0.005
"""A piece is cut no further once it encloses less empty space than this share of the whole hull."""
_MOST_CUTS, _MOST_PARTS, _MOST_RAYS = 24, 3, 500
_SKIN = 1e-5
"""A share of the mesh's size. It gives a flat piece volume, and keeps a face on one side of a cut."""
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class _Piece:
    surface: Any
    points: NDArray[np.float64]
    volume: float
    empty: float
    """Roughly how much of its hull's volume is outside its surface."""
    worst_face: int
    """The one with the most empty space before it."""


def convex_pieces(mesh: Any) -> list[NDArray[np.float64]]:
    """Split a trimesh mesh into convex pieces, and return the hull vertices of each."""
    skin = _SKIN * float(mesh.extents.max())
    whole = _measure(mesh, skin)
    empty = max(whole.empty, whole.volume - mesh.volume) if mesh.is_volume else whole.empty
    pieces = [whole]
    for _ in range(_MOST_CUTS if empty > _HOLLOW_SHARE * whole.volume else 0):
        worst, *others = sorted(pieces, key=lambda piece: -piece.empty)
        if worst.empty < _LEFT_SHARE * whole.volume:
            break
        cuts = (
            [_measure(part, skin) for part in _cut(worst.surface, *plane)] for plane in _planes(worst, skin)
        )
        pieces = others + min(cuts, key=lambda parts: sum(part.empty for part in parts))
    return [piece.points for piece in pieces]


def _measure(surface: Any, skin: float) -> _Piece:
    corners = surface.vertices
    if len(corners) > len(_CORNERS):
        corners = corners[ConvexHull(corners, qhull_options="QJ").vertices]
    hull = ConvexHull((corners[:, None] + skin * _CORNERS).reshape(-1, 3), qhull_options="QJ")
    faces = np.random.default_rng(0).permutation(len(surface.faces))[:_MOST_RAYS]
    # From each face along its normal, the distance to where it leaves the hull.
    nearing = surface.face_normals[faces] @ hull.equations[:, :3].T
    gaps = -(surface.triangles_center[faces] @ hull.equations[:, :3].T + hull.equations[:, 3])
    reach = np.where(nearing > 1e-9, gaps / np.maximum(nearing, 1e-9), np.inf).min(axis=1)
    swept = surface.area_faces[faces] * np.where(np.isfinite(reach), reach, 0)
    # A hollow is swept from about three sides.
    empty = float(swept.mean()) * len(surface.faces) / 3
    return _Piece(surface, hull.points[hull.vertices], hull.volume, empty, int(faces[swept.argmax()]))


def _planes(piece: _Piece, skin: float) -> Iterator[tuple[Any, Any]]:
    """Each as a normal and a point: that of the worst face, and three through the middle."""
    normal = piece.surface.face_normals[piece.worst_face]
    yield normal, piece.surface.triangles_center[piece.worst_face] + skin * normal
    for axis in np.linalg.eigh(np.cov(piece.points.T)).eigenvectors.T:
        along = piece.points @ axis
        yield axis, axis * (along.min() + along.max()) / 2


def _cut(surface: Any, normal: Any, origin: Any) -> list[Any]:
    vertices, faces, parts = surface.vertices, surface.faces, []
    for side in (normal, -normal):
        half = slice_faces_plane(vertices, faces, side, origin)  # type: ignore[no-untyped-call]
        parts += _connected(trimesh.Trimesh(half[0], half[1])) if len(half[1]) else []
    return parts


def _connected(surface: Any) -> list[Any]:
    """Its separate parts, unless they are many."""
    count, labels = connected_components(surface.edges_sparse, directed=False)
    if not 1 < count <= _MOST_PARTS:
        return [surface]
    of_faces = labels[surface.faces[:, 0]]
    return [surface.submesh([np.flatnonzero(of_faces == each)], append=True) for each in np.unique(of_faces)]
