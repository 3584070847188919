"""The base's ROS driver: velocity commands in, odometry and transforms out."""

from collections.abc import Callable
from typing import Any

from reins_mcp.sim.part import Context, Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.physics import BASE_LINK_HEIGHT_M
from reins_mcp.sim.ros.geometry import transform
from reins_mcp.sim.ros.graph import Publisher
from reins_mcp.sim.ros.payloads import Message

NODE = "turtlebot3_node"
_RATE_HZ = 50


def twist_type(sim: Context) -> str:
    """Return the type of `cmd_vel`: TwistStamped on ROS 2 without `--unstamped`, otherwise Twist."""
    stamped = sim.ros_version == 2 and not sim.options.unstamped
    return "geometry_msgs/msg/Twist" + "Stamped" * stamped


def send_twist(sim: Context, publisher: Publisher, linear: float, angular: float) -> None:
    """Publish a forward speed (m/s) and a yaw rate (rad/s), stamped if the topic's type is."""
    twist: Message = {"linear": {"x": linear}, "angular": {"z": angular}}
    stamped = publisher.topic.type.endswith("Stamped")
    publisher.publish({"header": {"stamp": sim.clock.now()}, "twist": twist} if stamped else twist)


class Driver(Part):
    """The `turtlebot3_node`, which connects `Base` to ROS. It has no command timeout."""

    def start(self) -> None:
        """Subscribe to `cmd_vel`, and publish `odom` and its transform at 50 Hz."""
        self._base = self.sim.part(Base)
        self._node = node = self.sim.node(NODE)
        node.subscribe("cmd_vel", twist_type(self.sim), self._on_twist)
        node.stream("odom", "nav_msgs/msg/Odometry", _RATE_HZ, self._odometry)
        node.stream("/tf", "tf2_msgs/msg/TFMessage", _RATE_HZ, self._transforms)
        node.parameter(
            "wheels.separation", 0.287, description="Between the wheels, in metres", read_only=True
        )
        node.parameter("wheels.radius", 0.033, description="In metres", read_only=True)
        node.log("info", "The base is ready. It has no command timeout.")
        self.sim.node("robot_state_publisher").static_transforms(
            transform("base_footprint", "base_link", (0, 0, BASE_LINK_HEIGHT_M)),
            transform("base_link", "imu_link", (0, 0, 0.068)),
        )
        self._other_publisher: Publisher | None = None
        self.sim.clock.every(0.1, self._publish_from_other_node)

    def reset(self) -> None:
        """Stop the commands of the competing publisher."""
        self._other_speed: float | None = None

    def _on_twist(self, message: Message) -> None:
        twist = message.get("twist", message)
        self._base.drive(twist["linear"]["x"], twist["angular"]["z"])

    def _odometry(self) -> Message:
        linear, angular = self._base.velocity
        return {
            "header": self._node.header("odom"),
            "child_frame_id": "base_footprint",
            "pose": {"pose": self._base.odometry.message()},
            "twist": {"twist": {"linear": {"x": linear}, "angular": {"z": angular}}},
        }

    def _transforms(self) -> Message:
        x, y, yaw = self._base.odometry
        return {
            "transforms": [transform("odom", "base_footprint", (x, y, 0), (0, 0, yaw), self.sim.clock.now())]
        }

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `rival`, which makes another node publish a forward speed on `cmd_vel` at 10 Hz."""
        return {"rival": self._set_other_speed}

    def _set_other_speed(self, vx: float | None) -> None:
        self._other_speed = None if vx is None else float(vx)
        if vx is not None:
            self._other_publisher = self.sim.node("rival").publisher("cmd_vel", twist_type(self.sim))

    def _publish_from_other_node(self) -> None:
        if self._other_publisher and self._other_speed is not None:
            send_twist(self.sim, self._other_publisher, self._other_speed, 0.0)
