"""What a query reads, from the tree that DuckDB's parser makes of it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import duckdb

from reins_mcp.bags.sql.database import own_connection
from reins_mcp.bags.sql.workspace import MAX_SQL_CHARS
from reins_mcp.errors import InvalidArgumentError

Node = dict[str, Any]
TableName = tuple[str, str]
"""A schema, which may be empty, and a table, both in lower case as SQL compares them."""

EXAMPLE = 'SELECT t, "twist.twist.linear.x" FROM "/odom"'

_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")


@dataclass
class Need:
    """The columns of one table that a query may read."""

    names: dict[str, None] = field(default_factory=dict)
    """The names in the query that may be its columns."""
    every_column: bool = False
    types_only: bool = False


@dataclass
class Query:
    """The tables and column names that a SELECT refers to."""

    needs: dict[TableName, Need]
    own_tables: set[str]
    """The names that WITH defines."""
    references: list[list[str]]
    """Each name of a column, as the parts between its unquoted dots."""
    subscripted: set[str]
    """The names that are followed by a number in unquoted brackets."""
    lists_tables: bool
    is_show_tables: bool
    """Whether all of it is SHOW TABLES or SHOW ALL TABLES."""


def parse(sql: str) -> Query:
    """Find what a query reads. Raise `InvalidArgumentError` unless it is one SELECT that reads no files."""
    root = _tree(sql)
    nodes = list(_nodes(root))
    for node in nodes:
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if name.lower() not in _TABLE_FUNCTIONS:
                raise InvalidArgumentError(
                    f"The SQL can read only the recordings in bag_path, so {name}() is not allowed.",
                    "To read another file, give bag_path as {name: path}. "
                    f"The table functions that are allowed: {', '.join(_TABLE_FUNCTIONS)}.",
                )
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    shown = root.get("from_table", {})
    query = Query(
        needs={_name(table): Need(types_only=shown.get("show_type") == "DESCRIBE") for table in tables},
        own_tables={
            entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())
        },
        references=[node["column_names"] for node in nodes if node.get("class") == "COLUMN_REF"],
        subscripted={name for node in nodes if (name := _subscripted(node))},
        lists_tables=any("tables" in _shown(node) or node.get("show_type") == "SHOW_FROM" for node in nodes),
        is_show_tables="tables" in _shown(shown),
    )
    query.references += [[name] for node in nodes for name in node.get("using_columns", ())]
    _note_names(query, nodes, tables)
    for node in nodes:
        for table in _used_whole(node):
            query.needs[_name(table)].every_column = True
    return query


def _tree(sql: str) -> Node:
    if len(sql) > MAX_SQL_CHARS:
        raise InvalidArgumentError(f"The SQL has {len(sql)} characters, over the limit of {MAX_SQL_CHARS}.")
    if "\0" in sql:
        raise InvalidArgumentError("The SQL holds a NUL character.")
    connection = own_connection()
    try:
        asked = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
        parsed = json.loads(connection.execute(asked, [sql]).fetchall()[0][0])
    except (duckdb.Error, RecursionError) as error:
        raise InvalidArgumentError(f"The SQL cannot be parsed: {error!s:.300}") from None
    if parsed.get("error_type") == "parser":
        near = sql[max((at := int(parsed.get("position", 0))) - 30, 0) : at + 30]
        raise InvalidArgumentError(
            f"Parser Error: {parsed['error_message']:.300}, in: {near}",
            f"Topics and field paths go in double quotes: {EXAMPLE}",
        )
    if len(parsed.get("statements", ())) != 1:
        raise InvalidArgumentError(
            "The SQL must be one SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES. It can change nothing.",
            f"For example: {EXAMPLE}. A PIVOT must list its values with IN. export_recording writes files.",
        )
    node: Node = parsed["statements"][0]["node"]
    return node


def _nodes(tree: Any) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            yield item
            waiting += reversed(item.values())
        elif isinstance(item, list):
            waiting += reversed(item)


def _name(table: Node) -> TableName:
    *schemas, name = table["qualified_name"]["path"]
    return ".".join(schemas).lower(), name.lower()


def _shown(node: Node) -> str:
    return str(node.get("table_name", "")) if node.get("show_type") == "SHOW_SPECIAL" else ""


def _alias(table: Node) -> str:
    return str(table.get("alias") or table.get("table_name", "")).lower()


def _subscripted(node: Node) -> str | None:
    if node.get("type") == "ARRAY_EXTRACT":
        array, index = node["children"]
        if array.get("class") == "COLUMN_REF" and index.get("class") == "CONSTANT":
            return str(array["column_names"][-1])
    return None


def _note_names(query: Query, nodes: list[Node], tables: list[Node]) -> None:
    """A name counts for every table, unless it is qualified by an alias that only recorded tables have."""
    derived = [node for node in nodes if node.get("type") in ("SUBQUERY", "TABLE_FUNCTION")]
    derived += [table for table in tables if _name(table)[1] in query.own_tables]
    others = set(map(_alias, derived))
    for *qualifiers, name in query.references:
        alias = qualifiers[-1].lower() if qualifiers else None
        meant = [table for table in tables if _alias(table) == alias and alias not in others]
        for table in meant or tables:
            query.needs[_name(table)].names[name] = None
            # The name of a table stands for its whole row.
            if not qualifiers and name.lower() == _alias(table) != "t":
                query.needs[_name(table)].every_column = True


def _used_whole(node: Node) -> Iterator[Node]:
    """The tables of which this node uses columns that it does not name."""
    if node.get("type") == "SELECT_NODE":
        own = {key: value for key, value in node.items() if key not in ("from_table", "cte_map")}
        for star in _stars(own):
            relation = star.get("relation_name", "").lower()
            yield from (table for table in _joined(node.get("from_table")) if relation in ("", _alias(table)))
    elif node.get("type") == "PIVOT" or node.get("ref_type") == "NATURAL" or "column_name_alias" in node:
        yield from _joined(node)


def _stars(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict) and tree.get("class") in ("STAR", "POSITIONAL_REFERENCE"):
        yield tree
    elif isinstance(tree, dict | list):
        # ORDER BY ALL is written as a star, but means the selected columns.
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            if key != "subquery" and not (key == "expression" and _is_all(item)):
                yield from _stars(item)


def _is_all(node: Any) -> bool:
    return isinstance(node, dict) and node.get("class") == "STAR" and node["columns"] and "expr" not in node


def _joined(source: Node | None) -> Iterator[Node]:
    if source and source.get("type") == "BASE_TABLE":
        yield source
    elif source:
        for side in ("left", "right", "source"):
            yield from _joined(source.get(side))
