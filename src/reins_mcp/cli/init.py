"""`reins-mcp init`: ask a robot what it has, and write settings and an MCP client's entry for it."""

import argparse
import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from reins_mcp.cli.client_entry import client_configuration, tool_flags
from reins_mcp.cli.doctor import heading, list_components
from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.errors import InvalidArgumentError, NotReadyError, ReinsError
from reins_mcp.terminal import printable

if TYPE_CHECKING:
    from reins_mcp.cli.first_settings import FoundRobot
    from reins_mcp.robot.robot import Robot
    from reins_mcp.settings.sections import Settings
    from reins_mcp.toolsets.fleet import Fleet

_ANSWER_SEC = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `init`."""
    add_robot_options(parser)
    parser.add_argument(
        "--folder", default=".", metavar="DIR", help="where to write the files (default: the current folder)"
    )


def run(args: argparse.Namespace) -> int:
    """Write `reins.yaml` and `mcp.json`, and exit. Raises, and writes neither, if one cannot be made."""
    from reins_mcp.cli.first_settings import settings_text
    from reins_mcp.settings.loading import override
    from reins_mcp.toolsets.catalogue import Catalogue

    folder = Path(os.path.expanduser(args.folder)).absolute()  # noqa: PTH111 (Path's raises for `~nobody`)
    config, entry = folder / "reins.yaml", folder / "mcp.json"
    if taken := [path for path in (config, entry) if os.path.lexists(path)]:
        raise _already_there(taken)
    robots = settings_from(args)
    Catalogue(args.toolsets, args.names)  # Refuses names with which the entry would not start.

    async def write(fleet: "Fleet") -> int:
        import asyncio

        answers = await asyncio.gather(*map(_ask, fleet.robots, robots))
        found = [robot for answer in answers for robot in answer]
        text = settings_text(found)
        _require_loadable(text)
        client = client_configuration(robots, [("--config", str(config)), *tool_flags(args)])
        create_all({config: text, entry: client + "\n"})
        _report(found, config, entry)
        return 0

    run_and_exit([override(each, "target", "mode", "readonly", "init") for each in robots], write, 130)


async def _ask(robot: "Robot", settings: "Settings") -> list["FoundRobot"]:
    """The robot at one target, or one for each namespace if its graph holds several."""
    import asyncio

    from reins_mcp.cli.first_settings import FoundRobot
    from reins_mcp.robot.component import own_components
    from reins_mcp.robot.namespaces import robot_namespaces
    from reins_mcp.settings.addresses import is_within
    from reins_mcp.settings.loading import override

    target = settings.target
    failure = f"Nothing was written, because Reins could not ask {target.name or 'the robot'} what it has."
    try:
        await asyncio.wait_for(robot.discovery.current(), _ANSWER_SEC)
    except TimeoutError:
        raise NotReadyError(
            f"{failure} It gave no answer in {_ANSWER_SEC} s.", "Check the network and the robot's load."
        ) from None
    except ReinsError as error:
        raise NotReadyError(printable(f"{failure} {error}"), printable(error.remediation)) from error
    components = [each.describe() for each in own_components(robot)]
    # Settings that name a command topic are about one robot, whatever else is in its graph.
    is_chosen = target.namespace or settings.base.cmd_vel_topic or settings.components
    found = []
    for name, space in ({} if is_chosen else robot_namespaces(robot)).items():
        own = override(settings, "target", "namespace", space, "The robot's namespace")
        own = override(own, "target", "name", f"{target.name}_{name}" if target.name else name, "Its name")
        inside = [each for each in components if any(is_within(topic, space) for topic in each["commands"])]
        found.append(FoundRobot(own, inside))
    return found or [FoundRobot(settings, components)]


def _require_loadable(text: str) -> None:
    from reins_mcp.settings.loading import load_robots

    with tempfile.TemporaryDirectory(prefix="reins-init-") as folder:
        (draft := Path(folder, "reins.yaml")).write_text(text, encoding="utf-8")
        try:
            load_robots({}, str(draft))
        except ReinsError as error:
            problem = printable(str(error).replace(str(draft), draft.name))
            raise InvalidArgumentError(
                f"Nothing was written, because the settings for what was found would not load. {problem}",
                "Give --config a file that names the robots under `robots:`.",
            ) from error


def create_all(texts: Mapping[Path, str]) -> None:
    """Create every file or none, and replace nothing.

    Only their owner can read them, since an address, a header or a variable may hold a secret.
    """
    with ExitStack() as undo:
        for path, text in texts.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                undo.callback(path.unlink, missing_ok=True)
                with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                if isinstance(error, FileExistsError) and os.path.lexists(path):
                    raise _already_there([path]) from error
                raise InvalidArgumentError(
                    f"Nothing was written, because {path} cannot be created: {error.strerror}.",
                    "Give --folder a folder in which you can write.",
                ) from error
        undo.pop_all()


def _already_there(paths: Sequence[Path]) -> InvalidArgumentError:
    exist = "exists" if len(paths) == 1 else "exist"
    return InvalidArgumentError(
        f"Nothing was written, because {' and '.join(map(str, paths))} already {exist}.",
        "init overwrites nothing. Give another --folder, or move what is there.",
    )


def _report(found: Sequence["FoundRobot"], config: Path, entry: Path) -> None:
    for robot in found:
        print(heading(robot.settings))
        nothing = [
            "\nNo component was found, so every limit was set low. Check that the drivers run, and on",
            "ROS 2 that `target.env` has its ROS_DOMAIN_ID. Then delete the two files, and run init again.",
        ]
        print(*(list(list_components(robot.components)) or nothing), "", sep="\n")
    print(f"Wrote {config}: the settings, with low limits. Read it before anything moves.")
    print(f"Wrote {entry}: the entry for your MCP client's configuration.")
    print(f"To check the robot: reins-mcp doctor --config {shlex.quote(str(config))}")
