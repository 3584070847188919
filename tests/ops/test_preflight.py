"""The findings that need a host or a robot with something wrong. The link suite has the rest."""

import os

from reins_mcp.robot.preflight.host import judge_units
from tests.support.client import reins
from tests.support.sim import sim_robot

UNITS = """\
cron.service            loaded active     running      Regular background program processing
microsoft.service       loaded failed     failed       Not ROS, though it has the letters
rm_start.service        loaded activating auto-restart The robot
ros-master.service      loaded active     running      roscore
"""


async def findings(server):
    return {check["name"]: check for check in (await server.ok("preflight"))["checks"]}


def test_only_the_robots_units_are_judged():
    healthy = judge_units(UNITS.replace("activating auto-restart", "inactive dead"), "robot")
    assert (healthy.status, "ros-master.service" in healthy.detail) == ("pass", True)
    assert judge_units("", "robot").status == "pass"


async def test_a_unit_that_keeps_restarting_and_a_wrong_robot_type_fail(tmp_path):
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\ncat <<END\n{UNITS}END\n")
    (tmp_path / "systemctl").chmod(0o755)
    (tmp_path / "setup.bash").write_text("export ROBOT_TYPE=hero")
    target = {"url": "ros2", "setup": str(tmp_path / "setup.bash"), "python": "false", "robot_type": "sentry"}
    async with reins(None, tmp_path, target=target, env={"PATH": f"{tmp_path}:{os.defpath}"}) as server:
        checks = await findings(server)
    assert {checks[name]["status"] for name in ("link", "systemd", "robot_type")} == {"fail"}
    assert "journalctl -u rm_start.service" in checks["systemd"]["remediation"]
    assert "hero on localhost but sentry" in checks["robot_type"]["detail"]


async def test_a_skewed_clock_a_silent_tf_and_a_command_timeout_are_found(tmp_path):
    async with sim_robot("ros1", tmp_path) as rig, reins(rig, tmp_path) as server:
        await server.ok("set_param", param_name="/cmd_vel_timeout", value=0.5)
        await rig.command("clock_jump", by=30)
        await rig.command("freeze", topic="/tf", how="silent")
        checks = await findings(server)
    assert (checks["clock_skew"]["status"], "chrony" in checks["clock_skew"]["remediation"]) == ("warn", True)
    assert checks["tf"]["status"] in ("warn", "fail")
    assert (checks["network_loss"]["status"], "0.5" in checks["network_loss"]["detail"]) == ("pass", True)
