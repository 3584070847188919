"""The models of nodes/models.py behind the simulator's rosbridge, in place of its own robot."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts import PARTS
from reins_mcp.sim.ros.graph import Subscription
from tests.support.nodes.models import World
from tests.support.sim_faults import Outages

RATE_HZ = 40
ACKERMANN = Path(__file__).parents[2] / ".ci/install/interfaces/ackermann_msgs/msg"
# Types that the simulator may lack. Those of vendors have only the fields that the tests use.
TYPES = {
    **{f"ackermann_msgs/msg/{file.stem}": file.read_text() for file in sorted(ACKERMANN.iterdir())},
    "control_msgs/msg/JointJog": "std_msgs/Header header\nstring[] joint_names\nfloat64[] displacements\n"
    "float64[] velocities\nfloat64 duration",
    "control_msgs/msg/MultiDOFCommand": "string[] dof_names\nfloat64[] values\nfloat64[] values_dot",
    "go2_interfaces/msg/WebRtcReq": "int64 api_id\nstring parameter",
    "kortex_driver/msg/Twist": "float32 linear_x\nfloat32 linear_y\nfloat32 linear_z",
    "kortex_driver/msg/TwistCommand": "uint32 reference_frame\nTwist twist\nuint32 duration",
    "mavros_msgs/msg/State": "std_msgs/Header header\nbool armed",
    "mavros_msgs/srv/CommandBool": "bool value\n---\nbool success\nuint8 result",
    "px4_msgs/msg/TrajectorySetpoint": "uint64 timestamp\nfloat32[3] position\nfloat32[3] velocity",
    "px4_msgs/msg/VehicleCommand": "uint64 timestamp\nfloat32 param1\nuint32 command",
}


class Host(Part):
    def start(self):
        self.version, self.topics = self.sim.ros_version, []
        for name, text in TYPES.items():
            self.sim.graph.definitions.add(name, text)
        self.world = World(self, json.loads(self.sim.options.parts))

    def present(self, function):
        def call(*arguments):
            self.world.catch_up()
            return function(*arguments)

        return call

    def subscribe(self, node, topic, kind, callback, logged=True):
        self.topics.append(topic)
        subscription = Subscription(self.sim.node(node).name, self.present(callback), journaled=logged)
        self.sim.graph.topic(topic, kind.replace("/", "/msg/")).subscribe(subscription)

    def stream(self, node, topic, kind, read):
        def stamped():
            message = self.present(read)()
            return message | {"header": self.sim.node(node).header(message["header"].get("frame_id", ""))}

        self.topics.append(topic)
        self.sim.node(node).stream(topic, kind.replace("/", "/msg/"), RATE_HZ, stamped)

    def service(self, node, name, kind, handle):
        logged = not name.endswith("/list_controllers")
        self.sim.node(node).service(name, kind.replace("/", "/srv/"), self.present(handle), logged)

    def parameters(self, node, values):
        for name, value in values.items():
            self.sim.node(node).parameter(name, value)

    def describe(self, space, urdf):
        if self.version == 1:
            self.sim.graph.parameter_server.declare(f"{space}/robot_description", urdf)
        else:
            node = self.sim.node(f"{space}/robot_state_publisher")
            node.publisher(f"{space}/robot_description", "std_msgs/msg/String", latch=1).publish(
                {"data": urdf}
            )

    def follow(self, node, action, begin):
        async def execute(goal):
            motion = self.present(begin)(goal.request)
            try:
                while not motion.is_over:
                    await asyncio.sleep(1 / RATE_HZ)
                    self.world.catch_up()
            finally:
                self.present(motion.halt)()

        self.sim.node(node).action(action, "control_msgs/action/FollowJointTrajectory", execute)

    def submit(self, action, positions, seconds):
        """Another node sends a trajectory controller a goal."""
        point = {"positions": list(positions.values()), "time_from_start": seconds}
        self.sim.graph.actions[action].submit(
            {"trajectory": {"joint_names": list(positions), "points": [point]}}
        )

    def control_commands(self):
        return {
            "goal": self.submit,
            "model": self.world.order,
            "graph": lambda: {"nodes": [], "topics": self.topics},
            "clear": self.sim.journal.clear,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    parser.add_argument("--parts")
    options = parser.parse_args()
    options.without = [name for name in PARTS if name not in ("rosapi", "rosbridge")]
    sys.exit(main.run(options, [Host, Outages]))
