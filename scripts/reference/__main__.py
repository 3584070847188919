from pathlib import Path

from scripts.reference import PAGES

for name, page in PAGES.items():
    (Path(__file__).parents[2] / name).write_text(page(), encoding="utf-8")
