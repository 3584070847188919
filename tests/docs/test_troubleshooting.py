"""The troubleshooting page has a section for each error code that the source can give, and for no other."""

import ast
import itertools
import re

from reins_mcp import errors
from tests.docs.manual import tokens
from tests.support.checkout import ROOT

CODE = re.compile(r"[A-Z]+(_[A-Z]+)*")


def named_values(tree):
    """Each value that is assigned to `code` in an error class, or given as an `error_code`."""
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(name=name, body=body) if name.endswith("Error"):
                for statement in body:
                    match statement:
                        case ast.Assign(targets=[ast.Name("code")]) | ast.AnnAssign(target=ast.Name("code")):
                            yield statement.value
            case ast.keyword(arg="error_code", value=value):
                yield value
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant("error_code"))], value=value):
                yield value
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield from (value for key, value in pairs if getattr(key, "value", None) == "error_code")


def codes_in(source):
    values = [value.value for value in named_values(ast.parse(source)) if isinstance(value, ast.Constant)]
    return {value for value in values if isinstance(value, str) and CODE.fullmatch(value)}


def test_every_error_code_has_a_heading():
    files = (ROOT / "src/reins_mcp").rglob("*.py")
    codes = {code for file in files for code in codes_in(file.read_text(encoding="utf-8"))}
    codes |= {kind.code for kind in (errors.ReinsError, *errors.ReinsError.__subclasses__())}
    pairs = itertools.pairwise(tokens("docs/troubleshooting.md"))
    headings = {title.content for opening, title in pairs if opening.type == "heading_open"}
    assert {heading for heading in headings if CODE.fullmatch(heading)} == codes


def test_a_code_is_found_however_it_is_given():
    source = """
class JammedError(RobotError):
    code = "JAMMED"

result = {"error_code": "IN_A_DICT"} | dict(error_code="AS_A_KEYWORD")
result["error_code"] = "ASSIGNED"
"""
    assert codes_in(source) == {"JAMMED", "IN_A_DICT", "AS_A_KEYWORD", "ASSIGNED"}
