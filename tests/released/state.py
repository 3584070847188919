"""Making a release write a state folder, as a day's use does."""

import shutil

from tests.released.caller import caller

# The first keeps its places under a name that is made from the map's content, and the second under its own.
ROBOTS = (
    {"target": {"url": "sim"}},
    {"target": {"url": "sim:ros1"}, "navigation": {"map_name": "Hall 2/east"}},
)
# Each place, and the move that leads to it.
PLACES = {
    "loading_bay": {"direction": "forward", "distance_m": 0.2},
    "Front Door": {"direction": "rotate_left", "angle_deg": 30},
    "前台": {"direction": "forward", "distance_m": 0.1},
    "dock": {"direction": "rotate_right", "angle_deg": 10},
}
STORED = ("audit", "places", "latches")


async def write_state(folder, destination):
    """Copy what is stored to `destination`, and give each robot's settings with the places that it saved."""
    robots = {}
    for settings in ROBOTS:
        async with caller(folder, mode="real", **settings) as robot:
            await robot.until("get_state", frame="map")
            # A name that the simulator has for a place of its own cannot be saved.
            taken = {place["name"] for place in (await robot.ok("list_places"))["places"]}
            places = []
            for name in (name for name in PLACES if name not in taken):
                token = (await robot.fails("PENDING_CONFIRMATION", "move", **PLACES[name]))["confirm_token"]
                status, output = await robot.server.operator("approve", token, typed="y\n")
                assert status == 0, output
                await robot.ok("move", **PLACES[name], confirm_token=token)
                places.append((await robot.ok("save_place", name=name))["place"])
            pending = await robot.fails("PENDING_CONFIRMATION", "navigate", place="loading_bay")
            await robot.server.operator("deny", pending["confirm_token"])
            await robot.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=100)
            await robot.ok("stop")
            await robot.ok("emergency_stop")
        robots[settings["target"]["url"]] = {"settings": settings, "places": places}
    for name in STORED:
        shutil.copytree(folder / "home" / name, destination / name)
    return robots
