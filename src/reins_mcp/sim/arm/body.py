"""The arm in MuJoCo: position servos, joint states and transforms."""

from collections.abc import Callable
from typing import Any

from reins_mcp.kinematics.poses import Pose, driver, joint_transform
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.kinematics.urdf import Joint
from reins_mcp.sim.arm import LINKS, MODEL, SRDF
from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.ros.payloads import Message

_JOINTS = [joint for joint in MODEL.urdf.joints.values() if joint.moves]
_HOME = {**MODEL.rest(), **MODEL.groups["arm"].named_states["home"]}
_STIFFNESS = {"rad": 120.0, "m": 3000.0}
_LAG_SEC = 0.02
"""A servo's lag, which is its damping over its stiffness. Targets are sent that much early."""
_AT_REST = 1e-4
_RATE_HZ = 50
# A box for the arm to touch or avoid. It is under the floor until the `box` order places it.
_BOX = '<body name="box" mocap="true" pos="0 0 -5"><geom name="box" type="box" size=".04 .04 .1"/></body>'
# One motor drives both fingers. Without this, they would slide sideways together with what they press on.
_GEARS = '<equality><joint joint1="gripper_right_joint" joint2="gripper_left_joint"/></equality>'


def _words(values: Any) -> str:
    return " ".join(map(str, values))


def _body(joint: Joint) -> str:
    """Return the MJCF of a joint's child link and all below it. The arm's shapes are all upright boxes."""
    inside = [
        f'<geom type="box" pos="{_words(shape.origin.xyz)}" size="{_words(x / 2 for x in shape.size)}"/>'
        for shape in MODEL.urdf.links[joint.child]
    ]
    if joint.moves:
        kind = 'type="slide" armature="0.2"' if joint.unit == "m" else 'armature="0.01"'
        inside.append(
            f'<joint name="{joint.name}" {kind} axis="{_words(joint.axis)}" range="{_words(joint.bounds)}"/>'
        )
    inside += [_body(below) for below in MODEL.urdf.joints.values() if below.parent == joint.child]
    return (
        f'<body name="{joint.child}" pos="{_words(joint.origin.xyz)}" gravcomp="1">{"".join(inside)}</body>'
    )


class Arm(Part):
    """The arm and its gripper: one position servo for each joint, which follows trajectories."""

    step_sec = 0.005
    _still_steps = 0

    def mjcf(self) -> Mjcf:
        """Return the arm's bodies and servos, and a box that the `box` order places as an obstacle."""
        servos = "".join(
            f'<position name="{j.name}" joint="{j.name}" kp="{_STIFFNESS[j.unit]}" '
            f'kv="{_STIFFNESS[j.unit] * _LAG_SEC}" forcerange="-{j.effort} {j.effort}"/>'
            for j in _JOINTS
        )
        return Mjcf(_BOX, _body(MODEL.urdf.joints["arm_mount"]), f"<actuator>{servos}</actuator>{_GEARS}")

    def urdf(self) -> str:
        """Return the links and joints of the arm and the gripper."""
        return LINKS

    def srdf(self) -> str:
        """Return the SRDF with the planning groups `arm` and `gripper`."""
        return SRDF

    def start(self) -> None:
        """Publish `joint_states` and the transforms of the arm's links."""
        model, data = self.sim.physics.model, self.sim.physics.data
        first, count = model.joint(_JOINTS[0].name), len(_JOINTS)
        self._position = data.qpos[first.qposadr[0] :][:count]
        self._velocity = data.qvel[first.dofadr[0] :][:count]
        self._servos = data.ctrl[model.actuator(_JOINTS[0].name).id :][:count]
        self._bodies = {model.body(link).id for link in MODEL.urdf.links if link != "base_link"}
        self._node = self.sim.node("joint_state_broadcaster")
        self._node.stream("joint_states", "sensor_msgs/msg/JointState", _RATE_HZ, self._joint_states)
        publisher = self.sim.node("robot_state_publisher")
        publisher.stream("/tf", "tf2_msgs/msg/TFMessage", 10, self._transforms)
        publisher.static_transforms(*(self._transform(j) for j in MODEL.urdf.joints.values() if not j.moves))

    def reset(self) -> None:
        """Put the arm in its `home` state, and clear its trajectories, contacts and peak speed."""
        self._following: dict[tuple[str, ...], tuple[Trajectory, float]] = {}
        self._contacts: set[str] = set()
        self._peak_speed = 0.0
        self._put(_HOME)

    @property
    def positions(self) -> dict[str, float]:
        """The position of each movable joint (rad or m), by name."""
        return dict(zip((joint.name for joint in _JOINTS), self._position.tolist(), strict=True))

    def follow(self, trajectory: Trajectory) -> None:
        """Start a trajectory now, without waiting. It replaces one for the same tuple of joints."""
        self._following[trajectory.joints] = trajectory, self.sim.clock.elapsed()
        self.awake = True

    def hold(self, joints: tuple[str, ...]) -> None:
        """Drop the trajectory of these joints, if there is one, and keep them where they are."""
        if self._following.pop(joints, None):
            self._aim({name: self.positions[name] for name in joints})

    def step(self) -> None:
        """Update the servo targets, record contacts and peak speed, and clear `awake` once at rest."""
        if not self.awake:
            return
        for joints, (trajectory, began) in list(self._following.items()):
            elapsed = self.sim.clock.elapsed() - began + _LAG_SEC
            self._aim(dict(zip(joints, trajectory.at(elapsed), strict=True)))
            if elapsed > trajectory.duration:
                del self._following[joints]
        physics, speed = self.sim.physics, float(abs(self._velocity).max())
        self._peak_speed = max(self._peak_speed, speed)
        for pair in physics.data.contact.geom if physics.data.ncon else ():
            if self._bodies & set(physics.model.geom_bodyid[pair]):
                self._contacts.update(filter(None, (physics.model.geom(geom).name for geom in pair)))
        self._still_steps = self._still_steps + 1 if speed < _AT_REST else 0
        if not self._following and self._still_steps > 10:
            self._velocity[:] = 0
            self.awake = False

    def state(self) -> dict[str, Any]:
        """Return the joint positions, whether the arm moves, and its peak speed and contacts since
        the reset.
        """
        arm = {"moving": self.awake, "peak_speed": self._peak_speed, "contacts": sorted(self._contacts)}
        return {"arm": {"positions": self.positions, **arm}}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `arm`, which sets joint positions at once, and `box`, which places the obstacle."""
        return {"arm": self._put, "box": self._put_box}

    def _aim(self, positions: dict[str, float]) -> None:
        self._still_steps = 0
        for index, joint in enumerate(_JOINTS):
            if (name := driver(MODEL.urdf, joint)[0]) in positions:
                self._servos[index] = positions[name]

    def _put(self, positions: dict[str, float]) -> None:
        """Set joint positions at once, without simulating the motion."""
        self._aim(positions)
        self._position[:], self._velocity[:] = self._servos, 0
        self.sim.physics.refresh()

    def _put_box(self, x: float, y: float, z: float, width: float = 0.08) -> None:
        """Place the box. Its collision bounds are those of the full width, so it can only be narrower."""
        self.sim.physics.model.geom("box").size[1] = min(width, 0.08) / 2
        self.sim.physics.data.mocap_pos[self.sim.physics.model.body("box").mocapid[0]] = x, y, z
        self.sim.physics.refresh()

    def _joint_states(self) -> Message:
        # Out of the description's order, as joint_state_broadcaster often is.
        return {
            "header": self._node.header(),
            "name": [joint.name for joint in _JOINTS][::-1],
            "position": self._position[::-1].tolist(),
            "velocity": self._velocity[::-1].tolist(),
        }

    def _transforms(self) -> Message:
        positions = self.positions
        return {"transforms": [self._transform(joint, positions) for joint in _JOINTS]}

    def _transform(self, joint: Joint, positions: dict[str, float] | None = None) -> Message:
        pose: Pose = joint_transform(MODEL.urdf, joint, positions or {})
        translation, rotation = pose.message().values()
        return {
            "header": self._node.header(joint.parent),
            "child_frame_id": joint.child,
            "transform": {"translation": translation, "rotation": rotation},
        }
