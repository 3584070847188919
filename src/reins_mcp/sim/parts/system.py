"""What a ROS system has whatever the robot: its clock, ROS 1's core, and a slow service to test with."""

import asyncio
from argparse import Namespace

from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.graph import Subscription
from reins_mcp.sim.ros.payloads import Message

_SLOW_SEC = 3.0


class System(Part):
    """The nodes, topics and parameters that do not belong to the robot."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist on ROS 1 and ROS 2, also with `--turtlesim`."""
        return options.dialect in cls.dialects

    def start(self) -> None:
        """Offer `/clock` and `/slow` if the options ask for them and, on ROS 1, what roscore provides."""
        clock = self.sim.clock
        if clock.simulated:
            node = self.sim.node("/simulator")
            node.stream("/clock", "rosgraph_msgs/msg/Clock", 100, lambda: {"clock": clock.now()})
        if self.sim.options.slow_service:
            self.sim.node("/simulator").service("/slow", "std_srvs/srv/Trigger", _slow)
        if self.sim.ros_version == 1:
            self._start_core()

    def _start_core(self) -> None:
        graph, node = self.sim.graph, self.sim.node("/rosout")
        aggregate = node.publisher("/rosout_agg", "rosgraph_msgs/msg/Log")
        graph.topics["/rosout"].subscribe(Subscription(node.name, aggregate.publish, journaled=False))
        graph.parameter_server.declare("/rosdistro", "noetic\n")
        graph.parameter_server.declare("/rosversion", "1.16.0\n")
        if self.sim.clock.simulated:
            graph.parameter_server.declare("/use_sim_time", True)


async def _slow(_: Message) -> Message:
    await asyncio.sleep(_SLOW_SEC)
    return {"success": True, "message": "slow"}
