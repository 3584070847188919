"""The benchmarks take too long to run here, but a change must not leave one unable to start."""

import pkgutil
import subprocess
import sys

import benchmarks
from tests.support.checkout import ROOT


def test_every_benchmark_can_be_imported():
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__, "benchmarks.")]
    assert "benchmarks.stopping" in names
    importing = subprocess.run(
        [sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT, capture_output=True, text=True
    )
    assert importing.returncode == 0, importing.stderr
