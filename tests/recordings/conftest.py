import numpy as np
import pytest

from tests.bags.bag_files import write_ros
from tests.support.client import reins


@pytest.fixture(scope="module")
async def server(tmp_path_factory):
    """With no robot."""
    async with reins(None, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def run():
    """Ten seconds of a drive, with a gap in its odometry. The localizer disagrees more and more."""
    t = np.delete(np.arange(200) * 0.05, np.s_[120:131])
    speed = 0.3 + 0.2 * np.sin(t) + 0.01 * t
    return {"t": t, "speed": speed, "x": np.cumsum(speed) * 0.05}


@pytest.fixture(scope="session")
def write_run(run):
    def write(path, form, scale=1):
        messages = []
        for k, (t, speed, x) in enumerate(zip(*run.values(), strict=True)):
            twist = {"twist": {"linear": {"x": speed * scale}}}
            odometry = {"pose": {"pose": {"position": {"x": x}}}, "twist": twist}
            messages.append((t, "/odom", "nav_msgs/msg/Odometry", odometry))
            messages.append((t, "/cmd_vel", "geometry_msgs/msg/Twist", {"linear": {"x": speed}}))
            if k % 10 == 0:
                estimate = {"pose": {"pose": {"position": {"x": x * 0.97, "y": 0.004 * t}}}}
                messages.append((t, "/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", estimate))
        texts = ["=1+1", "-2 m", "@home", 'say "hi", twice\nor é', "\tx"]
        messages += [
            (k + 0.51, "/note", "std_msgs/msg/String", {"data": text}) for k, text in enumerate(texts)
        ]
        return write_ros(path, form, messages)

    return write
