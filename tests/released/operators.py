"""The operator's side of a server: its HTTP routes, its channel, its console and the commands for them."""

import asyncio
import itertools
import json
from urllib.parse import urlsplit

import httpx2
from websockets.asyncio.client import connect

from tests.released.caller import Caller, result_shape
from tests.released.shapes import exactly, shape_of
from tests.support.client import PATIENT
from tests.support.http import TOKEN, reins_over_http
from tests.support.waiting import PATIENCE_SEC

MOVE = {"direction": "forward", "distance_m": 0.5}
# The map is drawn at low priority, which on a busy machine can take as long as get_map's deadline.
_ANSWER_SEC = 100


async def operator(folder):
    """The built-in simulator in `real` mode, so that each write waits for a person."""
    settings = {"mode": "real", "target": {"url": "sim"}, "safety": PATIENT}
    async with (
        reins_over_http(None, folder, env={"REINS_HTTP_TOKEN": TOKEN}, **settings) as served,
        served.client(TOKEN) as server,
        httpx2.AsyncClient(trust_env=False, timeout=PATIENCE_SEC) as http,
    ):
        robot = Caller(server)
        status = (await http.post(served.url, json={})).status_code
        robot.shapes[f"POST {urlsplit(served.url).path} without REINS_HTTP_TOKEN=its value"] = exactly(status)
        await robot.until("get_state", lambda state: state["battery"], frame="map")

        channel = _channel(robot)
        await _decide(robot, channel)
        link = urlsplit((await channel("console", port=0))["links"][0])
        for path in ("/", "/index.html"):
            page = await http.get(f"http://{link.netloc}{path}")
            found = {"status": page.status_code, "type": page.headers["Content-Type"].partition(";")[0]}
            robot.shapes[f"GET {path}"] = exactly(found)
        async with connect(
            f"ws://{link.netloc}/socket", origin=f"http://{link.netloc}", proxy=None
        ) as socket:
            await _use_console(robot, socket, link.fragment)
        await _use_commands(robot)
        robot.note_audit()
    return robot.shapes


def _channel(robot):
    (path,) = (robot.server.home / "servers").glob("*.json")
    card = json.loads(path.read_text())
    robot.shapes["servers/PID.json"] = shape_of(card)

    async def ask(op, **request):
        reader, writer = await asyncio.open_connection("127.0.0.1", card["port"])
        writer.write(json.dumps({"op": op, **request, "secret": card["secret"]}).encode() + b"\n")
        answer = json.loads(await asyncio.wait_for(reader.readline(), PATIENCE_SEC))
        writer.close()
        robot.note(f"channel {op}", request, result_shape(answer))
        return answer

    return ask


async def _pending(robot):
    result = await robot.server.fails("PENDING_CONFIRMATION", "move", **MOVE)
    return result["confirm_token"]


async def _decide(robot, ask):
    """The operations that the channel and the console have in common."""
    token = await _pending(robot)
    await ask("pending")
    await ask("deny", token=token)
    await ask("approve", token=await _pending(robot), grant_sec=60)
    await ask("revoke")
    await ask("approve", token="000000", grant_sec=0)
    await ask("stop")


async def _use_console(robot, socket, code):
    ids = itertools.count(1)

    async def receive():
        return json.loads(await asyncio.wait_for(socket.recv(), PATIENCE_SEC))

    async def ask(op, **request):
        number = next(ids)
        await socket.send(json.dumps({"id": number, "op": op, **request}))
        async with asyncio.timeout(_ANSWER_SEC):
            while (message := await receive()).get("id") != number:
                pass
        robot.note(f"console {op}", request, result_shape(message["answer"]))

    token = await _pending(robot)
    await socket.send(f"{code} ")
    robot.shapes["console greeting"] = shape_of(await receive())
    robot.shapes["console overview"] = shape_of(await receive())
    await ask("preview", token=token)
    for view in ("state", "camera", "map"):
        await ask("look", at=view)
    await _decide(robot, ask)
    await ask("stop", latch=True)
    await ask("release")


async def _use_commands(robot):
    async def run(*words, token=None, typed=None):
        status, _ = await robot.server.operator(*words, *filter(None, [token]), typed=typed)
        robot.note(f"reins-mcp {' '.join(words)}", {"token": token, "typed": typed}, exactly(status))

    await run("deny", token=await _pending(robot))
    await run("approve", token=await _pending(robot), typed="n\n")
    await run("approve", "--for", "10m", token=await _pending(robot), typed="y\n")
    await run("console", "--no-browser", typed="")
    await run("stop", "--latch")
    await robot.fails("SAFETY_REJECTED", "move", **MOVE)
