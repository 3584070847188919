"""The simulator's gimbal axis run faster than real time, seen only through its state topics."""

from reins_mcp.bags.capture import CapturedTopic
from reins_mcp.signals.trial import Signals

YAW = "/controllers/gimbal_controller/yaw"
POSITION, VELOCITY = f"{YAW}/pos_state", f"{YAW}/state"
SIGNALS = Signals(
    f"{POSITION}.set_point",
    f"{POSITION}.process_value",
    f"{VELOCITY}.command",
    f"{VELOCITY}.process_value",
    True,
)


def run(axis, schedule, amplitude=0.1, step_sec=1.0):
    capture = {POSITION: CapturedTopic("GimbalPosState"), VELOCITY: CapturedTopic("JointControllerState")}
    cycle = 0
    for level, hold in schedule:
        axis.setpoint = level * amplitude
        for _ in range(round(hold * step_sec * 1000) + 3):
            axis.cycle()
            cycle += 1
            if cycle % 10 == 0:
                capture[POSITION].add(cycle / 1000, axis.position_state())
                capture[VELOCITY].add(cycle / 1000, axis.velocity_state())
    return capture
