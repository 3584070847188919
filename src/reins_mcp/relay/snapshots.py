"""One camera frame when Reins asks for it, made smaller here, so that the rest never cross the link."""

from __future__ import annotations

import threading
import time
from collections import deque

from .frames import Frame
from .ros import Ros

IDLE_SEC = 10.0
SHRINK_OVER_BYTES = 2**19
# The bytes of a group of pixels that can stand alone, and how many pixels it has.
_GROUPS = {
    **dict.fromkeys(("rgb8", "bgr8", "8uc3"), (3, 1)),
    **dict.fromkeys(("rgba8", "bgra8", "8uc4"), (4, 1)),
    **dict.fromkeys(("mono8", "8uc1"), (1, 1)),
    **dict.fromkeys(("yuv422", "uyvy", "yuv422_yuy2", "yuyv"), (4, 2)),
}


def shrink(image: Frame, least_width: int) -> Frame:
    """Scale a large raw image down by keeping every nth pixel, to no less than about `least_width`.

    Depth images and Bayer mosaics are returned whole.
    """
    group, pixels = _GROUPS.get(str(image.get("encoding")).lower(), (0, 0))
    if not group or len(image["data"]) <= SHRINK_OVER_BYTES or (every := image["width"] // least_width) < 2:
        return image
    data, across, down = image["data"], image["width"] // pixels // every, image["height"] // every
    step = max(image["step"], image["width"] // pixels * group)
    if not (across and down) or len(data) < step * image["height"]:
        return image
    used = across * every * group
    rows = b"".join(data[row * every * step : row * every * step + used] for row in range(down))
    small = bytearray(across * down * group)
    for offset in range(group):
        small[offset::group] = rows[offset :: every * group]
    return {**image, "width": across * pixels, "height": down, "step": across * group, "data": bytes(small)}


class _Camera:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.latest: Frame | None = None
        self.fresh_since = 0.0
        """When its stamp first came: a driver that repeats its last frame gives nothing new."""
        self.wanted_until = 0.0
        self._arrivals: deque[float] = deque(maxlen=16)

    def deliver(self, message: Frame) -> None:
        with self.changed:
            self._arrivals.append(time.monotonic())
            stamp = message["header"]["stamp"]
            if not (self.latest and any(stamp.values()) and stamp == self.latest["header"]["stamp"]):
                self.fresh_since = self._arrivals[-1]
            self.latest = message
            self.changed.notify_all()

    def is_current(self) -> bool:
        """Whether the latest frame is at most two periods old, or the topic has shown no rhythm."""
        if len(self._arrivals) < 3:
            return self.latest is not None
        period = (self._arrivals[-1] - self._arrivals[0]) / (len(self._arrivals) - 1)
        return time.monotonic() - self._arrivals[-1] <= 2 * period


class Snapshots:
    """Takes single camera frames. A camera stays subscribed for a while, so the next one comes at once."""

    def __init__(self, ros: Ros) -> None:
        self._ros = ros
        self._lock = threading.Lock()
        self._cameras: dict[tuple[str, str], _Camera] = {}

    def take(self, name: str, type_name: str, least_width: int, timeout_sec: float) -> Frame | None:
        """Return a current frame, or on a timeout the last one, with its age and original size. None if none
        came.
        """
        began, key = time.monotonic(), (name, type_name)
        with self._lock:
            if key not in self._cameras:
                self._cameras[key] = self._follow(key)
            camera = self._cameras[key]
            camera.wanted_until = max(camera.wanted_until, began + timeout_sec + IDLE_SEC)
        with camera.changed:
            camera.changed.wait_for(camera.is_current, timeout_sec)
            image, fresh_since = camera.latest, camera.fresh_since
        if image is None:
            return None
        small = shrink(image, least_width)
        size = None if small is image else [image["width"], image["height"]]
        return {"message": small, "size": size, "fresh_after_sec": fresh_since - began}

    def _follow(self, key: tuple[str, str]) -> _Camera:
        def end_when_idle() -> None:
            while True:
                time.sleep(1)
                with self._lock:
                    if time.monotonic() > camera.wanted_until:
                        del self._cameras[key]
                        cancel()
                        return

        camera = _Camera()
        cancel = self._ros.subscribe(*key, False, camera.deliver)
        threading.Thread(target=end_when_idle, name="snapshots", daemon=True).start()
        return camera
