"""A judge of trajectories for a robot made of spheres. It shares no code with Reins, MuJoCo or OMPL."""

import itertools
from xml.etree import ElementTree

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

STEP_RAD = 0.001


def _vector(element, key):
    return np.zeros(3) if element is None else np.array(element.get(key, "0 0 0").split(), dtype=float)


class SphereRobot:
    def __init__(self, urdf, srdf):
        robot = ElementTree.fromstring(urdf)
        self.joints = robot.findall("joint")
        self.ranges, self.speeds = {}, {}
        for joint in robot.findall("joint[@type='revolute']"):
            soft, hard, name = joint.find("safety_controller"), joint.find("limit"), joint.get("name")
            self.ranges[name] = [
                float(hard.get(side) if soft is None else soft.get(f"soft_{side}_limit"))
                for side in ("lower", "upper")
            ]
            self.speeds[name] = float(hard.get("velocity"))
        self.spheres = [
            (
                link.get("name"),
                _vector(c.find("origin"), "xyz"),
                float(c.find("geometry/sphere").get("radius")),
            )
            for link in robot.findall("link")
            for c in link.findall("collision")
        ]
        self.radii = np.array([radius for _, _, radius in self.spheres])
        disabled = ElementTree.fromstring(srdf).findall("disable_collisions")
        allowed = [{pair.get("link1"), pair.get("link2")} for pair in disabled]
        self.pairs = np.array(
            [
                (i, j)
                for (i, a), (j, b) in itertools.combinations(enumerate(self.spheres), 2)
                if a[0] != b[0] and {a[0], b[0]} not in allowed
            ]
        ).T

    def frames(self, names, states):
        """Each link's 4x4 matrix for each state. The URDF must list parents first."""
        frames = {self.joints[0].find("parent").get("link"): np.tile(np.eye(4), (len(states), 1, 1))}
        for joint in self.joints:
            fixed, turn = np.eye(4), np.tile(np.eye(4), (len(states), 1, 1))
            fixed[:3, :3] = Rotation.from_euler("xyz", _vector(joint.find("origin"), "rpy")).as_matrix()
            fixed[:3, 3] = _vector(joint.find("origin"), "xyz")
            if joint.get("name") in names:
                angles = states[:, names.index(joint.get("name"))]
                axis = _vector(joint.find("axis"), "xyz")
                turn[:, :3, :3] = Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()
            frames[joint.find("child").get("link")] = frames[joint.find("parent").get("link")] @ fixed @ turn
        return frames

    def gaps(self, names, states, obstacles):
        """The least distance, over all the states, to each obstacle and between links."""
        frames = self.frames(names, states)
        centres = np.stack([(frames[link] @ [*at, 1])[:, :3] for link, at, _ in self.spheres], axis=1)
        i, j = self.pairs
        gaps = {
            "itself": (
                np.linalg.norm(centres[:, i] - centres[:, j], axis=2) - self.radii[i] - self.radii[j]
            ).min()
        }
        for obstacle in obstacles:
            local = (centres - obstacle["position"]) @ Rotation.from_quat(obstacle["quat_xyzw"]).as_matrix()
            size = np.array(obstacle["dimensions"])
            if obstacle["type"] == "box":
                outside = np.abs(local) - size / 2
            elif obstacle["type"] == "cylinder":
                radial = np.hypot(local[..., 0], local[..., 1]) - size[1]
                outside = np.stack([radial, np.abs(local[..., 2]) - size[0] / 2], axis=-1)
            else:
                outside = np.linalg.norm(local, axis=-1, keepdims=True) - size
            gaps[obstacle["id"]] = (np.linalg.norm(outside.clip(0), axis=-1) - self.radii).min()
        return gaps

    def is_valid(self, state, obstacles):
        return min(self.gaps(tuple(state), np.array([list(state.values())]), obstacles).values()) > 0

    def faults(self, trajectory, obstacles, accelerations, start, goal):
        """What is wrong with the cubic through the points, looked at every milliradian or closer."""
        names, knots = trajectory.joints, np.array(trajectory.times)
        curve = CubicHermiteSpline(knots, trajectory.positions, trajectory.velocities)
        counts = 2 + np.ceil(np.abs(np.diff(trajectory.positions, axis=0)).max(axis=1) / STEP_RAD).astype(int)
        times = np.concatenate(
            [np.linspace(a, b, n) for a, b, n in zip(knots, knots[1:], counts, strict=False)]
        )
        states, (lower, upper) = curve(times), np.array([self.ranges[name] for name in names]).T
        ends = [[state[name] for name in names] for state in (start, goal)]
        checks = {
            "a position limit": (states >= lower - 1e-9).all() and (states <= upper + 1e-9).all(),
            "a speed limit": (
                np.abs(curve(times, 1)) <= np.array([self.speeds[n] for n in names]) + 1e-6
            ).all(),
            "an acceleration limit": (np.abs(curve(times, 2)) <= np.array(accelerations) + 1e-6).all(),
            "its ends": np.allclose(states[[0, -1]], ends, rtol=0, atol=1e-9),
            "rest at its ends": np.allclose(curve(knots[[0, -1]], 1), 0),
        }
        touched = [
            f"hits {name} by {-gap:.5f} m"
            for name, gap in self.gaps(names, states, obstacles).items()
            if gap <= 0
        ]
        return touched + [f"breaks {name}" for name, kept in checks.items() if not kept]
