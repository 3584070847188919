"""What is recorded of a release, and where: a folder beside this file, named for the release's commit."""

import json
from pathlib import Path

from tests.released import command_line, listings, operators, programs, python_api, settings

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/state.json"))
# Interfaces that are frozen, and that no release has yet.
FROZEN = FOLDER / "frozen"

# Each takes an empty folder, and gives a JSON Schema for each thing that takes arguments.
INPUTS = (listings.toolsets, listings.names, command_line.flags, settings.settings, python_api.signatures)
# Each takes an empty folder, and gives the shape of each answer. The slowest come first.
OUTPUTS = (
    *(programs.tuning, programs.driving, programs.chassis, programs.reading, operators.operator),
    *(programs.operating, programs.manipulating, command_line.commands, settings.loading),
)


def file_of(release, observe):
    return release / ("inputs" if observe in INPUTS else "outputs") / f"{observe.__name__}.json"


def recorded(observe):
    """What each release gave. One that is older than the function has no file for it."""
    files = {release.name: file_of(release, observe) for release in (*RELEASES, FROZEN)}
    return {name: json.loads(file.read_bytes()) for name, file in files.items() if file.exists()}
