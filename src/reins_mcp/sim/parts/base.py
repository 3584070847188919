"""A differential base of a TurtleBot3 Waffle's size. It keeps its last velocity for ever."""

import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.parts.room import Room
from reins_mcp.sim.ros.geometry import Pose

RESPONSE_DELAY_SEC = 0.1
DEADBAND = 0.01
MAX_LINEAR_MPS, MAX_ANGULAR_RPS = 1.0, 2.5
_AT_REST = 1e-5

# Velocity servos in the base's own frame stand in for wheels; the sideways one is their grip. The
# armature keeps what is mounted on the base from changing how it drives.
_BODY = """
<joint name="base_x" type="slide" axis="1 0 0" armature="20"/>
<joint name="base_y" type="slide" axis="0 1 0" armature="20"/>
<joint name="base_yaw" axis="0 0 1" armature="1"/>
<site name="axle"/>
<geom name="chassis" type="box" pos="-0.064 0 0.047" size="0.133 0.133 0.047" mass="1.8"/>
"""
_SERVOS = """
<actuator>
  <velocity name="base_forward" site="axle" gear="1 0 0 0 0 0" kv="2000" forcerange="-70 70"/>
  <velocity name="base_grip" site="axle" gear="0 1 0 0 0 0" kv="15000"/>
  <velocity name="base_turn" site="axle" gear="0 0 0 0 0 1" kv="100" forcerange="-12 12"/>
</actuator>
"""


class Base(Part):
    """The base's physics, with a response delay, a deadband and speed limits. It has no ROS interface."""

    step_sec = 0.01

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist in every simulation."""
        return True

    def mjcf(self) -> Mjcf:
        """Return the chassis, its three planar joints, and the velocity servos that stand in for wheels."""
        return Mjcf(base=_BODY, sections=_SERVOS)

    def start(self) -> None:
        """Look up the base's joints and servos in MuJoCo, and take the start pose from the room."""
        model, data = self.sim.physics.model, self.sim.physics.data
        first = model.joint("base_x")
        self._position = data.qpos[first.qposadr[0] :][:3]
        self._velocity = data.qvel[first.dofadr[0] :][:3]
        self._servos = data.ctrl[model.actuator("base_forward").id :][:3]
        self.start_pose = self.sim.part(Room).start_pose
        self._resets = 0

    def reset(self) -> None:
        """Stop at the start pose, and discard delayed commands, injected faults and recorded contacts."""
        self._resets += 1
        self._wanted = (0.0, 0.0)
        self._stalled = False
        self._slip = 0.0
        self._touching: set[str] = set()
        self._contacts: list[str] = []
        self._teleport(*self.start_pose)

    @property
    def pose(self) -> Pose:
        """Where the base is in the room. The yaw is not wrapped."""
        return Pose(*self._position.tolist())

    @property
    def odometry(self) -> Pose:
        """The base's pose by odometry, relative to its start. It includes any injected error."""
        x, y, yaw = self.start_pose.inverse().then(self.pose)
        return Pose(x + self._slip, y, yaw)

    @property
    def velocity(self) -> tuple[float, float]:
        """The forward speed (m/s) and the yaw rate (rad/s)."""
        (vx, vy, wz), yaw = self._velocity.tolist(), self.pose.yaw
        return vx * math.cos(yaw) + vy * math.sin(yaw), wz

    def drive(self, linear: float, angular: float) -> None:
        """Command a forward speed (m/s) and a yaw rate (rad/s), which apply after the response delay."""
        resets = self._resets

        def respond() -> None:
            if resets == self._resets:
                self._wanted = _usable(linear, MAX_LINEAR_MPS), _usable(angular, MAX_ANGULAR_RPS)
                self._actuate()

        self.sim.clock.after(RESPONSE_DELAY_SEC, respond)

    def _actuate(self) -> None:
        self._servos[::2] = (0.0, 0.0) if self._stalled else self._wanted
        self.awake = self.awake or bool(self._servos.any())

    def step(self) -> None:
        """Record new contacts with the room, and clear `awake` once the base is at rest."""
        physics = self.sim.physics
        if physics.data.ncon or self._touching:
            pairs = physics.data.contact.geom
            pairs = pairs[physics.model.geom_group[pairs].any(axis=1)]  # Those with a part of the robot.
            room = (physics.model.geom(geom) for geom in pairs.ravel())
            touching = {geom.name.partition("#")[0] for geom in room if geom.bodyid[0] == 0}
            self._contacts += sorted(touching - self._touching)
            self._touching = touching
        if self.awake and not self._servos.any() and abs(self._velocity).max() < _AT_REST:
            self._velocity[:] = 0
            self.awake = False

    def state(self) -> dict[str, Any]:
        """Return the true `x`, `y` and `yaw` in the room, and the speeds `vx` and `wz`."""
        return {**self.pose._asdict(), **dict(zip(("vx", "wz"), self.velocity, strict=True))}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `teleport`, `jump` (shift the odometry), `stall` (block the wheels) and `contacts`."""
        return {
            "teleport": self._teleport,
            "jump": self._jump,
            "stall": self._stall,
            "contacts": lambda: {"contacts": len(self._contacts), "with": self._contacts},
        }

    def _teleport(self, x: float = 0.0, y: float = 0.0, yaw: float = 0.0) -> None:
        self._position[:] = x, y, yaw
        self._velocity[:] = 0
        self.sim.physics.refresh()

    def _jump(self, x: float) -> None:
        self._slip += x

    def _stall(self, on: bool) -> None:
        self._stalled = on
        self._actuate()


def _usable(speed: float, limit: float) -> float:
    return max(-limit, min(limit, speed)) if abs(speed) >= DEADBAND else 0.0
