import json
import os

import pytest

from reins_mcp.components.navigation.places import Place, SavedPlaces
from reins_mcp.errors import InvalidArgumentError, NotFoundError, PermissionDeniedError

DOCK = Place("Charging dock 充电", 1.0, 2.0, 0.5)
POSE = {"x": 0, "y": 0, "yaw": 0}
FILE = {"format_version": 1, "map": "m", "places": {}}


async def test_a_place_is_kept_for_its_map_and_found_in_any_case(tmp_path):
    places = SavedPlaces(tmp_path, "../first floor", {})
    await places.save(DOCK)
    assert await SavedPlaces(tmp_path, "../first floor", {}).require("charging_DOCK 充电") == DOCK
    assert await SavedPlaces(tmp_path, "../first_floor", {}).all() == []
    assert list((tmp_path / "places").iterdir()) == [places.path]
    assert json.loads(places.path.read_bytes())["format_version"] == 1
    await places.forget(DOCK.name)
    assert await places.all() == []


async def test_a_misspelt_place_gets_the_nearest(tmp_path):
    with pytest.raises(NotFoundError, match="Did you mean kitchen"):
        await SavedPlaces(tmp_path, "m", {"kitchen": (0, 0, 0)}).require("kitchn")


async def test_a_configured_place_cannot_be_moved(tmp_path):
    with pytest.raises(PermissionDeniedError, match=r"navigation\.places"):
        await SavedPlaces(tmp_path, "m", {"kitchen": (0, 0, 0)}).save(Place("Kitchen", 1, 1, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Invalid JSON"),
        (json.dumps({**FILE, "format_version": 2}), "format_version"),
        (json.dumps({**FILE, "places": {"Bed": POSE, "bed": POSE}}), "'Bed' and 'bed' are the same"),
    ],
)
async def test_an_unreadable_file_is_named_and_left_alone(tmp_path, text, cause):
    places = SavedPlaces(tmp_path, "m", {})
    await places.save(DOCK)
    places.path.write_text(text)
    with pytest.raises(InvalidArgumentError, match=cause):
        await places.save(DOCK)
    assert places.path.read_text() == text


async def test_what_a_person_added_to_the_file_outlasts_a_save(tmp_path):
    places = SavedPlaces(tmp_path, "m", {})
    places.path.parent.mkdir()
    edited = {**FILE, "floor": 2, "places": {"bed": {**POSE, "note": "quietly"}}}
    places.path.write_text(json.dumps(edited, indent=1), encoding="utf-8-sig", newline="\r\n")
    await places.save(DOCK)
    await places.forget(DOCK.name)
    assert json.loads(places.path.read_bytes()) == edited


async def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    places = SavedPlaces(tmp_path, "m", {})
    await places.save(DOCK)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PermissionDeniedError, match="No space"):
        await places.save(Place("other", 0, 0, 0))
    assert await places.all() == [DOCK]


async def test_a_saved_place_takes_the_place_of_one_that_comes_with_the_simulator(tmp_path):
    await SavedPlaces(tmp_path, "flat", {}).save(Place("Dock", 1, 2, 0))
    places = SavedPlaces(tmp_path, "flat", {}, {"dock": (5, 5, 0)})
    assert await places.all() == [Place("Dock", 1, 2, 0)]
    await places.forget("Dock")
    assert await places.all() == [Place("dock", 5, 5, 0)]
    with pytest.raises(PermissionDeniedError, match="comes with the simulator"):
        await places.forget("dock")
