"""The MuJoCo model that the parts make together."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from reins_mcp.sim.clock import TICK_SEC, ticks
from reins_mcp.sim.mjcf import Mjcf

BASE_LINK_HEIGHT_M = 0.010
_ROOM_GROUPS = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)

_MODEL = """
<mujoco model="reins">
  <compiler angle="radian"/>
  <option timestep="{tick}" integrator="implicitfast"/>
  <default>
    <geom contype="1" conaffinity="2"/>
    <default class="robot"><geom group="2" contype="2" conaffinity="1"/></default>
  </default>
  <worldbody>
    {world}
    <body name="base_link" pos="0 0 {height}" childclass="robot">{base}</body>
  </worldbody>
  {sections}
</mujoco>
"""


class PhysicalPart(Protocol):
    """What physics uses of a `Part`."""

    step_sec: ClassVar[float | None]
    awake: bool

    def mjcf(self) -> Mjcf:
        """Return what the part adds to the MuJoCo model."""

    def step(self) -> None:
        """Read MuJoCo's data and set its controls. This is called every `step_sec`."""


class Physics:
    """The MuJoCo model compiled from all parts, and its state."""

    def __init__(self, parts: Sequence[PhysicalPart]) -> None:
        shares = [part.mjcf() for part in parts]
        text = _MODEL.format(
            tick=TICK_SEC,
            height=BASE_LINK_HEIGHT_M,
            world="".join(share.world for share in shares),
            base="".join(share.base for share in shares),
            sections="".join(share.sections for share in shares),
        )
        self.model = mujoco.MjModel.from_xml_string(text)
        self.data = mujoco.MjData(self.model)
        self._scenery = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self._scenery)
        self._parts = parts
        self._steps = [(ticks(part.step_sec), part.step) for part in parts if part.step_sec]
        self.refresh()

    def integrate(self, start: int, end: int) -> None:
        """Step MuJoCo and the parts from tick `start` to tick `end`. Do nothing if no part is awake."""
        if not any(part.awake for part in self._parts):
            return
        for tick in range(start, end):
            for period, step in self._steps:
                if tick % period == 0:
                    step()
            mujoco.mj_step(self.model, self.data)

    def reset(self) -> None:
        """Reset MuJoCo's data to the model's defaults."""
        mujoco.mj_resetData(self.model, self.data)

    def refresh(self) -> None:
        """Work out the poses of bodies after `qpos` was set by hand."""
        mujoco.mj_forward(self.model, self.data)

    def snapshot_scene(self) -> bytes:
        """Update the snapshot of the room that images are rendered from.

        Return the positions of its geoms as bytes, so that the caller can tell whether anything has moved.
        """
        self._scenery.qpos[:], self._scenery.mocap_pos[:] = self.data.qpos, self.data.mocap_pos
        mujoco.mj_kinematics(self.model, self._scenery)
        return bytes(self._scenery.geom_xpos[self.model.geom_group == 0].round(4).tobytes())

    def cast(
        self,
        origin: NDArray[np.float64],
        directions: NDArray[np.float64],
        reach: float,
        picture: bool = False,
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.float64]]:
        """Cast rays from `origin` into the room. Return their distances, the geoms hit, and the normals.

        A distance is a multiple of its direction vector's length, or inf if nothing is hit within `reach`.
        The normals are computed only with `picture`. Such a call reads the copy made by `snapshot_scene`, so
        it may come from another thread.
        """
        count = len(directions)
        distances, geoms = np.empty(count), np.empty(count, dtype=np.int32)
        surface = np.empty(3 * count if picture else 0)
        mujoco.mj_multiRay(
            *(
                self.model,
                self._scenery if picture else self.data,
                origin,
                directions.ravel(),
                _ROOM_GROUPS,
                True,
                -1,
            ),
            *(geoms, distances, surface if picture else None, count, reach),
        )
        distances[geoms < 0] = np.inf
        return distances, geoms, surface.reshape(-1, 3)
