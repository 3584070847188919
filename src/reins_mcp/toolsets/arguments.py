"""A tool's arguments: their schema, derived from its signature, and their strict validation."""

import copy
import inspect
import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self, get_args, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
    create_model,
)
from pydantic_core import ErrorDetails

from reins_mcp.errors import InvalidArgumentError, did_you_mean
from reins_mcp.messages.nesting import MAX_NESTING, is_too_deep
from reins_mcp.messages.paths import leaves

MAX_ARGUMENT_BYTES = 4 * 2**20

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
FreeText = Annotated[str, "free text"]
"""An optional argument of this type keeps `""` and `"null"`, which otherwise mean that it was left out."""
Positive = Annotated[float, Field(gt=0)]
JsonObject = Annotated[dict[str, Any], WithJsonSchema({"type": "object"})]
_SCALARS = [{"type": name} for name in ("string", "number", "boolean")]
# Clients refuse a property with no type, and an array with no items.
JsonValue = Annotated[
    Any,
    WithJsonSchema(
        {"anyOf": [*_SCALARS, {"type": "array", "items": {"anyOf": _SCALARS}}, {"type": "object"}]}
    ),
]


class Strict(BaseModel):
    """The base of an argument that is an object with known keys."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Arguments:
    """A tool's description, JSON schema and validation, made from its signature and docstring.

    `extra` gives more arguments as name: (type, default, description).
    """

    def __init__(self, function: Callable[..., Any], extra: Mapping[str, tuple[Any, Any, str]]) -> None:
        text, _, listed = (inspect.getdoc(function) or "").partition("\nArgs:")
        self.description = " ".join(text.split())
        described = dict(re.findall(r"(?m)^    (\w+): (.*(?:\n     .*)*)", listed))
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[name] = (
                hints[name],
                Field(default, description=" ".join(described.get(name, "").split()) or None),
            )
        for name, (kind, default, description) in extra.items():
            fields.setdefault(name, (kind, Field(default, description=description or None)))
        self._take(fields)

    def with_fields(self, description: str, fields: dict[str, Any]) -> Self:
        """Return a copy with another description and other arguments, given as name: (type, Field)."""
        other = copy.copy(self)
        other.description = description
        other._take(fields)
        return other

    def _take(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self._model = create_model("Arguments", __base__=Strict, **fields)
        schema = self._model.model_json_schema()
        self.schema: dict[str, Any] = _simplify(schema, schema.pop("$defs", {}))

    def is_left_out(self, name: str, value: Any) -> bool:
        """Whether a value stands for an omitted argument.

        Clients that must fill in every argument send null, `""` or `"null"` for those they do not want.
        """
        if value not in ("", "null"):
            return value is None
        (kind, info), schema = self.fields[name], self.schema["properties"][name]
        takes_text = any(o.get("type") == "string" and "enum" not in o for o in schema.get("anyOf", [schema]))
        is_free = takes_text and (info.default is not None or "anyOf" in schema or FreeText in get_args(kind))
        return not (info.is_required() or is_free)

    def validate(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return every argument, with defaults filled in. Raises InvalidArgumentError naming the bad ones."""
        properties = self.schema["properties"]
        for name in given:
            if name not in properties:
                raise InvalidArgumentError(
                    f"There is no argument {name!r:.80}.{did_you_mean(name, properties)}",
                    f"The arguments are: {', '.join(properties) or 'none'}.",
                )
        values = {
            name: _as_meant(name, value, properties[name])
            for name, value in given.items()
            if not self.is_left_out(name, value)
        }
        try:
            return dict(self._model.model_validate_json(_as_json(values)))
        except ValidationError as error:
            raise InvalidArgumentError(" ".join(map(_explain, error.errors()[:5]))) from None


def _as_meant(name: str, value: Any, schema: Mapping[str, Any]) -> Any:
    """Some clients send an object or an array as JSON text, and a whole number as 1.0."""
    kinds = {option.get("type") for option in schema.get("anyOf", [schema])}
    if isinstance(value, str) and kinds <= {"object", "array"}:
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise InvalidArgumentError(
                f"{name} must be an {' or '.join(sorted(kinds))}, not {value!r:.60}."
            ) from None
    if isinstance(value, float) and kinds == {"integer"} and value.is_integer():
        return int(value)
    return value


def _as_json(values: dict[str, Any]) -> str:
    if is_too_deep(values):
        raise InvalidArgumentError(f"The arguments are nested deeper than the limit of {MAX_NESTING}.")
    text = json.dumps(values)
    if len(text) > MAX_ARGUMENT_BYTES:
        raise InvalidArgumentError(
            f"The arguments are {len(text)} bytes, over the limit of {MAX_ARGUMENT_BYTES}."
        )
    for path, value in leaves(values) if "NaN" in text or "Infinity" in text else ():
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidArgumentError(f"{path} must be a finite number, not {value}.")
    return text


def _explain(error: ErrorDetails) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "missing":
        return f"{where} is required."
    if error["type"] == "extra_forbidden":
        return f"There is no argument {where}."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
    return f"{where or 'The call'} {reason}, not {error['input']!r:.60}."


def _simplify(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """Inline references, which clients refuse. Drop titles, null options and class docstrings, to
    save space.
    """
    if isinstance(schema, list):
        return [_simplify(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if options := schema.pop("anyOf", None):
        options = [option for option in options if option != {"type": "null"}]
        schema = {**options[0], **schema} if len(options) == 1 else {"anyOf": options, **schema}
    if reference := schema.pop("$ref", None):
        definition = definitions[reference.rpartition("/")[2]]
        schema = {key: value for key, value in definition.items() if key != "description"} | schema
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    simple = {}
    for key, value in schema.items():
        if key == "properties":
            simple[key] = {name: _simplify(item, definitions) for name, item in value.items()}
        elif key != "title" and value is not None:
            simple[key] = value if key == "default" else _simplify(value, definitions)
    return simple
