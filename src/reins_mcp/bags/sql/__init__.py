"""SQL over recordings, run by DuckDB. `selection.select` is the way in."""
