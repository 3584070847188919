"""detect_objects with the default model, on scikit-image's photos published as camera frames."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import images
from tests.support.client import reins
from tests.support.ros import CACHE
from tests.vision.projector import look, projecting_robot, show

pytestmark = [pytest.mark.xdist_group("model"), pytest.mark.timeout(400)]

EXTRA = CACHE / "vision"


def with_extra(rig, folder, **settings):
    if not (EXTRA / "huggingface").exists():
        pytest.skip("the model needs .ci/install/30-vision.sh")
    source = Path(__file__).parents[2] / "src"
    env = {"PYTHONPATH": str(source), "HF_HOME": str(EXTRA / "huggingface"), "HF_HUB_OFFLINE": "1"}
    # A worker gives way to everything else, and beside the other tests it would starve.
    command = ["nice", "-n", "-10", str(EXTRA / "bin/python"), "-m", "reins_mcp"]
    return reins(rig, folder, command=command, env=env, **settings)


def photo(name):
    (file,) = EXTRA.glob(f"lib/*/site-packages/skimage/data/{name}.png")
    return np.asarray(Image.open(file).convert("RGB"))


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with projecting_robot("ros2", tmp_path_factory.mktemp("robot"), "--without", "detector") as robot:
        yield robot


@pytest.fixture(scope="module")
async def server(rig, tmp_path_factory):
    async with with_extra(rig, tmp_path_factory.mktemp("server")) as connected:
        while (await connected.call("detect_objects", labels=["?"]))["error_code"] == "ROBOT_NOT_READY":
            pass
        yield connected


async def test_the_cup_is_found_and_placed(rig, server):
    await show(rig, "/rear/depth", images.raw(np.full((400, 600), 400, np.uint16), "16UC1"))
    info = {"width": 600, "height": 400, "k": [600, 0, 300, 0, 600, 200, 0, 0, 1]}
    await show(rig, "/rear/camera_info", info, "sensor_msgs/msg/CameraInfo")
    await show(rig, "/rear/image_raw", images.encoded(photo("coffee"), "bgr8"))
    result, picture = await look(server, "detect_objects", topic="/rear/image_raw")
    (cup,) = (found for found in result["objects"] if found["label"] == "cup")
    assert (result["source"], result["model"], picture.size) == (
        "model",
        "facebook/detr-resnet-50",
        (600, 400),
    )
    assert cup["confidence"] > 0.9
    assert cup["bbox_px"] == pytest.approx([170, 18, 410, 305], abs=25)
    assert (cup["distance_source"], cup["distance_m"]) == ("depth", pytest.approx(0.4, abs=0.01))


async def test_the_cat_is_found(rig, server):
    await show(rig, "/wrist/compressed", images.compressed(photo("chelsea")))
    result, _ = await look(server, "detect_objects", topic="/wrist/compressed", labels=["cat", "cup"])
    (cat,) = result["objects"]
    assert (cat["label"], cat["distance_m"]) == ("cat", None)
    assert cat["confidence"] > 0.9
    assert "no calibration" in str(result["warnings"])


async def test_a_label_that_the_model_lacks_is_not_reported_as_absent(server):
    refusal = await server.fails("INVALID_ARGUMENT", "detect_objects", labels=["botle"])
    assert "Did you mean bottle" in refusal["error"]
    assert "cup" in refusal["known_labels"]


async def test_a_model_that_cannot_be_loaded_names_the_setting(rig, tmp_path):
    async with with_extra(rig, tmp_path, vision={"model": str(tmp_path)}) as server:
        while (refusal := await server.call("detect_objects"))["error_code"] == "ROBOT_NOT_READY":
            pass
    assert refusal["error_code"] == "CAPABILITY_UNAVAILABLE"
    assert "vision.model" in refusal["remediation"]
