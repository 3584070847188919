"""The access keys of `--http-keys`."""

import hmac
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from reins_mcp.errors import SettingsError, did_you_mean
from reins_mcp.settings.loading import read_yaml
from reins_mcp.settings.sections import Identifier, Section, Word
from reins_mcp.toolsets.access import Access

Keys = Mapping[str, Access]
"""What each key allows, by its bearer token."""

_SHAPE = (
    "Each entry is `NAME: {token: …, access: read or write, robots: [NAME, …]}`, and `robots` is optional."
)


class _Key(Section):
    token: str
    access: Annotated[Literal["read", "write"], Word]
    robots: Annotated[tuple[str, ...], Field(min_length=1)] | None = None


def read_keys(path: Path, robots: Collection[str]) -> Keys:
    """Read the YAML file of keys. `robots` are the names that a key may list. No error quotes a token."""
    values = read_yaml(path)
    if not isinstance(values, dict) or not values:
        raise SettingsError(f"{path} holds no keys.", _SHAPE)
    spelt = {
        str(name): {str(key).lower(): value for key, value in entry.items()}
        if isinstance(entry, dict)
        else entry
        for name, entry in values.items()
    }
    try:
        entries = TypeAdapter(dict[Identifier, _Key]).validate_python(spelt)
    except ValidationError as error:
        first = error.errors()[0]
        raise SettingsError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.", _SHAPE) from None
    keys: dict[str, Access] = {}
    known = {name.lower(): name for name in robots}
    for name, entry in entries.items():
        if unknown := [robot for robot in entry.robots or () if robot.lower() not in known]:
            raise SettingsError(
                f"{path}: {name}: there is no robot {unknown[0]}.{did_you_mean(unknown[0], robots)}"
            )
        if entry.token in keys:
            raise SettingsError(f"{path}: {keys[entry.token].key} and {name} have the same token.")
        allowed = entry.robots and frozenset(known[robot.lower()] for robot in entry.robots)
        keys[entry.token] = Access(name, entry.access == "read", allowed or None)
    return keys


def access_for(given: str, keys: Keys) -> Access | None:
    """Return what a bearer token allows, or None. Every secret is compared, each in constant time."""
    matches = [
        access for secret, access in keys.items() if hmac.compare_digest(given.encode(), secret.encode())
    ]
    return matches[0] if matches else None
