"""The Python API and the plug-in interface: each public name, as a JSON Schema of what it takes."""

import inspect

import reins_mcp
from reins_mcp import errors, plugin, sync
from reins_mcp.plugin import testing

# Of the classes that a plug-in is only handed, these members are for it.
_HANDED = {
    "Robot": ("part",),
    "Call": ("run", "progress"),
    "Handle": ("publish", "flush", "call", "send_goal", "supervise", "watch", "sleep", "progress"),
    "Survey": (
        "configured",
        "is_free",
        "subscribed",
        "published",
        "of_type",
        "endpoints",
        "services",
        "actions",
    ),
    "Feed": ("latest", "listening", "next"),
}


async def signatures(folder):
    found = {}
    for module in (reins_mcp, sync, errors, plugin, testing):
        own = [
            name
            for name, value in vars(module).items()
            if inspect.isclass(value) and issubclass(value, Exception)
        ]
        for name in getattr(module, "__all__", own):
            found |= _entries(f"{module.__name__}.{name}", getattr(module, name))
    return found


def _entries(path, value):
    if not inspect.isclass(value):
        return {path: _schema(value) if inspect.isroutine(value) else {}}
    if issubclass(value, errors.ReinsError) and path != "reins_mcp.errors.ReinsError":
        return {f"{path}: {value.code}": {}}
    is_handed = value.__name__ in _HANDED
    ours = [each for each in value.__mro__ if each.__module__.startswith("reins_mcp")]
    members = {name for each in ours for name in vars(each) if not name.startswith(("_", "model_", "test_"))}
    # A new abstract method would break every subclass.
    entries = {path: {"type": "object", "required": sorted(getattr(value, "__abstractmethods__", ()))}}
    if (
        not is_handed
        and any("__init__" in vars(each) for each in ours)
        and "Connection" not in value.__name__
    ):
        entries[f"{path}()"] = _schema(value.__init__)
    for name in _HANDED[value.__name__] if is_handed else sorted(members):
        member = getattr(value, name)
        entries[f"{path}.{name}"] = _schema(member) if inspect.isroutine(member) else {}
    return entries


def _schema(function):
    properties, required, takes_more = {}, [], False
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        takes_more |= parameter.kind is parameter.VAR_KEYWORD
        if parameter.name == "self" or parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        entry = properties[parameter.name] = (
            {} if parameter.kind is parameter.KEYWORD_ONLY else {"position": position}
        )
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        elif isinstance(parameter.default, str | int | float):
            entry["default"] = parameter.default
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": takes_more,
    }
