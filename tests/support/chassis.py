"""The simulated Yunji chassis as a test robot."""

from reins_mcp.links.yunji.api import QUERIES
from reins_mcp.links.yunji.socket import Socket
from tests.support.waiting import PATIENCE_SEC, until

CANCEL = ("/api/move/cancel", {})
ZERO = ("/api/joy_control", {"linear_velocity": "0", "angular_velocity": "0"})


def writes(rig):
    """Every request that the chassis has received and that is no query, as `(path, parameters)`."""
    passive = {*QUERIES, "/api/request_data"}
    return [(entry["name"], entry["message"]) for entry in rig.received() if entry["name"] not in passive]


def goals(rig):
    return [entry["message"] for entry in rig.received("/api/move")]


def speeds(rig):
    """The joystick commands received, as `(linear, angular)`."""
    commands = [entry["message"] for entry in rig.received("/api/joy_control")]
    return [(float(each["linear_velocity"]), float(each["angular_velocity"])) for each in commands]


async def as_another_client(rig, path, **parameters):
    socket = await Socket.open(rig.target["url"])
    try:
        await socket.ask(path, parameters, PATIENCE_SEC)
    finally:
        socket.close()


async def until_status(server, **expected):
    async def shows():
        return expected.items() <= (await server.call("get_chassis_status")).get("results", {}).items()

    await until(shows, f"the status to show {expected}")


async def until_cancelled(rig):
    """Wait until the chassis' task has been cancelled and it is at rest."""

    async def is_over():
        state = await rig.command("state")
        return state["move_status"] == "canceled" and abs(state["vx"]) < 0.002 and abs(state["wz"]) < 0.002

    await until(is_over, "a cancelled task and a chassis at rest")


async def confirmed(server, tool, **arguments):
    """The result of a call that needs a token, once it has been given one."""
    pending = await server.call(tool, **arguments)
    assert pending.get("error_code") == "PENDING_CONFIRMATION", pending
    return await server.call(tool, **arguments, confirm_token=pending["confirm_token"])


async def start_afresh(rig, server):
    """Reset the chassis and the latch, and wait until the server sees that."""
    await rig.command("reset")

    async def sees_it():
        state = await server.call("get_state")
        if state.get("active_commands"):
            await server.call("stop")
        elif state["success"] and state["emergency_stop"] and not state["chassis"]["estop_state"]:
            await confirmed(server, "release_emergency_stop")
        elif state["success"] and state["is_moving"] is False and state["battery"]["percent"] > 50:
            at_home = max(abs(state["pose"][axis]) for axis in ("x", "y", "yaw")) < 0.002
            return at_home and not state["emergency_stop"] and state["data_age_sec"] < 0.2
        return False

    await until(sees_it, "the server to see the reset")
    await rig.command("reset")
