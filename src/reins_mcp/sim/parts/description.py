"""The robot's URDF, made of what each part adds to the base, and its SRDF."""

from reins_mcp.sim.part import Part
from reins_mcp.sim.physics import BASE_LINK_HEIGHT_M

_URDF = """<?xml version="1.0"?>
<robot name="reins">
<link name="base_footprint"/>
<joint name="base_joint" type="fixed">
  <parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 {height}"/>
</joint>
<link name="base_link">
  <collision><origin xyz="-0.064 0 0.047"/><geometry><box size="0.266 0.266 0.094"/></geometry></collision>
</link>
{parts}</robot>
"""


class Description(Part):
    """Publishes the robot's description as robot_state_publisher does. `text` is the URDF."""

    def start(self) -> None:
        """Assemble the URDF, and offer it and the SRDF as parameters (ROS 1) or latched topics (ROS 2)."""
        parts = "".join(part.urdf() for part in self.sim.parts)
        self.text = _URDF.format(height=BASE_LINK_HEIGHT_M, parts=parts)
        texts = {"robot_description": self.text}
        if srdf := next(filter(None, (part.srdf() for part in self.sim.parts)), ""):
            texts["robot_description_semantic"] = srdf
        node, graph = self.sim.node("robot_state_publisher"), self.sim.graph
        for name, text in texts.items():
            if self.sim.ros_version == 1:
                graph.parameter_server.declare(graph.resolve(name), text)
            elif name == "robot_description" or not self.sim.options.moveit:
                # By default move_group keeps the SRDF in a parameter and does not publish it.
                node.publisher(name, "std_msgs/msg/String", latch=1).publish({"data": text})
        if self.sim.ros_version == 2:
            node.parameter("robot_description", self.text, read_only=True)
