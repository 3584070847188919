"""Damaged input is read or refused, quickly and in little memory. It never meets a fault in Reins.

REINS_FUZZ=100 tries a hundred times as many inputs.
"""

import os
from collections import Counter
from random import Random

import pytest

from tests.limits.mutation import damage
from tests.limits.parsers import PARSERS
from tests.support.caps import capped


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.timeout(0)
@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    parser, random = PARSERS[name], Random(name)
    samples = list(parser.samples(tmp_path))
    assert all(parser.survives(sample, tmp_path) for sample in samples)
    outcomes = Counter()
    for _ in range(parser.runs * int(os.environ.get("REINS_FUZZ", "1"))):
        given = damage(random, random.choice(samples))
        with capped():
            outcomes[parser.survives(given, tmp_path)] += 1
    assert min(outcomes[True], outcomes[False]) > 5
