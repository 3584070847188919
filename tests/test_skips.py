"""When tests/conftest.py lets a test be skipped."""

from types import SimpleNamespace

import pytest

from tests import conftest

NO_FILE = "../shared/corpus is not beside the checkout"
NO_ROS = "real ROS 2 needs root and the steps in .ci/install"


def skipped(reason):
    return pytest.TestReport(
        "test", ("test", 0, ""), {}, "skipped", ("test", 0, f"Skipped: {reason}"), "call"
    )


@pytest.mark.parametrize(
    ("ci", "has_shared", "reason", "outcome"),
    [
        ("", True, "chromium is not installed", "skipped"),
        ("true", True, NO_FILE, "failed"),
        ("true", True, NO_ROS, "failed"),
        ("true", False, NO_FILE, "skipped"),
        ("true", False, NO_ROS, "skipped"),
        ("true", False, "chromium is not installed", "failed"),
    ],
)
def test_in_ci_only_a_missing_shared_folder_excuses_a_skip(
    ci, has_shared, reason, outcome, monkeypatch, tmp_path
):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(conftest, "SHARED", tmp_path if has_shared else tmp_path / "missing")
    assert conftest._fail_if_skipped_in_ci(skipped(reason)).outcome == outcome


def test_only_a_skip_lifts_the_demand_for_full_coverage():
    coverage = SimpleNamespace(options=SimpleNamespace(cov_fail_under=100))
    skips = conftest._Skips(SimpleNamespace(pluginmanager=SimpleNamespace(get_plugin={"_cov": coverage}.get)))
    skips.pytest_runtest_logreport(pytest.TestReport("test", ("test", 0, ""), {}, "passed", None, "call"))
    assert coverage.options.cov_fail_under == 100
    skips.pytest_runtest_logreport(skipped(NO_FILE))
    assert coverage.options.cov_fail_under == 0
