"""Read a map as map_server does: a YAML file and the picture that it names."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, ValidationError

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.sim.floorplan import FREE, OCCUPIED, UNKNOWN, Floorplan
from reins_mcp.sim.ros.geometry import Pose

_REMEDY = "Give --map the YAML file that map_saver wrote, with its picture beside it."


class _Description(BaseModel):
    image: str
    resolution: Annotated[FiniteFloat, Field(gt=0)]
    origin: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    occupied_thresh: Annotated[float, Field(ge=0, le=1)]
    free_thresh: Annotated[float, Field(ge=0, le=1)]
    negate: bool
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda v: str(v).lower())] = "trinary"


def read_map(path: Path) -> Floorplan:
    """Load a map from its YAML file. Raise `InvalidArgumentError` if it is invalid or has no free cell."""
    description = _describe(path)
    picture = path.parent / description.image.replace("\\", "/")
    try:
        with Image.open(picture) as image:
            # Pillow would clip 16 bits to 8, not scale them.
            narrow = image.point(lambda grey: grey / 257) if image.mode.startswith("I") else image
            pixels = np.asarray(narrow.convert("RGBA"))[::-1]
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidArgumentError(
            f"The map's picture {picture} cannot be read: {error}.", _REMEDY
        ) from error
    cells = _cell_table(description)[pixels[..., :3].sum(axis=2, dtype=np.uint16)]
    if description.mode != "raw":
        cells[pixels[..., 3] < 255] = UNKNOWN
    if not (cells == FREE).any():
        raise InvalidArgumentError(f"The map {path} has no free cell.", "Check its negate and free_thresh.")
    return Floorplan(cells, description.resolution, Pose(*description.origin))


def _cell_table(description: _Description) -> NDArray[np.int8]:
    """The cell for each sum of red, green and blue."""
    shade = np.arange(3 * 255 + 1) / 3
    if description.mode == "raw":
        return np.where(shade <= OCCUPIED, shade.round(), UNKNOWN).astype(np.int8)
    occupancy = shade / 255 if description.negate else 1 - shade / 255
    low, high = description.free_thresh, description.occupied_thresh
    scaled = (OCCUPIED * (occupancy - low) / max(high - low, 1e-9)).round()
    between = scaled if description.mode == "scale" else UNKNOWN
    return np.select([occupancy > high, occupancy < low], [OCCUPIED, FREE], between).astype(np.int8)


def _describe(path: Path) -> _Description:
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InvalidArgumentError(f"The map {path} cannot be read: {error}.", _REMEDY) from error
    if not isinstance(content, dict):
        raise InvalidArgumentError(f"The map {path} is not a YAML mapping.", _REMEDY)
    try:
        return _Description.model_validate(
            {str(key).strip().lower(): value for key, value in content.items()}
        )
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise InvalidArgumentError(f"The map {path} is not valid. {faults}.", _REMEDY) from error
