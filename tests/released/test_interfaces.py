"""A program that was written against any release works with today's code."""

import pytest

from tests.released.recordings import FROZEN, INPUTS, OUTPUTS, RELEASES, file_of, recorded
from tests.released.schemas import schema_breaks
from tests.released.shapes import shape_breaks

pytestmark = pytest.mark.timeout(400)


def each_recorded(functions):
    return pytest.mark.parametrize(
        "observe", list(filter(recorded, functions)), ids=lambda each: each.__name__
    )


def assert_kept(observe, today, compare):
    breaks = [
        f"{release}: {sentence}"
        for release, entries in recorded(observe).items()
        for name, old in entries.items()
        for sentence in (compare(old, today[name], name) if name in today else [f"{name} is gone"])
    ]
    assert not breaks, "\n".join(breaks)


@each_recorded(OUTPUTS)
async def test_every_released_answer_keeps_its_keys(observe, tmp_path):
    assert_kept(observe, await observe(tmp_path), shape_breaks)


@each_recorded(INPUTS)
async def test_every_released_input_is_still_accepted(observe, tmp_path):
    assert_kept(observe, await observe(tmp_path), schema_breaks)


def test_every_recorded_file_is_compared():
    """Renaming or removing one of the functions would otherwise end its test without a failure."""
    assert "588afa9" in [release.name for release in RELEASES]
    for release in (*RELEASES, FROZEN):
        assert set(release.glob("*puts/*")) <= {file_of(release, each) for each in (*INPUTS, *OUTPUTS)}
