"""A sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reins_mcp.bags.tabular.grid import Grid, Row
from reins_mcp.errors import InvalidArgumentError, not_found
from reins_mcp.worker import Progress

MAX_WORKBOOK_BYTES = 256 * 2**20
_REPORTED_ROWS = 20_000


class Spreadsheet(Grid):
    """One sheet of a workbook: the named one, or else the visible one with the most rows."""

    place = "row"

    def __init__(self, path: Path, sheet: str | None) -> None:
        super().__init__(path)
        try:
            _require_small(path)
            with path.open("rb") as file:
                self._sheet = self._choose(CalamineWorkbook.from_filelike(file), sheet)
        except (CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
            raise InvalidArgumentError(
                f"{path} is neither a bag nor a workbook that can be read: {error}.",
                "Unpack an archive first. Save a workbook without a password.",
            ) from error

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each row, numbered from 1, with its cells as text. A duration is `H:MM:SS.ffffff`."""
        if not self._sheet.height:
            return
        for number, row in enumerate(self._sheet.iter_rows(), 1):
            if progress and number % _REPORTED_ROWS == 0:
                progress(min(number / self._sheet.height, 1.0), f"Reading {self.path.name}")
            yield number, [_text(cell) for cell in row]

    def _choose(self, book: CalamineWorkbook, name: str | None) -> CalamineSheet:
        if name is not None:
            if name not in book.sheet_names:
                raise not_found("sheet", name, book.sheet_names, f"There are: {', '.join(book.sheet_names)}.")
            return book.get_sheet_by_name(name, load_merged_cells=False)
        sheets = [
            book.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        if not sheets:
            raise InvalidArgumentError(f"{self.path} has no visible sheet.")
        longest = max(sheets, key=lambda sheet: sheet.height)
        if others := [sheet.name for sheet in sheets if sheet.height > 1 and sheet is not longest]:
            self.warnings["other_sheets"] = (
                f"The longest sheet, {longest.name}, is read, and not {', '.join(others[:10])}. "
                f"For another, end bag_path with #{others[0]}."
            )
        return longest


def _require_small(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise InvalidArgumentError(
            f"{path} unpacks to {size} bytes, over the limit of {MAX_WORKBOOK_BYTES} for a workbook.",
            "Save the sheet as CSV, which may be of any length.",
        )


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
