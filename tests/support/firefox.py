"""Debian's Firefox, driven over WebDriver BiDi. Playwright drives only its own build."""

import asyncio
import itertools
import json
import re
import shutil
from contextlib import asynccontextmanager

import pytest
from websockets.asyncio.client import connect

from tests.support.waiting import until


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self.context = socket, itertools.count(), None

    async def send(self, method, **params):
        await self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(await self._socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    async def value(self, expression):
        script = {"expression": f"JSON.stringify({expression}) ?? 'null'", "awaitPromise": False}
        answer = await self.send("script.evaluate", **script, target={"context": self.context})
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    async def until_text(self, selector, text):
        shown = f"document.querySelector({selector!r})?.innerText"

        async def has_it():
            return text in (await self.value(shown) or "")

        await until(has_it, f"{text!r} in {selector}")

    async def click(self, selector):
        found = f"document.querySelector({selector + ':not([aria-disabled=true])'!r})"
        box = await until(lambda: self.value(f"{found}?.getBoundingClientRect()"), selector)
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": [{"type": "pointerMove", **middle}, *presses]}
        await self.send("input.performActions", context=self.context, actions=[mouse])


@asynccontextmanager
async def firefox_at(url, folder):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not installed")
    folder.mkdir()
    (folder / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    with (log := folder / "log").open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *(program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"),
            stdout=output,
            stderr=output,
            env={"HOME": str(folder), "PATH": "/usr/bin:/bin"},
        )
    try:
        address = await until(lambda: re.search(r"listening on (ws://\S+)", log.read_text()), "Firefox", 90)
        async with connect(f"{address[1]}/session", proxy=None, ping_interval=None) as socket:
            await (tab := Tab(socket)).send("session.new", capabilities={})
            tab.context = (await tab.send("browsingContext.create", type="tab"))["context"]
            size = {"width": 1200, "height": 1000}
            await tab.send("browsingContext.setViewport", context=tab.context, viewport=size)
            await tab.send("browsingContext.navigate", context=tab.context, url=url, wait="complete")
            yield tab
    finally:
        process.kill()
        await process.wait()
