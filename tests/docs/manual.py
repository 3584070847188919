"""The manual's pages, read as GitHub reads them."""

from markdown_it import MarkdownIt

from tests.support.checkout import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TUTORIALS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/tutorials/*.md"))
"""`tests/tutorials` runs their commands."""


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    """Each block of code, as its language and its text."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]
