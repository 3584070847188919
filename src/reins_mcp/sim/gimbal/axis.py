"""One axis of the gimbal: a position loop around a velocity loop around a motor, a millisecond at a time.

It needs only the standard library, so that a node on a real ROS can run it too. It is integrated here and
not by MuJoCo, whose friction creeps where a motor's sticks.
"""

import math
import random
from collections import deque
from dataclasses import dataclass

CYCLE_SEC = 0.001
EFFORT_LIMIT_NM = 1.2
ENCODER_STEP_RAD = math.tau / 2**13
_VELOCITY_FILTER_SEC = 0.004
_VISCOUS_NM_SEC = 0.002
# A cable on the yaw axis, and on the pitch axis what the feed-forward leaves of gravity.
_LOAD_NM = 0.05
SOFT_MARGIN_RAD, K_POSITION, K_VELOCITY = 0.05, 20.0, 0.3

# Badly tuned on purpose: the position loop outruns the velocity loop, and the clamps cancel the integral.
_UNCLAMPED = {"d": 0.0, "i_clamp_min": 0.0, "i_clamp_max": 0.0, "antiwindup": False}
SHIPPED_GAINS = {"pid_pos": {"p": 45.0, "i": 0.0, **_UNCLAMPED}, "pid": {"p": 0.08, "i": 0.2, **_UNCLAMPED}}


@dataclass(frozen=True)
class Motor:
    """A motor with its load: inertia (kg m²), Coulomb friction (N m) and the effort's delay in 1 ms
    cycles.
    """

    inertia: float = 0.01
    friction: float = 0.04 * EFFORT_LIMIT_NM
    delay_cycles: int = 2

    @classmethod
    def variation(cls, number: int) -> "Motor":
        """Return the test motor with this number. 0 is the default motor.

        1 to 8 have each combination of the lowest and highest inertia, friction and delay. Any other number
        seeds a random motor within those ranges.
        """
        if not number:
            return cls()
        draw = random.Random(number).random
        heavy, rough, late = ((number - 1) >> bit & 1 if 0 < number <= 8 else draw() for bit in range(3))
        return cls(cls.inertia * 0.5 * 6**heavy, 0.15 * EFFORT_LIMIT_NM * rough, round(1 + 4 * late))


class Pid:
    """A PID as in ROS 1's control_toolbox: the clamps bound the integral term, and nothing bounds
    the output.
    """

    def __init__(self, gains: dict[str, float]) -> None:
        self.gains = dict(gains)
        self.error = self.output = self._integral = 0.0

    def reset(self) -> None:
        """Zero the integral, the last error and the output. The gains stay."""
        self.error = self.output = self._integral = 0.0

    def update(self, error: float) -> float:
        """Take the error of one 1 ms cycle and return the output."""
        gains = self.gains
        self._integral += error * CYCLE_SEC
        term = min(max(gains["i"] * self._integral, gains["i_clamp_min"]), gains["i_clamp_max"])
        if gains["antiwindup"] and gains["i"]:
            self._integral = term / gains["i"]
        self.output = gains["p"] * error + term + gains["d"] * (error - self.error) / CYCLE_SEC
        self.error = error
        return self.output


def wrap(angle: float) -> float:
    """Wrap an angle to [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


class Axis:
    """One joint with its motor, encoder and cascaded PID loops. `limit_rad` is its hard stop on each side."""

    def __init__(self, motor: Motor, limit_rad: float = math.inf) -> None:
        self.limit_rad = limit_rad
        self.loops = {name: Pid(gains) for name, gains in SHIPPED_GAINS.items()}
        self.reset(motor)

    def reset(self, motor: Motor) -> None:
        """Start again at rest at angle 0 with this motor. The gains stay."""
        self.motor = motor
        self.angle = self.speed = self.setpoint = self.rate = 0.0
        self.measured = self.measured_speed = 0.0
        self._efforts = deque([0.0] * motor.delay_cycles)
        self.restart()

    def restart(self) -> None:
        """Clear the state of both PID loops, as restarting the controller does."""
        for loop in self.loops.values():
            loop.reset()

    def cycle(self, controlled: bool = True) -> None:
        """Simulate 1 ms: read the encoder, run the loops if `controlled`, and move the motor."""
        reading = round(self.angle / ENCODER_STEP_RAD) * ENCODER_STEP_RAD
        slope, self.measured = (reading - self.measured) / CYCLE_SEC, reading
        self.measured_speed += (slope - self.measured_speed) * CYCLE_SEC / (CYCLE_SEC + _VELOCITY_FILTER_SEC)
        effort = 0.0
        if controlled:
            self.setpoint = min(max(self.setpoint + self.rate * CYCLE_SEC, -self.limit_rad), self.limit_rad)
            wanted = self.loops["pid_pos"].update(wrap(self.setpoint - reading))
            effort = self.loops["pid"].update(wanted - self.measured_speed)
        low, high = (self._allowed_effort(side) for side in (-1, 1))
        self._efforts.append(min(max(effort, low), high) - _LOAD_NM * controlled)
        self._move(self._efforts.popleft())

    def _allowed_effort(self, side: int) -> float:
        """Return the effort bound on one side. As in ros_control, it shrinks near the soft limit."""
        speed = K_POSITION * (side * (self.limit_rad - SOFT_MARGIN_RAD) - self.measured)
        return min(max(K_VELOCITY * (speed - self.measured_speed), -EFFORT_LIMIT_NM), EFFORT_LIMIT_NM)

    def _move(self, torque: float) -> None:
        per_torque = CYCLE_SEC / self.motor.inertia
        free = self.speed + (torque - _VISCOUS_NM_SEC * self.speed) * per_torque
        self.speed = math.copysign(max(abs(free) - self.motor.friction * per_torque, 0.0), free)
        self.angle += self.speed * CYCLE_SEC
        if abs(self.angle) > self.limit_rad:
            self.angle, self.speed = math.copysign(self.limit_rad, self.angle), 0.0

    def position_state(self) -> dict[str, float]:
        """The fields of a GimbalPosState."""
        loop = self.loops["pid_pos"]
        return {
            "set_point": wrap(self.setpoint),
            "set_point_dot": self.rate,
            "traject_set_point": wrap(self.setpoint),
            "process_value": wrap(self.measured),
            "error": loop.error,
            "command": loop.output,
        }

    def velocity_state(self) -> dict[str, float]:
        """The fields of a JointControllerState. `command` is the effort before its limit."""
        loop = self.loops["pid"]
        return {
            "set_point": self.loops["pid_pos"].output,
            "process_value": self.measured_speed,
            "error": loop.error,
            "time_step": CYCLE_SEC,
            "command": loop.output,
            "i_clamp": loop.gains["i_clamp_max"],
            **{key: loop.gains[key] for key in ("p", "i", "d", "antiwindup")},
        }
