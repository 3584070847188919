"""Go to the kitchen and tell me what is on the table."""

import pytest

from tests.support.client import reins
from tests.vision.projector import look
from tests.vision.test_objects import ON_THE_TABLE, error_m


@pytest.mark.parametrize("target", ["sim", "sim:ros1"])
async def test_the_robot_goes_to_the_kitchen_and_says_what_is_on_the_table(target, tmp_path):
    async with reins(None, tmp_path, target={"url": target}) as server:
        assert (await server.ok("detect_objects", labels=["table"]))["objects"] == []
        assert "kitchen" in [place["name"] for place in (await server.ok("list_places"))["places"]]
        trip = await server.ok("navigate", place="kitchen", wait_sec=150)
        assert trip["state"] == "SUCCEEDED"
        result, _ = await look(server, "detect_objects")
    seen = {found["label"]: found for found in result["objects"]}
    assert seen.keys() == {"dining table", *ON_THE_TABLE}
    for label in ON_THE_TABLE:
        assert error_m(seen[label]) < 0.15
        assert seen[label]["position"]["z"] > seen["dining table"]["position"]["z"]
