"""The manual's reference pages, made from the code. `make reference` writes them."""

from scripts.reference.settings import settings_page
from scripts.reference.tools import tools_page

PAGES = {"docs/tools.md": tools_page, "docs/settings.md": settings_page}
