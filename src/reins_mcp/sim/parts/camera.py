"""A colour and depth camera on a mast. It casts one ray for each pixel, so it needs no OpenGL."""

import asyncio
import functools
import io
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.parts.workbench import Workbench
from reins_mcp.sim.places import STATIONS
from reins_mcp.sim.ros.geometry import Pose, transform
from reins_mcp.sim.ros.graph import Publisher
from reins_mcp.sim.ros.payloads import Message

WIDTH, HEIGHT, FRAME = 320, 240, "camera_rgb_optical_frame"
_FOCAL_PX = WIDTH / 2 / math.tan(1.02974 / 2)
_CENTRE_PX = (WIDTH - 1) / 2, (HEIGHT - 1) / 2
_MOUNT, _PITCH = (0.0, 0.0, 0.8), 0.17
_BENCH_PITCH, _BENCH_M, _BENCH_RAD = 1.2, 0.3, 0.8
"""Within this distance and angle of its place at the workbench, the camera looks down."""
_RATE_HZ, _REACH_M, _TILE_M = 5, 12.0, 0.5
_LIGHT = np.array([-0.5, 0.3, 0.81])
_SKY = (0.8, 0.87, 0.95)


@dataclass(frozen=True)
class View:
    """What the camera sees from one pose, by row and column."""

    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]
    """Metres along the optical axis."""
    geoms: NDArray[np.int32]


class Camera(Part):
    """A 320 x 240 RGB-D camera at 5 Hz, which renders only for subscribers and tilts down at the
    workbench.
    """

    def mjcf(self) -> Mjcf:
        """Return the site on the base from which the rays are cast."""
        return Mjcf(base=f'<site name="camera" pos="{" ".join(map(str, _MOUNT))}" euler="0 {_PITCH} 0"/>')

    def start(self) -> None:
        """Advertise the image and camera_info topics, and publish the camera's static transforms."""
        self._node = node = self.sim.node("camera")
        self._outputs: list[tuple[Publisher, Callable[[View], Message]]] = []
        self._drawing: asyncio.Task[None] | None = None
        self._last: tuple[bytes, View] | None = None
        for topic, type_name, make in (
            ("camera_info", "CameraInfo", self._info),
            ("depth/camera_info", "CameraInfo", self._info),
            ("depth/image_raw", "Image", lambda view: _image("32FC1", view.depth)),
            ("image_raw", "Image", lambda view: _image("rgb8", view.colour)),
            ("image_raw/compressed", "CompressedImage", _jpeg),
        ):
            self.offer(node.publisher(f"camera/{topic}", f"sensor_msgs/msg/{type_name}"), make)
        self._pitch = math.nan
        self._tilt(_PITCH)
        self._has_bench = any(isinstance(part, Workbench) for part in self.sim.parts)
        self.sim.node("robot_state_publisher").static_transforms(
            transform("camera_link", "camera_rgb_frame", (0, 0, 0)),
            transform("camera_rgb_frame", FRAME, (0, 0, 0), (-math.pi / 2, 0, -math.pi / 2)),
        )
        self.sim.clock.every(1 / _RATE_HZ, self._start_frame)

    def offer(self, publisher: Publisher, make: Callable[[View], Message]) -> None:
        """Publish `make(view)` for each rendered view, with that view's header."""
        self._outputs.append((publisher, make))

    def reset(self) -> None:
        """Return to the default tilt."""
        self._tilt(_PITCH)

    def _tilt(self, pitch: float) -> None:
        if pitch != self._pitch:
            self._pitch = pitch
            self.sim.physics.model.site("camera").quat[:] = math.cos(pitch / 2), 0, math.sin(pitch / 2), 0
            self.sim.physics.refresh()
            mount = transform("base_link", "camera_link", _MOUNT, (0, pitch, 0))
            self.sim.node("robot_state_publisher").static_transforms(mount)

    def _is_at_bench(self) -> bool:
        x, y, yaw = Pose(*STATIONS["workbench"]).inverse().then(self.sim.part(Base).pose)
        return self._has_bench and math.hypot(x, y) < _BENCH_M and math.cos(yaw) > math.cos(_BENCH_RAD)

    def _start_frame(self) -> None:
        busy = self._drawing and not self._drawing.done()
        if not busy:
            self._tilt(_BENCH_PITCH if self._is_at_bench() else _PITCH)
        if not busy and any(publisher.wanted for publisher, _ in self._outputs):
            site = self.sim.physics.data.site("camera")
            pose = site.xpos.copy(), site.xmat.reshape(3, 3).copy()
            self._drawing = asyncio.create_task(self._publish(self._node.header(FRAME), *pose))

    async def _publish(self, header: Message, origin: NDArray[np.float64], axes: NDArray[np.float64]) -> None:
        pose = np.append(origin, axes).round(5).tobytes() + self.sim.physics.snapshot_scene()
        if self._last is None or self._last[0] != pose:
            self._last = pose, await asyncio.to_thread(self._draw, origin, axes)
        for publisher, make in self._outputs:
            if publisher.wanted:
                publisher.publish({"header": header, **make(self._last[1])})

    def _draw(self, origin: NDArray[np.float64], axes: NDArray[np.float64]) -> View:
        physics, rays = self.sim.physics, _rays() @ axes.T
        depth, geoms, normals = physics.cast(origin, rays, _REACH_M, picture=True)
        depth[depth > _REACH_M] = np.inf
        seen = np.isfinite(depth)
        shade = 0.72 + 0.33 * (normals @ _LIGHT)
        floor = seen & (geoms == physics.model.geom("floor").id)
        tiles = np.floor((origin + rays[floor] * depth[floor, None])[:, :2] / _TILE_M).sum(axis=1) % 2
        shade[floor] *= 1 - 0.1 * tiles
        colour = np.where(seen[:, None], physics.model.geom_rgba[geoms, :3] * shade[:, None], _SKY)
        return View(
            (255 * colour.clip(0, 1)).astype(np.uint8).reshape(HEIGHT, WIDTH, 3),
            depth.astype("<f4").reshape(HEIGHT, WIDTH),
            geoms.reshape(HEIGHT, WIDTH),
        )

    def _info(self, _: View) -> Message:
        (cx, cy), f = _CENTRE_PX, _FOCAL_PX
        matrices = {
            "d": [0] * 5,
            "k": [f, 0, cx, 0, f, cy, 0, 0, 1],
            "r": [1, 0, 0, 0, 1, 0, 0, 0, 1],
            "p": [f, 0, cx, 0, 0, f, cy, 0, 0, 0, 1, 0],
        }
        spelt = {name.upper() if self.sim.ros_version == 1 else name: each for name, each in matrices.items()}
        return {"height": HEIGHT, "width": WIDTH, "distortion_model": "plumb_bob", **spelt}


@functools.cache
def _rays() -> NDArray[np.float64]:
    """Return a ray for each pixel, of length 1 along the camera's x axis, so that distances are depths."""
    rows, columns = np.indices((HEIGHT, WIDTH)).reshape(2, -1)
    left, up = (_CENTRE_PX[0] - columns) / _FOCAL_PX, (_CENTRE_PX[1] - rows) / _FOCAL_PX
    return np.column_stack([np.ones(len(left)), left, up])


def _image(encoding: str, pixels: NDArray[np.uint8] | NDArray[np.float32]) -> Message:
    data = pixels.tobytes()
    return {"height": HEIGHT, "width": WIDTH, "encoding": encoding, "step": len(data) // HEIGHT, "data": data}


def _jpeg(view: View) -> Message:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(view.colour).save(buffer, "JPEG", quality=90)
    return {"format": "rgb8; jpeg compressed bgr8", "data": buffer.getvalue()}
