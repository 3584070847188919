import pytest

from reins_mcp.sim.gimbal.axis import EFFORT_LIMIT_NM, Motor
from tests.sim.wire import wire
from tests.support.sim import sim_robot
from tests.support.waiting import until

GIMBAL = "/controllers/gimbal_controller"


def test_the_variations_span_the_documented_range():
    motors = [Motor.variation(number) for number in range(1, 21)]
    assert len(set(motors)) == 20
    for key, ends in {
        "inertia": (0.005, 0.03),
        "friction": (0, 0.15 * EFFORT_LIMIT_NM),
        "delay_cycles": (1, 5),
    }.items():
        values = [getattr(motor, key) for motor in motors]
        assert (min(values), max(values)) == pytest.approx(ends)


async def test_a_rate_stays_in_force_and_the_state_needs_the_chassis(tmp_path):
    async with sim_robot("ros1", tmp_path) as robot, wire(robot) as client:
        await client.publish(f"{GIMBAL}/command", {"mode": 0, "rate_yaw": 3.0})
        await client.send("subscribe", topic=f"{GIMBAL}/yaw/pos_state")
        states = lambda: client.messages(f"{GIMBAL}/yaw/pos_state")  # noqa: E731
        await until(lambda: states() and states()[-1]["process_value"] < -2, "the yaw to wrap")
        assert (await robot.command("gimbal"))["yaw"]["angle"] > 3

        stop = {"stop_controllers": ["controllers/chassis_controller"], "strictness": 2}
        assert (await client.call("/controller_manager/switch_controller", **stop))["ok"]
        assert not (await client.call("/controller_manager/switch_controller", **stop))["ok"]
        heard = len(states())
        await client.take("/odom", 5)
        assert len(states()) == heard
