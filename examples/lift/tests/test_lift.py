from typing import ClassVar

from reins_mcp.plugin.testing import SevenRules, StandIn


class LiftStandIn(StandIn):
    commands: ClassVar = {"/lift/velocity": "std_msgs/Float64"}
    sensors: ClassVar = {"/lift/state": "sensor_msgs/JointState"}
    height, speed = 0.2, 0.0

    def receive(self, name, message):
        self.speed = message["data"]

    def advance(self, seconds):
        self.height += self.speed * seconds

    def read(self, topic):
        return {"name": ["lift"], "position": [self.height], "velocity": [self.speed]}

    def is_moving(self):
        return self.speed != 0


class TestLift(SevenRules):
    kind, stand_in = "lift", LiftStandIn
    motion = ("move_lift", {"speed_mps": 0.02, "duration_sec": 10})
    other_motion = ("move_lift", {"speed_mps": -0.02, "duration_sec": 10})
    too_much = ("publish_message", {"topic": "/lift/velocity", "message": {"data": 0.5}})
