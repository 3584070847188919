"""A tool's result, and fitting it into what a client will take."""

from dataclasses import dataclass
from typing import Any

import orjson

from reins_mcp.messages.plain import plain
from reins_mcp.safety.commands import Command

TEXT_BYTES = 20_000
MAX_TEXT_BYTES = 450_000
"""The text is sent twice, as text and as structured content, and a result must stay under 1 MB."""
_KEPT_WHOLE = frozenset({"error", "remediation", "summary"})


@dataclass(frozen=True)
class Picture:
    """An encoded image file and its MIME type."""

    data: bytes
    mime_type: str = "image/png"


@dataclass(frozen=True)
class Reply:
    """A tool's result with its pictures, and the most bytes that its JSON may take."""

    data: dict[str, Any]
    picture: Picture | None = None
    text_bytes: int = TEXT_BYTES
    how_to_get_more: str = "Ask for less at a time: a filter, fewer messages or named fields."
    more_pictures: tuple[Picture, ...] = ()

    @classmethod
    def of_command(cls, result: dict[str, Any], command: Command) -> "Reply":
        """Return a command's result with its own picture, followed by those of its steps."""
        pictures = [Picture(command.picture)] if command.picture else []
        pictures += [Picture(*each) for each in command.step_pictures]
        return cls(result, next(iter(pictures), None), more_pictures=tuple(pictures[1:]))

    @property
    def pictures(self) -> list[Picture]:
        """All pictures, in order. It is empty if `picture` is None."""
        return [self.picture, *self.more_pictures] if self.picture else []

    def fitted(self) -> dict[str, Any]:
        """Return the data as plain JSON within `text_bytes`. Long lists and texts are cut, as `truncated`
        says.
        """
        data: dict[str, Any] = plain(self.data)
        budget = min(self.text_bytes, MAX_TEXT_BYTES)
        if len(orjson.dumps(data)) <= budget:
            return data
        most = budget // 2
        while True:
            cuts: dict[str, str] = {}
            fitted = {
                key: value[:2000]
                if key in _KEPT_WHOLE and isinstance(value, str)
                else _cut(value, most, key, cuts)
                for key, value in data.items()
            }
            fitted["truncated"] = {"kept": dict(list(cuts.items())[:10]), "hint": self.how_to_get_more}
            if most == 0 or len(orjson.dumps(fitted)) <= budget:
                return fitted
            most = most * 3 // 4


def _cut(value: Any, most: int, path: str, cuts: dict[str, str]) -> Any:
    """Keep `most` items of each list or large object, and 200 characters more of each text."""
    if isinstance(value, str) and len(value) > 200 + most:
        cuts[path] = f"{200 + most} of {len(value)} characters"
        return value[: 200 + most]
    if isinstance(value, list):
        if len(value) > most:
            cuts[path] = f"{most} of {len(value)} items"
        return [_cut(item, most, f"{path}[]", cuts) for item in value[:most]]
    if isinstance(value, dict):
        kept = list(value.items())[: most + 20 if most else 0]
        if len(kept) < len(value):
            cuts[path] = f"{len(kept)} of {len(value)} keys"
        return {key: _cut(item, most, f"{path}.{key}", cuts) for key, item in kept}
    return value
