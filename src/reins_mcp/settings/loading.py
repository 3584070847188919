"""Loading the settings. Flags outrank the environment, which outranks the file.

The mode is an exception: between the environment and the file, the stricter one wins.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from reins_mcp.errors import SettingsError, did_you_mean
from reins_mcp.messages.nesting import MAX_NESTING
from reins_mcp.settings.fleet import member_values, require_distinct
from reins_mcp.settings.sections import MODES_BY_STRICTNESS, Settings

MAX_FILE_BYTES = 2**18
MAX_VALUES = 100_000
# Earlier rows outrank later ones.
ENVIRONMENT = {
    "REINS_TARGET": ("target", "url"),
    "ROSBRIDGE_URL": ("target", "url"),
    "ROBOT_TYPE": ("target", "robot_type"),
    "ROS_DISTRO_SETUP": ("target", "setup"),
    "ROS_MCP_BASE_FRAME": ("base", "frame"),
}
_MODE_VARIABLES = ("REINS_MODE", "TARGET_MODE")
SETTING_VARIABLES = (*ENVIRONMENT, *_MODE_VARIABLES, "ROSBRIDGE_MCP_READONLY", "REINS_CONFIG")
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


def load_settings(
    environment: Mapping[str, str],
    config: str | None = None,
    target: str | None = None,
    mode: str | None = None,
) -> Settings:
    """Combine the file, the environment and the flags. Each is checked alone, so an error names its
    source.
    """
    path = config or environment.get("REINS_CONFIG")
    settings = _from_file(path) if path else Settings()
    for name, (section, key) in reversed(ENVIRONMENT.items()):
        if environment.get(name):
            settings = override(settings, section, key, environment[name], name)
    modes = [settings.target.mode, *_environment_modes(environment)]
    strictest = min(filter(None, modes), key=MODES_BY_STRICTNESS.index, default=None)
    settings = override(settings, "target", "mode", mode or strictest, "--mode")
    return override(settings, "target", "url", target, "--target") if target else settings


def load_robots(
    environment: Mapping[str, str],
    config: str | None = None,
    targets: Sequence[str] = (),
    mode: str | None = None,
) -> list[Settings]:
    """Return the settings of the single robot, or of each robot of a fleet. A target may be `NAME=URL`.

    In a fleet, a mode from the flag or the environment never loosens a robot's own.
    """
    plain, named = _split_targets(targets)
    settings = load_settings(environment, config, plain, mode)
    entries = dict(settings.robots)
    for name, url in named.items():
        own = entries.get(name, {})
        given = override(Settings(), "target", "url", url, f"--target {name}").target.url
        entries[name] = {**own, "target": {**_mapping(own.get("target")), "url": given}}
    if not entries:
        return [settings]
    if plain and all("url" in _mapping(entry.get("target")) for entry in entries.values()):
        raise SettingsError(
            "The --target without a name would apply to no robot: each robot has its own address.",
            "Give it as --target NAME=URL.",
        )
    path = config or environment.get("REINS_CONFIG")
    outer = load_settings({**environment, "REINS_CONFIG": ""}, None, None, mode).target.mode
    shared = settings.model_dump(exclude_unset=True, exclude={"robots"})
    members = {}
    for name, entry in _validate({"robots": entries}, "--target").robots.items():
        if "robots" in entry:
            raise SettingsError(f"robots.{name} cannot hold robots of its own.")
        member = _validate(member_values(shared, name, entry, outer), f"robots.{name}")
        members[name] = _with_files_beside(member, path) if path else member
    require_distinct(members)
    return list(members.values())


def _split_targets(targets: Sequence[str]) -> tuple[str | None, dict[str, str]]:
    """Taking the last of two would drive a robot other than the one that was named first."""
    urls: dict[str, str] = {}
    for target in targets:
        name, url = match.groups() if (match := re.fullmatch(r"([\w-]+)=(.*)", target)) else ("", target)
        if urls.setdefault(name, url) != url:
            raise SettingsError(
                f"--target {f'{name}= ' if name else ''}is given twice.",
                "Give each robot a name of its own: --target NAME=URL.",
            )
    return urls.pop("", None), urls


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def override(settings: Settings, section: str, key: str, value: Any, source: str) -> Settings:
    """The settings with one value replaced, and checked."""
    values = settings.model_dump(exclude_unset=True)
    values.setdefault(section, {})[key] = value
    return _validate(values, source)


def _from_file(path: str) -> Settings:
    return _with_files_beside(_validate(_read(_expanded(path)), path), path)


def _with_files_beside(settings: Settings, path: str) -> Settings:
    """The arm's files are found from the configuration's folder: a client may start Reins in any other."""
    file = _expanded(path).absolute()

    def locate(name: str) -> str:
        return str(file.parent / _expanded(name))

    for key in ("urdf", "srdf", "package_paths"):
        if given := getattr(settings.arm, key):
            found = locate(given) if isinstance(given, str) else tuple(map(locate, given))
            settings = override(settings, "arm", key, found, path)
    return settings


def _expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except (RuntimeError, ValueError):
        raise SettingsError(f"{path} starts in the home of a user who does not exist.") from None


def _environment_modes(environment: Mapping[str, str]) -> list[Any]:
    modes: list[Any] = [
        override(Settings(), "target", "mode", environment[name], name).target.mode
        for name in _MODE_VARIABLES
        if environment.get(name)
    ]
    switch = environment.get("ROSBRIDGE_MCP_READONLY", "").strip().lower() or "false"
    if switch not in _SWITCH:
        raise SettingsError(f"ROSBRIDGE_MCP_READONLY is {switch!r}; it must be true or false.")
    return [*modes, "readonly" if _SWITCH[switch] else None]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML would settle silently in favour of the last."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases let a few lines stand for billions of values, so they are counted before they are made."""
        pending, count = [(node, 0)], 0
        while pending:
            parent, depth = pending.pop()
            children = [] if isinstance(parent, yaml.ScalarNode) else parent.value
            if isinstance(parent, yaml.MappingNode):
                children = [part for pair in children for part in pair]
            pending += [(child, depth + 1) for child in children]
            if (count := count + len(children)) > MAX_VALUES or depth > MAX_NESTING:
                problem = f"it is over the limit of {MAX_VALUES} values, nested {MAX_NESTING} deep"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=parent.start_mark)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    """Parse a YAML file. Raises SettingsError if it is unreadable, invalid, too large or too deeply
    nested.
    """
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is over the limit of {MAX_FILE_BYTES} bytes.")
        return yaml.load(text, _Loader)
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise SettingsError(f"{path} is not YAML in UTF-8 or UTF-16: {error}") from error
    except (LookupError, AttributeError, TypeError) as error:
        raise SettingsError(f"{path} has a value that does not fit its !! tag.") from error


def _read(path: Path) -> Any:
    values = read_yaml(path)
    if not isinstance(values, dict | None):
        raise SettingsError(f"{path} must hold sections such as `safety:`, not {values!r:.60}.")
    values = _spell_keys(values or {}, Settings, path)
    if robots := _mapping(values.get("robots")):
        values["robots"] = {name: _spell_keys(entry or {}, Settings, path) for name, entry in robots.items()}
    return values


def _spell_keys(values: Any, model: type[BaseModel] | None, path: Path) -> Any:
    """Match settings' names in any letter case, and take an empty section as a missing one."""
    if model is None or not isinstance(values, dict):
        return values
    spelt: dict[Any, Any] = {}
    for key, value in values.items():
        name = str(key).lower() if str(key).lower() in model.model_fields else key
        if name in spelt:
            raise SettingsError(f"{path}: {name} is given twice.")
        section = _section(model, name)
        if value is not None or section is None:
            spelt[name] = _spell_keys(value, section, path)
    return spelt


def _section(model: type[BaseModel], name: Any) -> type[BaseModel] | None:
    """The section that a field holds, alone or as an option."""
    annotation = model.model_fields[name].annotation if name in model.model_fields else None
    options = get_args(annotation) if get_origin(annotation) is UnionType else (annotation,)
    return next((o for o in options if isinstance(o, type) and issubclass(o, BaseModel)), None)


def _validate(values: Any, source: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise SettingsError(f"{source}: {' '.join(_explain(e) for e in error.errors()[:5])}") from None


def _explain(error: ErrorDetails) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"{where} is not a setting.{did_you_mean(where, _names(Settings))}"
    if error["type"] == "model_type":
        return f"{where} must be a section of `key: value` lines."
    return f"{where or 'the configuration'}: {error['msg'].removeprefix('Value error, ')}."


def _names(model: type[BaseModel], prefix: str = "") -> list[str]:
    names = []
    for name in model.model_fields:
        section = _section(model, name)
        names += [prefix + name, *(_names(section, f"{prefix}{name}.") if section else ())]
    return names
