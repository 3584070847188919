import io
import math

import numpy as np
import pytest
from PIL import Image

from reins_mcp.components.navigation.drawing import draw_map
from reins_mcp.components.navigation.grid import Grid
from reins_mcp.components.navigation.overlay import Overlay
from reins_mcp.messages.geometry import Transform


def draw(cells, resolution, origin, **overlay):
    grid = Grid("map", cells.shape[1], cells.shape[0], resolution, origin, cells.astype(np.int8).tobytes())
    png, counts, view = draw_map(grid, Overlay(0.25, **overlay), None)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int), counts, view


def test_a_cell_of_a_turned_map_lies_under_its_point():
    cells = np.zeros((4, 8))
    cells[0, 6] = 100
    cells = np.pad(cells, 5, constant_values=-1)
    pixels, counts, view = draw(cells, 1.0, Transform.planar(15, -5, math.pi / 2), scan=[(9.5, 6.5)])
    assert view == pytest.approx([5.5, 10.5, -0.5, 8.5])
    assert counts == {"occupied": 1, "free": 31, "unknown": 220, "uncertain": 0}
    row, column = np.argwhere(abs(pixels - (224, 32, 32)).max(axis=2) < 10)[-1]
    assert np.median(pixels[row - 30 : row + 30, column - 30 : column + 30]) == 0


def test_a_thin_wall_of_a_large_map_is_not_lost():
    cells = np.zeros((3000, 3000))
    cells[:, 101::271] = 100
    pixels, _, _ = draw(cells, 0.05, Transform())
    dark = (pixels[300:500].max(axis=2) < 60).all(axis=0)
    assert np.count_nonzero(np.diff(dark.astype(int)) == 1) >= len(range(101, 3000, 271))


@pytest.mark.filterwarnings("error")
def test_a_name_that_the_font_lacks_is_shown_by_its_number():
    cells = np.zeros((4, 8))
    lacking, numbered = (
        draw(cells, 1.0, Transform(), places=[(n, 1, 1, 0)])[0] for n in ("厨房", "#1 of places")
    )
    assert (lacking == numbered).all()
