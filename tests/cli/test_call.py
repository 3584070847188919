"""`reins-mcp call`, whose output also holds what the guard prints as it ends."""

import json

import pytest

from tests.support.client import PATIENT, run_cli, write_configuration


@pytest.mark.parametrize("target", ["sim", "sim:yunji"])
async def test_a_move_prints_its_result_and_nothing_else(target, tmp_path):
    step = json.dumps({"direction": "forward", "distance_m": 0.05})
    options = ["--target", target, "--config", write_configuration(tmp_path, {"safety": PATIENT})]
    status, output = await run_cli("call", "move", step, *options, home=tmp_path / "home")
    assert (status, "Traceback" in output) == (0, False), output
    assert json.loads(output[output.index("{") :])["success"] is True
