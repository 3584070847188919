"""The command line: what its help offers, and what its commands print and return."""

import json
import re

from tests.released.caller import result_shape
from tests.released.shapes import exactly, shape_of
from tests.support.client import run_cli

_WIDE = {"COLUMNS": "10000"}
# Their help does not list their choices, but their refusal of a wrong one does.
_UNLISTED_CHOICES = (("sim", "--without"),)


async def flags(folder):
    helps = await _helps(folder)
    schemas = {command: usage_schema(text.splitlines()[0]) for command, text in helps.items()}
    for command, flag in _UNLISTED_CHOICES:
        _, refusal = await run_cli(command, flag, "?", home=folder)
        choices = re.findall(r"\w+", refusal.rpartition("choose from")[2])
        schemas[f"reins-mcp {command}"]["properties"][flag]["items"] = {"enum": choices}
    return schemas


async def commands(folder):
    shapes = {}
    for command, text in (await _helps(folder)).items():
        for flag, default in re.findall(r"(?m)^  (--[\w-]+).*(?:\n {4,}.*)?\(default: ([^\s,;)]+)", text):
            shapes[f"the default of {command} {flag}"] = exactly(default)

    async def run(*words, answer=None):
        status, output = await run_cli(*words, home=folder / "home")
        shape = {"status": exactly(status)} | ({"output": answer(output)} if answer else {})
        shapes[" ".join(("reins-mcp", *words))] = shape

    def result(output):
        return result_shape(json.loads(output))

    def client_entry(output):
        return shape_of(json.loads(output[output.index('{\n  "mcpServers"') :]))

    await run("--version", answer=lambda output: exactly(output.split()[0]))
    await run("call", "get_capabilities", "--target", "none", answer=result)
    await run("call", "get_command_status", '{"command_id": "0"}', "--target", "none", answer=result)
    await run("doctor", "--target", "none", answer=client_entry)
    await run("--target", "nowhere")
    await run("stop")
    return shapes


async def _helps(folder):
    async def help_of(*command):
        status, text = await run_cli(*command, "--help", home=folder, env=_WIDE)
        assert status == 0, text
        return text

    top = await help_of()
    listed = re.findall(r"(?m)^    ([\w-]+)", top.partition("COMMAND\n")[2])
    return {"reins-mcp": top} | {f"reins-mcp {command}": await help_of(command) for command in listed}


def usage_schema(usage):
    """Argparse's usage line as a JSON Schema, in which each flag or position holds a list of words."""
    words = usage[usage.index("[") :].replace(" | ", "] [")
    properties, required, position = {}, [], 0
    value = r"(?: (?:[^\s\[\]-][^\s\[\]]*|\[[^\s\[\]-][^\[\]]*\](?=\])))*"
    for bracket, flag, values, word in re.findall(rf"(\[?)(?:(-[\w-]+)({value})|([^\s\[\]]+))\]?", words):
        if word == "...":
            continue
        position += not flag
        name = flag or f"position {position}"
        properties[name] = _words_schema(values if flag else word)
        required += [] if bracket else [name]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _words_schema(text):
    schema = {"type": "array", "minItems": len(text.partition("[")[0].split())}
    if "..." not in text:
        schema["maxItems"] = len(text.split())
    if choices := re.search(r"\{(.*?)\}", text):
        schema["items"] = {"enum": choices[1].split(",")}
    return schema
