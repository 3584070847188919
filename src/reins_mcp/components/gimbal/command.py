"""A raw message for the gimbal, held for a time."""

from contextlib import suppress

from reins_mcp.components.gimbal.actuator import GimbalActuator
from reins_mcp.components.gimbal.axes import AXES, DIRECT, RATE, TRACK, TRAJ
from reins_mcp.components.gimbal.limits import check_aim, check_turns
from reins_mcp.errors import TransformError
from reins_mcp.links.writes import Publish
from reins_mcp.robot.injection import token_for
from reins_mcp.robot.raw.publishing import HeldMessage
from reins_mcp.robot.transforms import frame_name
from reins_mcp.safety.step import Step

_FRAME = "odom"
_TF_WAIT_SEC = 1.0


class GimbalCommand(HeldMessage):
    """Publishes one GimbalCmd repeatedly for `duration_sec`."""

    def __init__(self, gimbal: GimbalActuator, write: Publish, duration_sec: float) -> None:
        super().__init__(write, duration_sec)
        self._gimbal, self._mode = gimbal, write.message.get("mode", RATE)
        self.step = self._step(gimbal)

    def _step(self, gimbal: GimbalActuator) -> Step:
        message = self.write.message
        kind, unit = ("traj", "rad") if self._mode == TRAJ else ("rate", "rad/s")
        amounts = " and ".join(f"{name} {message.get(f'{kind}_{name}', 0.0):g} {unit}" for name in AXES)
        what = {
            RATE: f"Turn the gimbal at {amounts}",
            TRAJ: f"Point the gimbal at {amounts}, at full speed,",
            DIRECT: f"Point the gimbal at {message.get('target_pos', {}).get('point', 'the origin')}",
        }.get(self._mode, "Let the gimbal follow its tracker's target, which Reins does not know beforehand,")
        sizes = (message.get(f"{kind}_{name}", 0.0) for kind in ("traj", "rate") for name in AXES)
        return Step(
            summary=f"{what} through {self.write.name} for {self.duration_sec:g} s, then hold it with "
            "zero rates.",
            components=(gimbal,),
            names=(self.write.name,),
            writes=(self.write,),
            limited=self._mode != TRACK,
            needs_token=token_for(max(sizes, key=abs)),
        )

    async def check(self) -> None:
        """Read the axes, and refuse a rate, an angle or a target point beyond the joints' limits."""
        gimbal = await self._gimbal.sensed()
        gimbal.check(self.write)
        if self._mode == RATE:
            rates = {name: self.write.message.get(f"rate_{name}", 0.0) for name in AXES}
            check_turns({name: [rate * self.duration_sec] for name, rate in rates.items()}, gimbal.states)
        if self._mode == DIRECT:
            await self._check_target(gimbal)
        self.step = self._step(gimbal)

    async def _check_target(self, gimbal: GimbalActuator) -> None:
        """Refuse a target point that the joints cannot aim at.

        The controller aims from the pitch link. If TF does not have that link, the origin of `odom` is used.
        """
        target, pitch = self.write.message.get("target_pos", {}), gimbal.states["pitch"].joint
        x, y, z = (target.get("point", {}).get(axis, 0.0) for axis in "xyz")
        frame, start = frame_name(target.get("header", {}).get("frame_id", "")) or _FRAME, (0.0, 0.0, 0.0)
        async with gimbal.robot.transforms() as tree:
            point = (
                (x, y, z)
                if frame == _FRAME
                else (await tree.wait(_FRAME, frame, _TF_WAIT_SEC)).apply((x, y, z))
            )
            with suppress(TransformError):
                start = (await tree.wait(_FRAME, pitch.child, _TF_WAIT_SEC)).translation if pitch else start
        check_aim([to - at for at, to in zip(start, point, strict=True)], gimbal.states)
