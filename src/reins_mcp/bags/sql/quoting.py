"""Quoting of names and strings for SQL."""


def identifier(name: str) -> str:
    """Quote a table or column name for SQL, doubling any `"` in it."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Quote a value as an SQL string, doubling any `'` in it."""
    return "'" + str(text).replace("'", "''") + "'"
