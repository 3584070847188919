"""Errors and warnings about the names in a query: suggestions for wrong ones, and names that may mislead."""

import re
from collections.abc import Iterator, Mapping

from reins_mcp.bags.decoding import LISTED_ITEMS
from reins_mcp.bags.sql.loading import Loaded
from reins_mcp.bags.sql.parsing import Need, Query
from reins_mcp.bags.sql.quoting import identifier
from reins_mcp.bags.sql.stored import StoredTable, sql_names
from reins_mcp.errors import InvalidArgumentError, nearest, not_found
from reins_mcp.messages.picking import mixed_index

Needs = Mapping[str, Mapping[str, Need]]
"""What a query needs, by recording and then by table."""

_NO_SUCH_NAME = re.compile("not found|does not have a column|does not exist|[Cc]ould not find")


def check_names(query: Query, needs: Needs, loaded: Mapping[str, Loaded]) -> None:
    """Raise for a table that no recording has, and for a name that SQL would take for another column."""
    for schema, recording in loaded.items():
        for name, need in needs[schema].items():
            if name in recording.tables:
                _check_case(recording.tables[name][1], need)
            elif name not in query.own_tables:
                known = recording.summary.tables
                remediation = f"The tables are: {', '.join(map(identifier, known[:40])) or 'none'}."
                raise not_found(f"table in {schema} named" if schema else "table", name, known, remediation)


def _check_case(table: StoredTable, need: Need) -> None:
    for path, name in (sql_names(table.listed) | table.columns_for(need)).items():
        if path != name and path != "t" and path in need.names and path in (*table.listed, *table.found):
            raise InvalidArgumentError(
                f"SQL ignores letter case, so it would take {path} of {table.name} for another column.",
                f"Write it as {identifier(name)}.",
            )


def warnings(query: Query, needs: Needs, loaded: Mapping[str, Loaded]) -> dict[str, str]:
    """Return, by code, the recordings' own warnings and those on names in the query that may mislead."""
    found: dict[str, dict[str, None]] = {}
    for schema, recording in loaded.items():
        own = list(recording.summary.warnings.items())
        time_column = recording.summary.time_report.get("time_column")
        for name, (_, table) in recording.tables.items():
            own += _table_warnings(query, table, needs[schema][name], time_column)
        for code, text in own:
            found.setdefault(code, {})[f"In {schema}: {text}" if len(loaded) > 1 else text] = None
    return {code: " ".join(list(texts)[:3]) for code, texts in found.items()}


def _table_warnings(
    query: Query, table: StoredTable, need: Need, time_column: str | None
) -> Iterator[tuple[str, str]]:
    yield from table.warnings.items()
    if table.fault and need.every_column:
        yield "undecodable", f"{table.fault} It has only the column t."
    if "t" in table.listed and time_column != "t":
        own = sql_names(table.listed)["t"]
        yield "renamed_column", f"t is the time. The field t of {table.name} is the column {own}."
    if table.long_arrays and need.every_column:
        yield (
            "long_arrays",
            f"Of {', '.join(table.long_arrays[:6])} in {table.name}, only the first {LISTED_ITEMS} items are "
            "columns. To get more, name a later item or the whole array in fields or in the SQL.",
        )
    for path in table.columns_for(need):
        if path in table.meanings:
            yield "mixed_index", mixed_index(f"{table.name}.{path}", table.meanings[path])
        if path in table.lists and path in query.subscripted:
            yield "list_index", f'Outside quotes SQL counts from 1: {path}[1] is the field "{path}[0]".'


def explain(error: Exception, query: Query, loaded: Mapping[str, Loaded]) -> InvalidArgumentError:
    """Turn a DuckDB error into one for the caller, with suggestions for a wrong column name.

    DuckDB knows only the columns that were decoded, so its own suggestions are replaced.
    """
    reason = re.sub(r"\s*Candidate (bindings|tables):.*", "", str(error).partition("\n\nLINE")[0])[:1000]
    tables = [table for recording in loaded.values() for _, table in recording.tables.values()]
    known = list(
        dict.fromkeys(
            name for table in tables for name in ("t", *sql_names(table.listed).values(), *table.known)
        )
    )
    wrong = _wrong_names(reason.partition("\n")[0], query)
    if not wrong:
        return InvalidArgumentError(reason, "Correct the SQL. DESCRIBE gives a table's columns and types.")
    inside = [name for name in known for each in wrong if name.endswith(f".{each}") or name == each]
    close = [name for each in wrong for name in nearest(each, known)]
    suggestions = list(dict.fromkeys(inside + close))[:6]
    offer = f" Did you mean {' or '.join(map(identifier, suggestions))}?" if suggestions else ""
    faults = "".join(f" {table.fault}" for table in tables if table.fault)
    return InvalidArgumentError(
        f"{reason}{offer}{faults}",
        "A field's whole path goes in one pair of double quotes. "
        f"The columns include: {', '.join(known[:30])}. DESCRIBE lists a table's.",
        suggestions=suggestions,
    )


def _wrong_names(reason: str, query: Query) -> list[str]:
    """The paths that the names which DuckDB did not find may stand for, without and with their qualifiers."""
    quoted = (
        set(re.findall(r'"([^"]+)"', reason.replace('"."', "."))) if _NO_SUCH_NAME.search(reason) else set()
    )
    for parts in query.references:
        if parts[-1] in quoted:
            return [parts[-1]]
    for parts in query.references:
        if any(".".join(parts[:end]) in quoted for end in range(1, len(parts))):
            return [".".join(parts), ".".join(parts[1:])][: len(parts) - 1]
    return []
