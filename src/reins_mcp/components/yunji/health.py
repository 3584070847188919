"""The `preflight` checks of a Yunji chassis."""

from reins_mcp.components.yunji.interlocks import check_start
from reins_mcp.components.yunji.markers import Markers
from reins_mcp.components.yunji.queries import can_probe, latest, open_status, query, read_status
from reins_mcp.errors import RobotError, SensorStaleError
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import Robot


async def interlocks(robot: Robot) -> Finding:
    """Check that there is no emergency stop, fault or task, and that the battery is charged enough."""
    status = await read_status(robot)
    check_start(status, robot.settings.safety)
    return Finding.passed(f"No emergency stop, fault or task; the battery is at {status.power_percent:g}%.")


async def status_stream(robot: Robot) -> Finding:
    """Check that fresh status messages arrive, since nothing may move without them."""
    try:
        latest(await open_status(robot), robot.settings.safety)
    except SensorStaleError as error:
        return Finding.failure(f"{error} Nothing can move.", "Check the network, and the chassis' firmware.")
    return Finding.passed("The status arrives, with the pose on the map.")


async def self_test(robot: Robot) -> Finding:
    """Warn if a device failed the chassis' last self-test, or the result cannot be read."""
    try:
        devices = await query(robot, "/api/diagnosis/get_result")
    except RobotError as error:
        return Finding.warning(str(error), error.remediation)
    # `internet` only pings an outside site.
    passed = {name: bool(test["status"]) for name, test in (devices or {}).items() if name != "internet"}
    if failed := [name for name in passed if not passed[name]]:
        return Finding.warning(f"The last self-test failed for {', '.join(failed)}.", "Tell the person.")
    return Finding.passed(f"{len(passed)} devices passed their last self-test.")


async def markers(robot: Robot) -> Finding:
    """Check that the markers can be read, and count those on this floor."""
    places = await Markers.read(robot)
    return Finding.passed(f"The map {places.map_name} has {len(await places.all())} markers on this floor.")


async def obstacles(robot: Robot) -> Finding:
    """Warn that there is no scan, and say how far `move` can watch for obstacles on this firmware."""
    if await can_probe(robot):
        return Finding.warning(
            "The chassis gives Reins no scan. move asks it for the obstacles ahead a few times a second, and "
            "does not see drops, or watch a turn on the spot.",
            "Prefer navigate.",
        )
    return Finding.warning(
        "The chassis gives Reins no scan, and before firmware 0.10.7 no distances, so move does not watch "
        "for obstacles.",
        "Prefer navigate, and approve a move only where the way is clear.",
    )


async def network_loss(robot: Robot) -> Finding:
    """Warn that a navigation goes on if the network is lost. Skipped for the simulator."""
    if robot.settings.target.is_simulator:
        return Finding.skipped("The simulator is not behind a network.")
    return Finding.warning(
        "If the network is lost, a move ends in 0.5 s, but a navigation goes on until Reins reconnects.",
        "Run Reins on a computer that is mounted on the chassis, wired to it.",
    )
