"""The reference pages and the Python API's methods, made from the code. `make reference` writes them."""

from scripts.reference.api import api_module
from scripts.reference.settings import settings_page
from scripts.reference.tools import tools_page

PAGES = {
    "docs/tools.md": tools_page,
    "docs/settings.md": settings_page,
    "src/reins_mcp/api/tools.py": api_module,
}
