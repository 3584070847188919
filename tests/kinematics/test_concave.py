"""Hollow meshes: things fit inside them, and no part of their surface is lost."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from reins_mcp.kinematics.concave import convex_pieces
from reins_mcp.kinematics.planner import contacts_at_start
from reins_mcp.kinematics.poses import Pose
from reins_mcp.kinematics.scene import Shape
from tests.kinematics.test_collisions import bar


def boxes(*spans):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=np.reshape(span, (2, 3))) for span in spans])


def revolved(profile, sections):
    return trimesh.creation.revolve(profile, sections=sections)


# Each has room for a ball of 3 cm radius at its origin.
HOLLOW = {
    "fork": boxes(
        (-0.07, -0.05, -0.01, -0.05, 0.05, 0.01),
        (-0.05, -0.05, -0.01, 0.05, -0.04, 0.01),
        (-0.05, 0.04, -0.01, 0.05, 0.05, 0.01),
    ),
    "bin": revolved([(0, -0.05), (0.1, -0.05), (0.1, 0.05), (0.095, 0.05), (0.095, -0.045), (0, -0.045)], 4),
    "cup": revolved(
        [(0, -0.05), (0.044, -0.05), (0.044, 0.05), (0.04, 0.05), (0.04, -0.046), (0, -0.046)], 48
    ),
    "ring": trimesh.creation.torus(0.05, 0.008),
}


@pytest.mark.parametrize("name", HOLLOW)
def test_a_thing_fits_inside_and_a_larger_one_does_not(name, tmp_path):
    HOLLOW[name].export(tmp_path / "hollow.stl")
    touching = [
        bool(contacts_at_start(bar('<mesh filename="hollow.stl"/>', ball, folders=[str(tmp_path)])))
        for ball in (Shape("sphere", (radius,), Pose((0.5, 0.0, 0.0))) for radius in (0.03, 0.047))
    ]
    assert touching == [False, True]


@pytest.mark.parametrize("name", HOLLOW)
@pytest.mark.parametrize("flipped_share", [0, 0.5, 1])
def test_the_pieces_hold_the_whole_surface_however_it_is_wound(name, flipped_share):
    mesh, generator = HOLLOW[name].copy(), np.random.default_rng(0)
    mesh.apply_transform(trimesh.transformations.random_rotation_matrix(generator.random(3)))
    flipped = generator.random(len(mesh.faces)) < flipped_share
    mesh.faces = np.where(flipped[:, None], mesh.faces[:, ::-1], mesh.faces)
    points = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, 2000, seed=0)[0]])
    planes = [ConvexHull(piece, qhull_options="QJ").equations for piece in convex_pieces(mesh)]
    outside = np.min([(points @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)
    assert outside.max() < 1e-8


def test_a_full_mesh_stays_one_piece():
    assert len(convex_pieces(trimesh.creation.capsule(0.3, 0.05))) == 1
