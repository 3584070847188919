"""Writing an occupancy grid as map_server reads it: a YAML file, and a PGM picture beside it."""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import yaml

from reins_mcp.components.navigation.grid import Grid
from reins_mcp.errors import InvalidArgumentError, PermissionDeniedError

# map_saver's thresholds and greys. A cell is a signed byte, so unknown (-1) is 255 here.
_GREYS = bytes(254 if cell <= 25 else 0 if 65 <= cell <= 100 else 205 for cell in range(256))
_SUFFIXES = (".yaml", ".yml", ".pgm")


def map_path(home: Path, wanted: str | None) -> Path:
    """The YAML file's path. A relative one is under Reins' own folder, and a folder gets a new name."""
    path = home / "maps" / Path(wanted or "").expanduser()
    if not wanted or wanted.endswith("/") or path.is_dir():
        return path / f"{datetime.now():%Y-%m-%d-%H-%M-%S}.yaml"
    if path.suffix.lower() not in _SUFFIXES:
        return path.with_name(f"{path.name}.yaml")
    return path.with_suffix(".yaml") if path.suffix.lower() == ".pgm" else path


def write_map(grid: Grid, home: Path, wanted: str | None) -> tuple[Path, Path]:
    """Write the YAML and the PGM file, and return their paths.

    It overwrites nothing, and leaves neither file if one fails.
    """
    greys, (x, y, _) = grid.cells.translate(_GREYS), grid.origin.translation
    rows = (greys[row * grid.width : (row + 1) * grid.width] for row in reversed(range(grid.height)))
    picture = b"".join([f"P5\n{grid.width} {grid.height}\n255\n".encode(), *rows])
    try:
        path = map_path(home, wanted)
        description = {
            "image": path.with_suffix(".pgm").name,
            "mode": "trinary",
            "resolution": round(grid.resolution, 6),
            "origin": [round(value, 6) + 0.0 for value in (x, y, grid.origin.yaw)],
            "negate": 0,
            "occupied_thresh": 0.65,
            "free_thresh": 0.196,
        }
        text = yaml.safe_dump(description, sort_keys=False, default_flow_style=None, allow_unicode=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undoing:
            for each, content in ((path, text.encode()), (path.with_suffix(".pgm"), picture)):
                with each.open("xb") as file:
                    undoing.callback(each.unlink)
                    file.write(content)
            undoing.pop_all()
    except FileExistsError as error:
        raise InvalidArgumentError(
            f"{error.filename} exists, and nothing is overwritten.", "Choose another output_path."
        ) from error
    except (OSError, ValueError, RuntimeError) as error:
        raise PermissionDeniedError(
            f"The map cannot be written: {error}.", "Choose another output_path."
        ) from error
    return path, path.with_suffix(".pgm")
