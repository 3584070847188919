"""Motors under ros_control's PID loops, a millisecond at a time. They report every tenth cycle."""

import asyncio
import math
import time
from collections import deque

from reins_mcp.sim.gimbal import axis as sim
from tests.rules.stand_ins.part import Part

STATE = "control_msgs/msg/JointControllerState"
_CYCLES = 10


class Cycling(Part):
    def begin(self):
        self._cycled, self._count = time.monotonic(), 0
        self._wake()

    def _wake(self):
        self.catch_up()
        asyncio.get_running_loop().call_later(_CYCLES * sim.CYCLE_SEC, self._wake)

    def catch_up(self):
        while self._cycled + sim.CYCLE_SEC <= time.monotonic():
            self._cycled, self._count = self._cycled + sim.CYCLE_SEC, self._count + 1
            self.cycle()
            for topic, values in self.states().items() if self._count % _CYCLES == 0 else ():
                self.graph.emit(topic, {"header": {"stamp": self.graph.stamp(self._cycled)}, **values})

    def offer_gains(self, holder, pid):
        """The node's parameters are the loop's own gains."""
        self.graph.parameters[holder] = pid.gains
        self.graph.declare_reconfigurable(holder, **pid.gains)


class JointLoop(Cycling):
    """effort_controllers' JointPositionController or JointVelocityController, around an inertia."""

    kind = "joint_controller"

    def __init__(self, site, quantity, gains, inertia=0.02, friction=0.0, drag=0.01, effort=5.0):
        super().__init__(site, "servo", site.joint_states)
        self.joint = site.joint("shaft", lower=-1e3, upper=1e3, velocity=20.0, effort=effort)
        self.quantity, self._body = quantity, (inertia, friction, drag)
        self.pid = sim.Pid(
            {"i": 0.0, "d": 0.0, "i_clamp_min": 0.0, "i_clamp_max": 0.0, "antiwindup": False, **gains}
        )
        self.setpoint, self._efforts = 0.0, deque([0.0] * 2)
        site.controllers["servo"] = (
            f"effort_controllers/Joint{quantity.title()}Controller",
            ["shaft"],
            "effort",
        )
        self.topic("/robot", "/servo/command", "std_msgs/msg/Float64", f"joint_{quantity}", self._take)
        self.graph.stream("/robot", "/servo/state", STATE)
        self.offer_gains("/servo/pid", self.pid)
        self.begin()

    @property
    def value(self):
        return self.joint.position if self.quantity == "position" else self.joint.speed

    def _take(self, message):
        self.catch_up()
        self.setpoint = message["data"]

    def cycle(self):
        (inertia, friction, drag), joint = self._body, self.joint
        self._measured = self.value
        self._efforts.append(
            min(max(self.pid.update(self.setpoint - self.value), -joint.effort), joint.effort)
        )
        free = joint.speed + (self._efforts.popleft() - drag * joint.speed) * sim.CYCLE_SEC / inertia
        joint.turn(math.copysign(max(abs(free) - friction * sim.CYCLE_SEC / inertia, 0), free), sim.CYCLE_SEC)

    def states(self):
        values = {"set_point": self.setpoint, "process_value": self._measured, "command": self.pid.output}
        return {"/servo/state": values}


class GimbalYaw(Cycling):
    """The yaw axis of the simulator's gimbal, with any motor."""

    kind = "gimbal"
    NODE = "/gimbal_controller"

    def __init__(self, site, motor):
        super().__init__(site, "gimbal")
        self.axis = sim.Axis(motor)
        site.joint(
            "yaw_joint", lower=0, upper=0, velocity=30.0, effort=sim.EFFORT_LIMIT_NM, type="continuous"
        )
        self.topic(self.NODE, f"{self.NODE}/command", "rm_msgs/msg/GimbalCmd", "gimbal", self._take)
        self.graph.stream(self.NODE, f"{self.NODE}/yaw/pos_state", "rm_msgs/msg/GimbalPosState")
        self.graph.stream(self.NODE, f"{self.NODE}/yaw/state", STATE)
        for name, pid in self.axis.loops.items():
            self.offer_gains(f"{self.NODE}/yaw/{name}", pid)
        self.begin()

    def _take(self, message):
        self.catch_up()
        if message.get("mode") == 3:
            self.axis.setpoint = message.get("traj_yaw", 0.0)

    def cycle(self):
        self.axis.cycle()

    def states(self):
        return {
            f"{self.NODE}/yaw/pos_state": self.axis.position_state(),
            f"{self.NODE}/yaw/state": self.axis.velocity_state(),
        }
