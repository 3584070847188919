"""What a tool gives a Python program."""

import base64
import html
import pprint
from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp import errors
from reins_mcp.errors import ReinsError
from reins_mcp.messages.plain import plain
from reins_mcp.toolsets.reply import Picture, Reply

_BY_CODE: dict[str, type[ReinsError]] = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, ReinsError) and "code" in vars(kind)
}


class Result(dict[str, Any]):
    """A tool's result, with the keys that an agent gets. Jupyter shows its pictures."""

    def __init__(self, data: Mapping[str, Any], pictures: Sequence[Picture] = ()) -> None:
        super().__init__(data)
        self.pictures = list(pictures)
        """Each has `data`, the bytes of a file, and its `mime_type`."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        text = pprint.pformat(dict(self), sort_dicts=False)
        encoded = [(each.mime_type, base64.b64encode(each.data).decode()) for each in self.pictures]
        if len(encoded) < 2:
            return {"text/plain": text, **dict(encoded)}
        images = "".join(f'<img src="data:{kind};base64,{data}">' for kind, data in encoded)
        return {"text/plain": text, "text/html": f"{images}<pre>{html.escape(text)}</pre>"}


def result_of(reply: Reply) -> Result:
    """Return a successful reply as a `Result`. Raise a failure as the error class of its `error_code`."""
    data: dict[str, Any] = plain(reply.data)
    if data["success"]:
        return Result(data, reply.pictures)
    kind = _BY_CODE.get(data.pop("error_code", ""), ReinsError)
    del data["success"]
    raise kind(data.pop("error", "The call failed."), data.pop("remediation", None), **data)
