"""A shelf on the wall, with a tray and a loose block. Only friction holds the block in the gripper.

It is above the lidar's plane, and so not on the map.
"""

import math
from argparse import Namespace
from collections.abc import Callable
from random import Random
from typing import Any

import mujoco
import numpy as np

from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.parts.room import Solid

TOP_M = 0.17
_BLOCK_M, _BLOCK_KG = (0.03, 0.03, 0.04), 0.03
_TRAY_M, _RIM_M, _SHEET_M = 0.13, 0.012, 0.003
_SHELF = Solid("workbench", (-2.5, -2.21), (0.85, 1.55), (TOP_M - 0.02, TOP_M), ".62 .48 .3")
_BLOCK_AT, _TRAY_AT = (-2.285, 1.12), (-2.29, 1.27)
_NEAR_M, _AT_REST = 0.8, 1e-3
_EVERYTHING = 7
"""The contact bits of the room, the robot and the floor."""


def _tray() -> str:
    half, wall = _TRAY_M / 2, _SHEET_M
    spans = [((-half, half), (-half, half), (0, _SHEET_M))]
    for side in ((-half, wall - half), (half - wall, half)):
        spans += [(side, (-half, half), (0, _RIM_M)), ((-half, half), side, (0, _RIM_M))]
    geoms = "".join(Solid("tray", *span, ".2 .55 .6").mjcf(index) for index, span in enumerate(spans))
    return f'<body name="tray" mocap="true">{geoms}</body>'


class Workbench(Part):
    """The shelf, tray and block, for pick and place."""

    step_sec = 0.02

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require the built-in room."""
        return super().wanted(options) and not options.map

    def mjcf(self) -> Mjcf:
        """Return the fixed shelf, a tray that only orders move, and the block as a free body."""
        # A contact's stiffness goes by mass, so a light thing needs a hard one not to sink into the fingers.
        block = (
            f'<body name="block"><freejoint name="block"/><geom name="block" type="box" rgba=".9 .75 .1 1" '
            f'size="{" ".join(str(side / 2) for side in _BLOCK_M)}" mass="{_BLOCK_KG}" '
            'priority="1" condim="4" solref=".004 1" solimp=".99 .999 .001" '
            f'contype="{_EVERYTHING}" conaffinity="{_EVERYTHING}"/></body>'
        )
        return Mjcf(world=_SHELF.mjcf(0) + _tray() + block)

    def start(self) -> None:
        """Look up the block and the tray in MuJoCo."""
        model, data = self.sim.physics.model, self.sim.physics.data
        self._base, self._block, self._geom = self.sim.part(Base), data.joint("block"), model.geom("block")
        self._tray, self._force = (
            data.mocap_pos[model.body("tray").mocapid[0]],
            data.body("block").xfrc_applied,
        )

    def reset(self) -> None:
        """Lay out the block and the tray for `--seed`."""
        self._lay_out(self.sim.options.seed)

    def step(self) -> None:
        """Switch the block's contacts off while it rests far from the robot, as they cost time in
        every step.
        """
        self.awake = float(np.abs(self._block.qvel).max()) > _AT_REST
        is_live = self.awake or math.dist(self._base.pose[:2], self._block.qpos[:2]) < _NEAR_M
        self._geom.contype[0] = self._geom.conaffinity[0] = _EVERYTHING * is_live
        self._force[2] = 0 if is_live else -_BLOCK_KG * self.sim.physics.model.opt.gravity[2]
        if not is_live:
            self._block.qvel[:] = 0

    def state(self) -> dict[str, Any]:
        """Return the positions of the block and the tray in the room, and whether the block is in
        the tray.
        """
        offset = self._block.qpos[:3] - self._tray
        is_in = np.abs(offset[:2]).max() < _TRAY_M / 2 - _BLOCK_M[0] / 2 and 0 < offset[2] < _BLOCK_M[2] * 0.7
        return {
            "block": self._block.qpos[:3].tolist(),
            "tray": self._tray.tolist(),
            "block_in_tray": bool(is_in),
        }

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `workbench`, which lays both out for a seed, and `block`, which places the block."""
        return {"workbench": self._lay_out, "block": self._put_block}

    def _lay_out(self, seed: int) -> None:
        """Seed 0 is the plain layout. Others shift both things, turn the block, and may swap their sides."""
        random, spread = Random(seed), float(seed != 0)
        middle, side = sum(_SHELF.y) / 2, random.choice([1, -1]) if seed else 1
        block, tray = (
            (
                x + spread * random.uniform(-0.015, 0.015),
                middle + side * (y - middle + spread * random.uniform(-0.02, 0.02)),
            )
            for x, y in (_BLOCK_AT, _TRAY_AT)
        )
        self._tray[:] = *tray, TOP_M
        self._put_block(*block, TOP_M + _BLOCK_M[2] / 2, spread * random.uniform(-math.pi, math.pi))

    def _put_block(self, x: float, y: float, z: float, yaw: float = 0.0) -> None:
        self._block.qpos[:3], self._block.qvel[:] = (x, y, z), 0
        mujoco.mju_axisAngle2Quat(self._block.qpos[3:], np.array([0.0, 0.0, 1.0]), yaw)
        self.step()
        self.sim.physics.refresh()
