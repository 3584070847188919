"""Turn two simulated robots at the same time, with asyncio."""

import asyncio

import reins_mcp


async def main() -> None:
    async with reins_mcp.connect({"left": "sim", "right": "sim:ros1"}) as fleet:
        results = await asyncio.gather(
            fleet.move(direction="rotate_left", angle_deg=30, robot="left"),
            fleet.move(direction="rotate_right", angle_deg=30, robot="right"),
        )
        for result in results:
            print(f"{result['robot']} turned {abs(result['angle_turned_deg']):.0f} degrees.")
        print(f"All at rest: {(await fleet.stop())['stopped']}.")


asyncio.run(main())
