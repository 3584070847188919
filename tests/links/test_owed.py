"""What stays owed when tries of one stop overlap."""

import asyncio

from reins_mcp.errors import DeadlineError
from reins_mcp.links.owed import OwedStops
from reins_mcp.links.writes import Publish, Request

ZERO = Publish("/cmd_vel", "geometry_msgs/msg/Twist", {})
CANCEL = Publish("/move_base/cancel", "actionlib_msgs/msg/GoalID", {})
OLD_GAIN = Request("/pid/set_parameters", "dynamic_reconfigure/srv/Reconfigure", {})


async def test_only_a_velocity_is_owed_again_after_another_try_has_arrived():
    owed = OwedStops()

    class Overtaken:
        lost = asyncio.Future()

        async def send_stop(self, steps):
            owed.remove(steps)
            raise DeadlineError("No answer.")

    owed.add([ZERO, CANCEL, OLD_GAIN], ())
    await owed.send_all(Overtaken())
    assert owed.names == ["/cmd_vel"]
