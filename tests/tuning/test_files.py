"""The analysis tools on files, with no robot."""

import json

import pytest

from tests.support.client import reins
from tests.support.shared import shared

pytestmark = pytest.mark.xdist_group("tuning-files")

KEYS = {"lower": "lower_limit", "upper": "upper_limit"}


@pytest.fixture(scope="module")
async def server(tmp_path_factory):
    async with reins(None, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def expected():
    return json.loads(shared("corpus/expected.json").read_text())


async def test_every_urdf_gives_its_limits_and_xacro_is_named(server, expected):
    for name, urdf in expected["urdf"].items():
        path = str(shared(f"corpus/{name}"))
        if "xacro" in name:
            assert (
                "xacro"
                in (await server.fails("INVALID_ARGUMENT", "get_joint_limits", urdf_path=path))["error"]
            )
            continue
        joints = (await server.ok("get_joint_limits", urdf_path=path))["joints"]
        written = {
            joint: {
                KEYS.get(k, k): v
                for k, v in ((one["limit"] or {}) | (one["safety_controller"] or {})).items()
            }
            | {"type": one["type"]}
            for joint, one in urdf["joints"].items()
            if one["type"] != "fixed"
        }
        assert {j: {k: v for k, v in one.items() if v is not None} for j, one in joints.items()} == written


async def test_every_bag_and_log_is_counted(server, expected):
    for name, bag in expected["bags"].items():
        result = await server.ok("inspect_bag", bag_path=str(shared(f"corpus/{name}")))
        assert result["message_count"] == bag["message_count"]
        assert {t["name"]: t["count"] for t in result["topics"]} == {
            n: t["count"] for n, t in bag["topics"].items()
        }


async def test_a_step_is_measured_with_progress_and_a_picture(server, expected):
    name = "bags/ros1_usv_speed_step.bag"
    step, fractions = expected["bags"][name]["step"], []

    async def on_progress(fraction, total, message):
        fractions.append(fraction)

    arguments = {key: step[key] for key in ("setpoint_field", "feedback_field")}
    arguments |= {"bag_path": str(shared(f"corpus/{name}")), "end_sec": step["window_end_s"], "plot": True}
    reply = await server.client.call_tool("analyze_step_response", arguments, progress_callback=on_progress)
    blocks = {block.type: block for block in reply.content}
    info = json.loads(blocks["text"].text)["step_info"]
    assert info["steady_state_error"] == pytest.approx(step["steady_error"], abs=0.01)
    assert blocks["image"].mime_type == "image/png"
    assert fractions


async def test_a_poor_fit_is_a_refusal_with_its_picture(server, tmp_path):
    rows = "".join(f"{k / 100},{k // 50 % 2},{k * k * 7919 % 101}\n" for k in range(400))
    (tmp_path / "noise.csv").write_text(f"time,u,y\n{rows}")
    arguments = {
        "bag_path": str(tmp_path / "noise.csv"),
        "input_field": "u",
        "output_field": "y",
        "plot": True,
    }
    reply = await server.client.call_tool("propose_pid_gains", arguments)
    blocks = {block.type: block for block in reply.content}
    result = json.loads(blocks["text"].text)
    assert (reply.is_error, result["error_code"], result["gains"]) == (True, "NO_SOLUTION", None)
    assert "image" in blocks
