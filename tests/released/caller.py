"""A client that notes the shape of each answer, under the text of the call."""

import json
from contextlib import asynccontextmanager

from tests.released.shapes import exactly, shape_of, types_of
from tests.support.client import PATIENT, reins
from tests.support.waiting import until

# These differ from run to run.
_VARYING_ARGUMENTS = {
    *("command_id", "goal_id", "execution_id", "plan_id", "confirm_token", "token"),
    *("bag_path", "bag_handle", "output_path", "handle", "rosbridge_uri"),
}
# Programs branch on these values.
_EXACT_KEYS = ("success", "error_code", "done", "rule", "state", "stop_reason")
# A command that is not waited for has its other keys only once it has begun to move the robot.
_KEYS_AT_START = {
    *("success", "done", "state", "progress", "simulated"),
    *("command_id", "goal_id", "execution_id", "result_pending"),
}
# What these keys hold, at any depth, depends on timing or noise. So does whether `warnings` is there.
_UNSTEADY_KEYS = {
    "last_feedback": "null|object",
    "missing": {},
    **{key: [] for key in ("subscriptions", "active_subscriptions", "notifications", "recommendations")},
    **dict.fromkeys(("peak_time_sec", "rise_time_sec", "frequency_hz", "rate_hz"), "null|number"),
    **dict.fromkeys(("settling_time_sec", "threshold_settling_time_sec"), "null|number"),
    "output_at_crossing_pct": "null|number",
    # Whether the robot is at rest is null if the readings come late.
    **dict.fromkeys(("stopped", "base", "navigation", "gimbal", "arm", "chassis"), "boolean|null"),
}
# With a live gimbal, noise decides which model fits and whether a step settles. The analyses of a CSV log
# hold these keys instead.
_LIVE_ANALYSES = ("tune_pid", "analyze_gimbal_pid", "diagnose_gimbal_tuning")
_NOISY_KEYS = {
    *("time_constants_sec", "natural_hz", "damping"),
    *("against_setpoint", "final_value", "steady_state_error"),
}


def result_shape(result, without=()):
    """What a result promises to a program."""
    exact = [key for key in _EXACT_KEYS if isinstance(result.get(key), str | bool)]
    if result.get("done") is False:
        exact = [key for key in exact if key in ("success", "done")]
    return _steady(shape_of(result), without) | {key: exactly(result[key]) for key in exact}


def _steady(shape, without=()):
    if isinstance(shape, list):
        return [_steady(each, without) for each in shape]
    if not isinstance(shape, dict):
        return shape
    steady = {}
    for key, each in shape.items():
        is_unsteady = key in _UNSTEADY_KEYS and types_of(each) <= types_of(_UNSTEADY_KEYS[key])
        if key != "warnings" and key not in without:
            steady[key] = _UNSTEADY_KEYS[key] if is_unsteady else _steady(each, without)
    return steady


class Caller:
    """A call is known by its text. So one that is edited or removed counts as a released call that broke."""

    def __init__(self, server):
        self.server = server
        self.shapes = {}

    def note(self, name, arguments, shape):
        shown = {key: "*" if key in _VARYING_ARGUMENTS else value for key, value in arguments.items()}
        first = text = f"{name}({', '.join(f'{key}={value!r}' for key, value in shown.items())})"
        count = 1
        while text in self.shapes:
            count += 1
            text = f"{first} #{count}"
        self.shapes[text] = shape

    async def ok(self, tool, /, **arguments):
        result = await self._call(tool, arguments)
        assert result["success"], (tool, result)
        return result

    async def fails(self, code, tool, /, **arguments):
        result = await self._call(tool, arguments)
        assert (result["success"], result.get("error_code")) == (False, code), (tool, result)
        return result

    async def confirmed(self, tool, /, **arguments):
        pending = await self.fails("PENDING_CONFIRMATION", tool, **arguments)
        return await self.ok(tool, **arguments, confirm_token=pending["confirm_token"])

    async def read(self, template, **parts):
        result = await self.server.resource(template.format(**parts))
        assert result["success"], (template, result)
        self.shapes[template] = result_shape(result)

    async def list_tools(self):
        tools = (await self.server.client.list_tools(cache_mode="bypass")).tools
        self.shapes["tools/list"] = {tool.name: "object" for tool in tools}

    def note_audit(self):
        """Note the keys of each kind of entry that is on disk. Users' own programs read those files."""
        entries = [
            {key: {} if key in ("arguments", "result") else value for key, value in entry.items()}
            for entry in self.server.audit()
        ]
        for event in sorted({entry["event"] for entry in entries}):
            (shape,) = shape_of([entry for entry in entries if entry["event"] == event])
            self.shapes[f"audit entry {event}"] = _steady(shape)

    async def until(self, tool, condition=lambda result: True, /, **arguments):
        """Repeat a call, without noting it, until it succeeds with a result that meets the condition."""

        async def fitting_reply():
            reply = await self.server.client.call_tool(tool, arguments)
            result = _result(reply)
            return reply if result["success"] and condition(result) else None

        return await until(fitting_reply, f"{tool} to give the expected result")

    async def once(self, tool, condition, /, **arguments):
        """Note the first result that meets the condition."""
        self._note_reply(tool, arguments, await self.until(tool, condition, **arguments))

    async def _call(self, tool, arguments):
        return self._note_reply(tool, arguments, await self.server.client.call_tool(tool, arguments))

    def _note_reply(self, tool, arguments, reply):
        result = _result(reply)
        shape = result_shape(result, _NOISY_KEYS if tool in _LIVE_ANALYSES else ())
        if arguments.get("wait_sec") == 0 or arguments.get("wait_for_result") is False:
            shape = {key: each for key, each in shape.items() if key in _KEYS_AT_START}
        # The parts of MCP's reply that lie beside the text.
        beside = {
            "(image)": any(block.type == "image" for block in reply.content),
            "(structuredContent)": reply.structured_content is not None,
        }
        shape |= {name: "object" for name, is_there in beside.items() if is_there}
        if not result["success"]:
            shape["(isError)"] = exactly(bool(reply.is_error))
        self.note(tool, arguments, shape)
        return result


def _result(reply):
    return json.loads(next(block.text for block in reply.content if block.type == "text"))


@asynccontextmanager
async def caller(folder, rig=None, **settings):
    async with reins(rig, folder, safety=PATIENT, **settings) as server:
        yield Caller(server)
