import pytest

from tests.support.client import reins


@pytest.mark.parametrize("target", ["sim", "sim:ros1"])
async def test_go_to_the_kitchen_and_tell_me_what_is_on_the_table(tmp_path, target):
    async with reins(None, tmp_path, target={"url": target}) as server:
        things = {"labels": ["cup", "bottle", "orange"]}
        assert (await server.ok("detect_objects", **things))["objects"] == [], "a wall is in the way"
        assert "kitchen" in [place["name"] for place in (await server.ok("list_places"))["places"]]
        assert (await server.ok("navigate", place="kitchen", wait_sec=90))["state"] == "SUCCEEDED"
        seen = (await server.ok("detect_objects", **things))["objects"]
        assert {thing["label"] for thing in seen} == set(things["labels"])
