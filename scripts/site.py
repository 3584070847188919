"""MkDocs hooks that bring the files outside docs/ into the site, so that one link works there and on disk."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
TOP_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md")
OTHER_FILES = ("LICENSE", "containers/*", "examples/*/*.*", "examples/*/tests/*.py")
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the top folder's pages, and the files that pages link to, under their paths in the checkout."""
    for pattern in (*TOP_PAGES, *OTHER_FILES):
        for path in filter(Path.is_file, ROOT.glob(pattern)):
            files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Rewrite links for the site, in which docs/ and the top folder are one."""
    in_site = posixpath.dirname(page.file.src_uri)
    in_checkout = "" if page.file.src_uri in TOP_PAGES else posixpath.join("docs", in_site)

    def moved(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(in_checkout, link[0])).removeprefix("docs/")
        return posixpath.relpath(target, in_site or ".")

    return _RELATIVE_LINK.sub(moved, markdown)
