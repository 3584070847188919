import pytest

from reins_mcp.components.navigation.nav2 import explain


@pytest.mark.parametrize(
    ("result", "code", "words"),
    [
        pytest.param({"result": {}}, "ROBOT_ERROR", "did not say why", id="humble"),
        pytest.param({"error_code": 0, "error_msg": ""}, "ROBOT_ERROR", "did not say why", id="jazzy-silent"),
        pytest.param({"error_code": 208, "error_msg": ""}, "NO_SOLUTION", "no path leads", id="jazzy"),
        pytest.param(
            {"error_code": 9001, "error_msg": "a.xml"}, "ROBOT_ERROR", "loaded (a.xml)", id="kilted"
        ),
        pytest.param({"error_code": 701, "error_msg": ""}, "ROBOT_ERROR", "error code 701", id="unknown"),
    ],
)
def test_each_releases_result_becomes_a_reason(result, code, words):
    error = explain(result, "the goal")
    assert error.code == code
    assert words in str(error)
