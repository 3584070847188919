"""Photograph the console, with the simulator behind it. `make screenshot` runs this for the README."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from playwright.async_api import expect

from tests.support.browser import PHONE, chromium, console_page
from tests.support.client import reins

DESKTOP = {"viewport": {"width": 1240, "height": 990}}


async def frame_to_jpeg(path: Path, folder: Path, options: dict[str, object]) -> None:
    async with (
        chromium() as browser,
        reins(None, folder, mode="real", target={"url": "sim"}) as server,
        console_page(browser, server, **options) as page,
    ):
        await server.call("move", direction="forward", distance_m=1, speed_mps=2)
        for picture in ("#camera img", "#map img"):
            await expect(page.locator(picture)).to_be_visible()
        await server.call("navigate", place="kitchen")
        await expect(page.locator(".ticket svg")).to_be_visible()
        await asyncio.sleep(5)  # For the map to be drawn again, with the path.
        await expect(page.locator(".approve")).to_be_enabled()
        await page.screenshot(path=path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--phone", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(frame_to_jpeg(args.path, Path(home), PHONE if args.phone else DESKTOP))
