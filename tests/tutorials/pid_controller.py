"""A stand-in for ros2_control's `pid_controller` on a wheel's speed, behind the simulator's rosbridge.

Like control_toolbox 4.5, it stores the integral term. Its driver measures only the speed.
"""

import argparse
import math
import sys
from collections import deque

from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts import PARTS
from tests.support.stand_ins import lone_joint, urdf

NAME, JOINT = "wheel_controller", "wheel"
CYCLE_SEC, DELAY_CYCLES = 0.01, 2
SPEED_PER_EFFORT, LAG_SEC, EFFORT_LIMIT = 6, 0.12, 3
GAINS = {"p": 0.1, "i": 0.0, "d": 0.0, "i_clamp_max": math.inf, "i_clamp_min": -math.inf, "antiwindup": False}
TYPES = {
    "control_msgs/msg/SingleDOFState": "string name\nfloat64 reference\nfloat64 feedback\nfloat64 error\n"
    "float64 output",
    "control_msgs/msg/MultiDOFStateStamped": "std_msgs/Header header\nSingleDOFState[] dof_states",
}


class PidController(Part):
    def start(self):
        for name, text in TYPES.items():
            self.sim.graph.definitions.add(name, text)
        self.reference = self.speed = self.integral = self.error = 0.0
        self.efforts = deque([0.0] * DELAY_CYCLES)
        node = self.node = self.sim.node(NAME)
        node.parameter("dof_names", [JOINT])
        node.parameter("command_interface", "effort")
        node.parameter("reference_and_state_interfaces", ["velocity"])
        self.gains = {name: node.parameter(f"gains.{JOINT}.{name}", value) for name, value in GAINS.items()}
        node.subscribe(f"{NAME}/reference", "control_msgs/msg/MultiDOFCommand", self.on_reference)
        self.states = node.publisher(f"{NAME}/controller_state", "control_msgs/msg/MultiDOFStateStamped")
        listed = {"name": NAME, "type": "pid_controller/PidController", "state": "active"}
        manager = self.sim.node("controller_manager")
        manager.service(
            "controller_manager/list_controllers",
            "controller_manager_msgs/srv/ListControllers",
            lambda _: {"controller": [{**listed, "claimed_interfaces": [f"{JOINT}/effort"]}]},
            journaled=False,
        )
        manager.stream("joint_states", "sensor_msgs/msg/JointState", 50, self.joint_states)
        description = manager.publisher("robot_description", "std_msgs/msg/String", latch=1)
        description.publish({"data": urdf(lone_joint(JOINT))})
        self.cycle()

    def on_reference(self, message):
        if message["dof_names"] in ([], [JOINT]):
            (self.reference,) = message["values"]

    def joint_states(self):
        return {"header": self.node.header(), "name": [JOINT], "position": [0.0], "velocity": [self.speed]}

    def cycle(self):
        self.sim.clock.at_next_period(CYCLE_SEC, self.cycle)
        p, i, d = (self.gains[name].value for name in "pid")
        before, self.error = self.error, self.reference - self.speed
        self.integral += i * self.error * CYCLE_SEC
        term = min(max(self.integral, self.gains["i_clamp_min"].value), self.gains["i_clamp_max"].value)
        if self.gains["antiwindup"].value:
            self.integral = term
        output = p * self.error + term + d * (self.error - before) / CYCLE_SEC
        state = {"name": JOINT, "reference": self.reference, "feedback": self.speed}
        state |= {"error": self.error, "output": output}
        self.states.publish({"header": self.node.header(), "dof_states": [state]})
        self.efforts.append(max(-EFFORT_LIMIT, min(EFFORT_LIMIT, output)))
        self.speed += (SPEED_PER_EFFORT * self.efforts.popleft() - self.speed) * CYCLE_SEC / LAG_SEC

    def state(self):
        gains = {name: self.gains[name].value for name in "pid"}
        others = {name: str(each.value) for name, each in self.gains.items() if name not in gains}
        return {"speed": self.speed, "integral": self.integral, "gains": gains, "others": others}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    options = parser.parse_args()
    options.without = [name for name in PARTS if name not in ("rosapi", "rosbridge")]
    sys.exit(main.run(options, [PidController]))
