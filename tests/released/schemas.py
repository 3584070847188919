"""Whether a JSON Schema still accepts all that a released one accepted, with the same defaults."""

import math

_PROSE = {"description", "title", "examples", "deprecated", "$defs", "$schema"}
# Pydantic uses its own words for a bound that follows a validator.
_SPELLINGS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_SIZES = (("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties"))
_UNDERSTOOD = {
    *("type", "enum", "default", "properties", "required", "additionalProperties", "items", "prefixItems"),
    "patternProperties",
    *_SPELLINGS.values(),
    *(keyword for pair in _SIZES for keyword in pair),
}


def normalized(schema, definitions=None):
    """A schema without prose or `$ref`, and with one spelling for each rule."""
    if isinstance(schema, bool):
        return schema
    definitions = schema.get("$defs", {}) if definitions is None else definitions
    if "$ref" in schema:
        beside = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
        return normalized(definitions[schema["$ref"].rpartition("/")[2]] | beside, definitions)
    result = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties"):
            result[keyword] = {name: normalized(each, definitions) for name, each in value.items()}
        elif keyword in ("anyOf", "prefixItems"):
            result[keyword] = [normalized(each, definitions) for each in value]
        elif keyword in ("items", "additionalProperties", "propertyNames"):
            result[keyword] = normalized(value, definitions)
        elif keyword == "const":
            result["enum"] = [value]
        elif keyword not in _PROSE:
            result[_SPELLINGS.get(keyword, keyword)] = value
    if result.get("properties") and isinstance(result.get("default"), dict):
        # It repeats the defaults of the properties, and would change with each new property.
        del result["default"]
    return result


def schema_breaks(old, new, path):
    """A sentence for each way in which `new` takes less than `old`. Both are normalized."""
    if old is False:
        return []
    if new is False:
        return [f"{path} is no longer accepted"]
    old, new = ({} if each is True else each for each in (old, new))
    breaks = []
    if "default" in old and not ("default" in new and is_same(old["default"], new["default"])):
        now = repr(new["default"]) if "default" in new else "none"
        breaks.append(f"{path} had the default {old['default']!r}, and now has {now}")
    if "default" not in old and new.get("default") is not None:
        breaks.append(f"{path} had no default, and now has {new['default']!r}")
    for form in _forms(old):
        candidates = [each for each in _forms(new) if _takes_type(each, form.get("type"))]
        attempts = [_form_breaks(form, each, path) for each in candidates]
        breaks += min(attempts, key=len, default=[f"{path} no longer takes {form.get('type', 'any type')}"])
    return breaks


def is_same(old, new):
    """Equal as JSON, where 1 is 1.0 and is not true."""
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _forms(schema):
    """The alternatives of a schema, each with one type and at most one listed value."""
    shared = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    if "anyOf" in schema:
        return [form for each in schema["anyOf"] for form in _forms(shared | each)]
    if isinstance(schema.get("type"), list):
        return [form for each in schema["type"] for form in _forms(shared | {"type": each})]
    if len(schema.get("enum", ())) > 1:
        return [shared | {"enum": [value]} for value in schema["enum"]]
    return [schema]


def _takes_type(form, kind):
    return form.get("type") in (None, kind) or (form["type"], kind) == ("number", "integer")


def _form_breaks(old, new, path):
    breaks = [
        f"{path} has the new rule {keyword}: {value!r}"
        for keyword, value in new.items()
        if keyword not in _UNDERSTOOD and old.get(keyword) != value
    ]
    if "enum" in new and old.get("enum") != new["enum"]:
        taken = repr(old["enum"][0]) if "enum" in old else f"any {old.get('type', 'value')}"
        breaks.append(f"{path} no longer takes {taken}")
    if _lowest(new) > _lowest(old) or _highest(new) < _highest(old):
        breaks.append(f"{path} has a narrower range")
    for least, most in _SIZES:
        if new.get(least, 0) > old.get(least, 0) or new.get(most, math.inf) < old.get(most, math.inf):
            breaks.append(f"{path} has a narrower {least} or {most}")
    if old.get("type") == "object":
        breaks += _object_breaks(old, new, path)
    if old.get("type") == "array":
        breaks += _array_breaks(old, new, path)
    return breaks


def _lowest(form):
    return max((form.get("minimum", -math.inf), 0), (form.get("exclusiveMinimum", -math.inf), 1))


def _highest(form):
    return min((form.get("maximum", math.inf), 1), (form.get("exclusiveMaximum", math.inf), 0))


def _object_breaks(old, new, path):
    before, now = old.get("properties", {}), new.get("properties", {})
    others = old.get("additionalProperties", True)
    required = old.get("required", ())
    breaks = [f"{path}.{name} is now required" for name in new.get("required", ()) if name not in required]
    for name, schema in before.items():
        if name not in now:
            breaks.append(f"{path}.{name} is gone")
        elif name in required and "default" in now[name]:
            # Every caller gives it, so it may gain any default.
            breaks += schema_breaks(schema | {"default": now[name]["default"]}, now[name], f"{path}.{name}")
        else:
            breaks += schema_breaks(schema, now[name], f"{path}.{name}")
    for name in now.keys() - before.keys():
        breaks += schema_breaks(others, now[name], f"{path}.{name}")
    others_now = new.get("additionalProperties", True)
    patterns, patterns_now = old.get("patternProperties", {}), new.get("patternProperties", {})
    for pattern in patterns.keys() | patterns_now.keys():
        breaks += schema_breaks(
            patterns.get(pattern, others), patterns_now.get(pattern, others_now), f"{path}./{pattern}/"
        )
    return breaks + schema_breaks(others, others_now, f"{path}.*")


def _array_breaks(old, new, path):
    def item(schema, index):
        fixed = schema.get("prefixItems", ())
        return fixed[index] if index < len(fixed) else schema.get("items", True)

    count = min(
        1 + max(len(each.get("prefixItems", ())) for each in (old, new)), old.get("maxItems", math.inf)
    )
    return [
        sentence
        for index in range(count)
        for sentence in schema_breaks(item(old, index), item(new, index), f"{path}[{index}]")
    ]
