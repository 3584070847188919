"""Fleets on real carriers: three kinds at once, and three robots through one relay."""

from contextlib import suppress

import psutil
import yaml

from tests.support.chassis import speeds
from tests.support.client import run_cli, write_configuration
from tests.support.fleets import SPIN, by_name, fleet_of, under, until_ready
from tests.support.processes import killed
from tests.support.robots import motions
from tests.support.ros import ros_robot, ros_system
from tests.support.sim import sim_robot
from tests.support.ssh import over_ssh
from tests.support.stand_ins import model, non_zero, start_on, truth, until_true
from tests.support.waiting import until

CARTS = ("cart1", "cart2", "cart3")


async def until_turning(rigs, names):
    async def holds():
        return {name for name, rig in rigs.items() if abs((await rig.command("state"))["wz"]) > 0.01} == set(
            names
        )

    await until(holds, f"only {names} to turn")


def children(server, word):
    found = []
    for child in server.process.children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * (word in " ".join(child.cmdline()))
    return found


async def test_three_kinds_of_robot_are_driven_and_each_link_is_cut_in_turn(tmp_path):
    async with (
        sim_robot("ros2", tmp_path) as bridged,
        ros_robot(1, tmp_path / "ros") as real,
        sim_robot("yunji", tmp_path) as chassis,
    ):
        rigs = {"bridged": bridged, "real": over_ssh(real), "chassis": chassis}
        async with fleet_of({name: rig.target for name, rig in rigs.items()}, tmp_path) as server:
            started = {name: await server.ok("move", **SPIN, robot=name) for name in rigs}
            for name, rig in rigs.items():
                await until_turning(rigs, rigs)
                if name == "real":
                    (ssh,) = children(server, "ssh_config")
                    ssh.kill()
                else:
                    await rig.command("refuse", on=True)
                    await rig.command("drop")
                ended = await server.call(
                    "get_command_status", command_id=started[name]["command_id"], wait_sec=60
                )
                assert (ended["success"], ended["robot"]) == (False, name), ended
                busy = by_name(await server.ok("list_robots"), "active_commands")
                assert {other for other, running in busy.items() if running} == rigs.keys() - {name}
                if name != "real":
                    await rig.command("refuse", on=False)
                await until_turning(rigs, rigs.keys() - {name})
                await until_ready(server, name)
                await until(lambda name=name: _is_at_rest(server, name), "its rest to be measured")
                started[name] = await server.ok("move", **SPIN, robot=name)
            await until_turning(rigs, rigs)
            assert len(children(server, "links.guard")) == 1
            assert by_name(await server.ok("stop"), "stopped") == dict.fromkeys(rigs, True)
            await until_turning(rigs, ())
    assert {velocity[1:3] for rig in (bridged, real) for velocity in motions(rig)} == {(0, 0)}
    assert 0 < max(turning for _, turning in speeds(chassis)) <= 0.2


async def _is_at_rest(server, name):
    return (await server.call("stop", robot=name)).get("stopped")


async def test_three_robots_under_namespaces_share_one_relay(tmp_path, home):
    async with ros_system(2, tmp_path / "ros") as ros:
        rig = await start_on(ros, **{name: model("Base", space=f"/{name}") for name in CARTS})

        async def suggested():
            config = write_configuration(tmp_path / "doctor", {"target": ros.target})
            _, output = await run_cli("doctor", "--config", config, home=home)
            section = yaml.safe_load(output.partition("a file with:\n\n")[2].partition("\n\n")[0]) or {}
            return len(section.get("robots", ())) == len(CARTS) and section

        section = await until(suggested, "doctor to find the three")
        targets = {name: section["target"] | entry["target"] for name, entry in section["robots"].items()}
        assert targets == under(ros.target, *CARTS)
        async with fleet_of(targets, tmp_path) as server:
            assert len(server.process.children()) == 1
            await server.ok("move", **SPIN, robot="cart2")
            await until_true(rig, "cart2", lambda state: state["wz"], "cart2 to turn")
            assert [bool(non_zero(rig, f"/{name}/cmd_vel")) for name in CARTS] == [False, True, False]
            for name in ("cart1", "cart3"):
                await server.ok("move", **SPIN, robot=name)
                await until_true(rig, name, lambda state: state["wz"], f"{name} to turn")
            assert (await server.ok("configure_target", mode="readonly", robot="cart1"))["stopped"] is True
            assert (await server.ok("stop", robot="cart2"))["at_rest"] == {"base": True}
            assert [bool((await truth(rig, name))["wz"]) for name in CARTS] == [False, False, True]
            await server.ok("move", **SPIN, robot="cart2")
            await until_true(rig, "cart2", lambda state: state["wz"], "cart2 to turn again")
            async with killed(server):
                for name in CARTS:
                    await until_true(rig, name, lambda state: not state["wz"], f"{name} to stop")


async def test_two_addresses_that_turn_out_to_reach_one_graph_are_not_driven(tmp_path):
    async with ros_robot(1, tmp_path / "ros") as rig:
        async with fleet_of({"near": rig.target, "far": over_ssh(rig).target}, tmp_path) as server:
            for name in ("near", "far"):
                assert (await server.fails("SAFETY_REJECTED", "move", **SPIN, robot=name))["rule"] == "robots"
            assert (await server.ok("stop"))["stopped"] is True
        assert not motions(rig)
