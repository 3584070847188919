import json

import numpy as np
import pytest
from PIL import Image

from reins_mcp.errors import InvalidArgumentError, NoSolutionError
from reins_mcp.sim.floorplan import FREE, OCCUPIED, UNKNOWN, Floorplan
from reins_mcp.sim.mapfile import read_map
from reins_mcp.sim.ros.geometry import Pose
from tests.support.shared import shared

STATES = {"occupied": OCCUPIED, "free": FREE, "unknown": UNKNOWN}
YAML = (
    "image: m.png\nresolution: 0.5\norigin: [1, 2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


def read(folder, text, encoding="utf-8"):
    Image.fromarray(np.array([[0, 254], [205, 128]], dtype=np.uint8)).save(folder / "m.png")
    (folder / "m.yaml").write_bytes(text.encode(encoding))
    return read_map(folder / "m.yaml")


@pytest.mark.parametrize("name", ["maps/depot/depot.yaml", "maps/turtlebot3_world/map.yaml"])
def test_real_maps_give_their_cells(name):
    expected = json.loads(shared("corpus/expected.json").read_text())["maps"][name]
    plan = read_map(shared(f"corpus/{name}"))
    assert {state: (plan.cells == value).sum() for state, value in STATES.items()} == {
        state: expected[state] for state in STATES
    }
    for point in expected["points"]:
        assert plan.cells[plan.cell(point["x"], point["y"])] == STATES[point["state"]]
    walls = np.zeros(plan.cells.shape, dtype=int)
    for row, row_end, column, column_end in plan.rectangles():
        walls[row:row_end, column:column_end] += 1
    assert (walls == (plan.cells == OCCUPIED)).all()


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (YAML, [[-1, -1], [100, 0]]),
        (YAML.replace("\n", "\r\n").replace("image", "Image"), [[-1, -1], [100, 0]]),
        (YAML.replace("negate: 0", "negate: true"), [[100, -1], [0, 100]]),
        (YAML + "mode: Scale", [[0, 67], [100, 0]]),
        (YAML + "mode: raw", [[-1, -1], [0, -1]]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_modes_and_spellings(tmp_path, text, cells, encoding):
    assert read(tmp_path, text, encoding).cells.tolist() == cells


@pytest.mark.parametrize("name", ["deep.png", "deep.pgm"])
def test_a_picture_of_16_bits_gives_the_same_cells(tmp_path, name):
    Image.fromarray(257 * np.array([[0, 254], [205, 128]], dtype=np.uint16)).save(tmp_path / name)
    assert read(tmp_path, YAML.replace("m.png", name)).cells.tolist() == [[-1, -1], [100, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (YAML.replace("0.5", "0,5"), "resolution"),
        (YAML.replace("m.png", "gone.png"), "gone.png"),
        (YAML.replace("origin", "start"), "origin"),
        ("[", "cannot be read"),
        ("", "not a YAML mapping"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        read(tmp_path, text)


def test_a_path_takes_the_door_and_none_is_found_when_it_is_too_narrow():
    cells = np.zeros((40, 40), dtype=np.int8)
    cells[:28, 20] = OCCUPIED
    path = Floorplan(cells, 0.1, Pose()).path(Pose(1, 1), Pose(3, 1))
    assert path[abs(path[:, 0] - 2.05) < 0.06, 1].min() > 2.8 + 0.25
    cells[32:, 20] = OCCUPIED
    with pytest.raises(NoSolutionError, match="No path"):
        Floorplan(cells, 0.1, Pose()).path(Pose(1, 1), Pose(3, 1))
