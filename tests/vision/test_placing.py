"""From boxes to positions: lenses, surfaces, and what detectors say."""

import math

import numpy as np
import pytest

from reins_mcp.messages.detections import Detection, read_detections
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.perception.labels import is_asked
from reins_mcp.vision.camera_model import CameraModel
from reins_mcp.vision.placing import place
from reins_mcp.vision.scene import Scene, SensorReading
from tests.support.images import card, raw

INFO = {"width": 96, "height": 48, "k": [80, 0, 47.5, 0, 80, 23.5, 0, 0, 1]}
BOX = Detection("box", 0.9, (28, 4, 68, 44))


def camera_model(topic="/image_raw", size=(96, 48), **info):
    return CameraModel.of(SensorReading(topic, {}, Transform(), INFO | info), size)


def placed(metres, depth_pose=None, info=INFO, found=BOX):
    image = SensorReading("/image", raw(card(), "rgb8"), Transform(), info)
    depth = SensorReading("/depth", raw(np.float32(metres), "32FC1"), depth_pose or Transform(), INFO)
    _, result = place([found], [], Scene("camera", None, image, depth), 640)
    return result["objects"][0], result["warnings"]


@pytest.mark.parametrize(
    ("info", "point", "bent"),
    [
        ({"d": [-0.2, 0, 0, 0, 0]}, (1, 0, 2), (0.5 * (1 - 0.2 * 0.25), 0)),
        ({"d": [0, 0, 0.04, 0, 0]}, (1, 0, 2), (0.5, 0.04 * 0.25)),
        ({"d": [0] * 4, "distortion_model": "equidistant"}, (0, 1, 2), (0, math.atan(0.5))),
    ],
)
def test_a_lens_bends_as_opencv_defines_and_unbends_again(info, point, bent):
    pixels = camera_model(**info).pixels(np.array([point], float))
    assert pixels[0] == pytest.approx(np.multiply(bent, 80) + np.array((48, 24)))
    assert camera_model(**info).rays(pixels)[0] == pytest.approx(np.divide(point, 2), abs=1e-4)


def test_what_is_behind_or_far_beside_a_lens_is_not_in_its_picture():
    assert np.isnan(camera_model(d=[-0.2, 0, 0, 0, 0]).pixels(np.array([(0, 0, -1), (2.2, 0, 1)]))).all()


def test_a_calibration_follows_rectification_and_a_smaller_stream():
    rectified = camera_model("/image_rect_color", d=[-0.2], p=[40, 0, 47.5, 0, 0, 40, 23.5, 0, 0, 0, 1, 0])
    assert rectified.pixels(np.array([(1.0, 0, 2)]))[0] == pytest.approx((68, 24))
    assert camera_model(size=(48, 24)).pixels(np.array([(1.0, 0, 2)]))[0] == pytest.approx((44, 12))


def test_the_background_and_a_wire_in_front_do_not_move_a_thing():
    metres = np.full((48, 96), 5.0)
    metres[12:36, 36:60], metres[:, 47] = 2, 0.5
    found, _ = placed(metres)
    assert found["distance_m"] == pytest.approx(2, abs=0.01)


def test_depth_from_another_place_is_carried_into_the_picture():
    metres = np.full((48, 96), 5.0)
    metres[16:32, 10:26] = 2
    found, _ = placed(metres, Transform((0.75, 0, 0)), found=BOX._replace(box=(40, 16, 56, 32)))
    assert [found["position"][axis] for axis in "xyz"] == pytest.approx([0, 0, 2], abs=0.03)


def test_a_box_is_cut_to_the_picture():
    found, _ = placed(np.ones((48, 96)), found=BOX._replace(box=(90, -1e9, 1e9, 20)))
    assert (found["bbox_px"], found["distance_source"]) == ([90, 0, 96, 20], "depth")


def test_glass_and_an_uncalibrated_camera_give_no_distance():
    glass = np.full((48, 96), np.nan)
    glass[20:23, 40:43] = 4
    found, warnings = placed(glass)
    assert (found["position"], "unknown" in warnings[0]) == (None, True)
    found, warnings = placed(np.ones((48, 96)), info=INFO | {"k": [0] * 9})
    assert (found["position"], "no calibration" in warnings[0]) == (None, True)


@pytest.mark.parametrize(
    ("results", "centre"),
    [
        ([{"id": 3, "score": 0.2}, {"id": 7, "score": 0.8}], {"x": 50, "y": 20}),
        ([{"id": "7", "score": 0.8}], {"x": 50, "y": 20}),
        ([{"hypothesis": {"class_id": "7", "score": 0.8}}], {"position": {"x": 50, "y": 20}}),
    ],
    ids=["noetic", "foxy", "humble"],
)
def test_each_layout_of_vision_msgs_is_read(results, centre):
    detection = {"results": results, "bbox": {"center": centre, "size_x": 20, "size_y": 10}}
    assert read_detections({"detections": [detection]}) == [Detection("7", 0.8, (40, 15, 60, 25))]


def test_labels_are_matched_as_people_write_them():
    for label, asked in (("dining_table", "Tables"), ("person", "people"), ("wine glass", "glasses")):
        assert is_asked(label, [asked])
    assert not is_asked("cupboard", ["cup", "board"])
