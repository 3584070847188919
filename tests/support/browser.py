"""Headless Chromium, and the console in it."""

import re
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.waiting import PATIENCE_SEC

expect.set_options(timeout=1000 * PATIENCE_SEC)
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@asynccontextmanager
async def chromium(program="chromium"):
    if not (program := shutil.which(program)):
        pytest.skip("chromium is not installed")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        try:
            yield browser
        finally:
            await browser.close()


async def console_link(server, *words):
    """The link that a person at a terminal is given."""
    status, output = await server.operator("console", "--no-browser", *words, typed="")
    assert status == 0, output
    return re.search(r"http://\S+", output)[0]


@asynccontextmanager
async def console_page(browser, server, before=None, **options):
    """The console, connected. A script error or a request to anywhere else fails the test."""
    link, faults = await console_link(server), []
    async with await browser.new_context(**options) as context:
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(link.partition("#")[0]) or faults.append(r.url))
        if before:
            await page.add_init_script(before)
        await page.goto(link)
        await expect(page.locator("#mode")).to_be_visible()
        yield page
    assert not faults
