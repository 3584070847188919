"""The manual agrees with the code and with itself."""

import functools
import itertools
import json
import posixpath
import re
import subprocess
import sys
from importlib.metadata import requires
from urllib.parse import urlsplit

import pytest

from reins_mcp.settings.sections import Settings
from scripts.reference import PAGES as GENERATED
from tests.docs.manual import PAGES, TUTORIALS, spans, tokens
from tests.support.checkout import ROOT


def links(page):
    addresses = [span.attrGet("href") or span.attrGet("src") for span in spans(page)]
    return [urlsplit(address) for address in addresses if address and not urlsplit(address).scheme]


@functools.cache
def anchors(page):
    titles = [
        title.content for opening, title in itertools.pairwise(tokens(page)) if opening.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", GENERATED)
def test_a_reference_is_what_the_code_makes(page):
    assert (ROOT / page).read_text(encoding="utf-8") == GENERATED[page](), "run `make reference`"


@pytest.mark.parametrize("page", PAGES + TUTORIALS)
def test_its_links_lead_somewhere(page):
    for link in links(page):
        target = (ROOT / page).parent / link.path if link.path else ROOT / page
        assert target.exists(), link.geturl()
        assert not link.fragment or link.fragment in anchors(target), link.geturl()


@pytest.mark.parametrize("page", PAGES + TUTORIALS)
def test_the_settings_that_it_names_exist(page):
    sections = {name: type(section).model_fields for name, section in Settings() if section != {}}
    named = [
        re.match(r"(\w+)\.(\w+)(:|$)", span.content) for span in spans(page) if span.type == "code_inline"
    ]
    unknown = [m[0] for m in named if m and m[1] in sections and m[2] not in (*sections[m[1]], "py", "yaml")]
    assert unknown == []


def test_the_index_links_every_page():
    linked = {posixpath.normpath(f"docs/{link.path}") for link in links("docs/index.md")}
    assert {*PAGES, *TUTORIALS} - linked == {"README.md", "docs/index.md"}


def test_the_site_builds_strictly_and_can_be_searched(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path], cwd=ROOT, check=True)
    entries = json.loads((tmp_path / "search" / "search_index.json").read_text())["docs"]
    assert {entry["location"].partition("#")[0] for entry in entries if "lease" in entry["text"]} >= {
        "glossary.html",
        "safety.html",
    }


def test_every_dependency_has_its_licence_stated():
    stated = {span.content for span in spans("SECURITY.md") if span.type == "code_inline"}
    assert {re.match(r"[\w-]+", requirement)[0] for requirement in requires("reins-mcp")} <= stated
