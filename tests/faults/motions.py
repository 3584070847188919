"""Every kind of motion. Left alone, each would last 10 s or more."""

from dataclasses import dataclass

from tests.faults.observer import GIMBAL_COMMAND
from tests.support.robots import twist

GIMBAL_STATE = "/controllers/gimbal_controller/yaw/pos_state"
KITCHEN = {"x": 4.3, "y": 0.0}
_TURN = {"tool": "move", "arguments": {"direction": "rotate_right", "angle_deg": 90}}


@dataclass(frozen=True)
class Motion:
    tool: str
    arguments: dict
    sensor: str | None
    """The topic without which it must not go on."""
    follows_clock: bool
    """Whether Reins times it, so that it must not go on after a jump of the clock."""
    gimbal_limit: float = 0
    changes_gains: bool = False


async def move(rig, server, chance):
    direction = chance.choice(["forward", "backward", "rotate_left", "rotate_right"])
    amount = {"angle_deg": 720} if direction.startswith("rotate") else {"distance_m": 1.9}
    return Motion("move", {"direction": direction, **amount}, chance.choice(["/odom", "/scan"]), True)


async def raw_publish(rig, server, chance):
    message = twist(rig, linear={"x": chance.uniform(-0.15, 0.15)}, angular={"z": chance.uniform(0.2, 0.8)})
    arguments = {"topic": "/cmd_vel", "message": message, "duration_sec": 10}
    return Motion("publish_message", arguments, chance.choice(["/odom", "/scan"]), True)


async def injection(rig, server, chance):
    field, mode = chance.choice([("rate_yaw", 0), ("traj_yaw", 3)])
    arguments = {
        "topic": GIMBAL_COMMAND,
        "field": field,
        "extra_fields": {"mode": mode},
        "waveform": chance.choice(["sine", "square", "triangle"]),
        "amplitude": 0.3,
        "frequency": 1.5,
        "duration_sec": 30,
    }
    return Motion("inject_signal", arguments, None, True, gimbal_limit=0.3)


async def navigation(rig, server, chance):
    await rig.command("navigation", speed=0.2)
    return Motion("navigate", KITCHEN, "/odom", False)


async def action(rig, server, chance):
    await rig.command("navigation", speed=0.2)
    pose = {"header": {"frame_id": "map"}, "pose": {"position": KITCHEN, "orientation": {"w": 1}}}
    name, key = ("/move_base", "target_pose") if rig.ros_version == 1 else ("/navigate_to_pose", "pose")
    return Motion("send_action_goal", {"action_name": name, "goal": {key: pose}}, "/odom", False)


async def arm(rig, server, chance):
    goal = {"joint1": chance.choice([-1.5, 1.5])}
    plan = await server.ok("plan_to_joint_goal", positions=goal, velocity_scaling=0.015)
    assert plan["duration_sec"] > 15
    return Motion("execute_motion_plan", {"plan_id": plan["plan_id"]}, "/joint_states", False)


async def tuning(rig, server, chance):
    arguments = {"axis": "yaw", "amplitude": 0.1}
    return Motion("tune_pid", arguments, GIMBAL_STATE, True, gimbal_limit=0.1, changes_gains=True)


async def mission(rig, server, chance):
    first = await chance.choice([move, navigation])(rig, server, chance)
    steps = [{"tool": first.tool, "arguments": first.arguments}, _TURN]
    arguments = {"steps": steps, "repeat": 2}
    return Motion("run_mission", arguments, first.sensor, first.follows_clock)


async def fleet(rig, server, chance):
    """A mission of two robots. The second one's turn must never come."""
    first = await move(rig, server, chance)
    steps = [{"tool": "move", "arguments": first.arguments}, _TURN | {"robot": "second"}]
    return Motion("run_mission", {"steps": steps}, first.sensor, True)


MOTIONS = {
    m.__name__: m for m in (move, raw_publish, injection, navigation, action, arm, tuning, mission, fleet)
}
