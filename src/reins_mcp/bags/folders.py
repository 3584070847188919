"""Which files a `bag_path` stands for."""

import re
from contextlib import suppress
from pathlib import Path

from reins_mcp.errors import InvalidArgumentError, NotFoundError, did_you_mean

BAG_SUFFIXES = (".db3", ".mcap", ".bag", ".db3.zstd", ".mcap.zstd", ".bag.active")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LOG_SUFFIXES = (".csv", ".tsv", ".parquet", ".ulg", *_WORKBOOK_SUFFIXES)
_PART_AND_SUFFIX = re.compile(rf"(_\d+)?({'|'.join(map(re.escape, BAG_SUFFIXES))})$", re.IGNORECASE)
_LISTED = 40


def without_sheet(path: Path) -> tuple[Path, str | None]:
    """Split `runs.xlsx#Run 2` into the workbook's path and the sheet's name. Other paths have no sheet."""
    for mark in re.finditer("#", path.name):
        book = path.name[: mark.start()]
        if book.lower().endswith(_WORKBOOK_SUFFIXES) and not path.exists():
            return path.with_name(book), path.name[mark.end() :]
    return path, None


def files_of(path: Path) -> list[Path]:
    """Return the file itself or, for a folder that holds one bag, that bag's files in order.

    Raises `NotFoundError` for a missing path, and `InvalidArgumentError` for any other folder.
    """
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_file():
        return [path]
    if not path.is_dir():
        beside = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise NotFoundError(
            f"There is no bag or log {path}.{did_you_mean(str(path), beside)}",
            "Give a path on the machine that runs Reins, a recording_id, or a capture_id of this session.",
        )
    bags = _bags_in(path)
    others = [entry for entry in path.iterdir() if not entry.name.startswith((".", "~$"))]
    folders = [entry for entry in others if entry.is_dir() and _bags_in(entry)]
    if len(bags) == 1 and (not folders or (path / "metadata.yaml").exists()):
        return bags[0]
    logs = [entry for entry in others if entry.name.lower().endswith(_LOG_SUFFIXES) and entry.is_file()]
    names = [entry.name for entry in (*folders, *logs)]
    names += [bag[0].name + (f" to {bag[-1].name}" if len(bag) > 1 else "") for bag in bags]
    if not names:
        raise InvalidArgumentError(f"{path} holds no recordings.", "Name a bag, its folder or a log file.")
    names.sort()
    raise InvalidArgumentError(
        f"{path} is a folder that holds {len(names)} recording{'s' * (len(names) > 1)}.",
        f"Name one of: {', '.join(names[:_LISTED])}{', …' * (len(names) > _LISTED)}.",
    )


def _bags_in(folder: Path) -> list[list[Path]]:
    """The parts of each bag."""
    names = set()
    with suppress(PermissionError):
        names = {file.name for file in folder.iterdir() if file.name.lower().endswith(BAG_SUFFIXES)}
    # Playing a compressed bag leaves its plain copy beside it, and macOS leaves ._ files on foreign disks.
    names -= {name for name in names if name.startswith(".") or f"{name}.zstd" in names}
    bags: dict[str, list[Path]] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):
        if (folder / name).is_file():
            bags.setdefault(_PART_AND_SUFFIX.sub("", name), []).append(folder / name)
    return list(bags.values())
