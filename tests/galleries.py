"""Ways into a gallery from outside crosspose, on either store."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg

NAMES = ["Ada", "Bob", "Cleo"]


def connected(address):
    if isinstance(address, Path):
        return closing(sqlite3.connect(address, isolation_level=None))
    url, _, schema = address.rpartition("schema=")
    return closing(psycopg.connect(url[:-1], autocommit=True, options=f"-c search_path={schema}"))


def query(address, statement, *parameters):
    marked = statement if isinstance(address, Path) else statement.replace("?", "%s")
    with connected(address) as db:
        cursor = db.execute(marked, parameters)
        return cursor.fetchall() if cursor.description else []


def make_read_only(path):
    """Even for root. Returns the file's bytes."""
    content = bytearray(path.read_bytes())
    content[18] = 3  # a version that SQLite may read but not write
    path.write_bytes(content)
    return content
