"""Where a gallery is: a file's path, or a server's URL, whose password no message may show."""

import os
import re
from pathlib import Path

from crosspose._extras import extra
from crosspose._files import FilePath
from crosspose.errors import GalleryError
from crosspose.gallery.database import Database
from crosspose.gallery.sqlite import SqliteFile

# Also a URL that has been through pathlib, and libpq's other form: neither must become a file.
_NOT_A_PATH = re.compile(r"\s*[\w+.-]{2,}://|\s*postgres[\w+]*:|(.*\s)?password\s*=", re.I | re.S)
_POSTGRES = re.compile(r"postgres(ql)?(\+psycopg2?)?://", re.I)
_PASSWORDS = re.compile(r"(:/+[^:/]*:).*(?=@)|(password\s*=).*", re.I | re.S)


def is_url(address: FilePath) -> bool:
    return bool(_NOT_A_PATH.match(os.fspath(address)))


def without_password(address: FilePath) -> str:
    """It hides too much rather than too little, as where a password holds a bare @ or &."""
    text = os.fspath(address)
    return (
        _PASSWORDS.sub(lambda match: f"{match[1] or match[2]}***", text) if is_url(text) else text
    )


def open_database(address: FilePath, create: bool) -> Database:
    if os.fspath(address) in ("", ":memory:"):
        raise GalleryError("a gallery needs the path of a file, or a PostgreSQL URL")
    if not is_url(address):
        return SqliteFile(Path(address).expanduser(), create)
    if not (scheme := _POSTGRES.match(url := os.fspath(address).strip())):
        raise GalleryError("a server's address is text such as postgresql://user@host/database")
    extra("psycopg", "postgres")
    from crosspose.gallery.postgres import PostgresSchema

    return PostgresSchema(f"postgresql://{url[scheme.end() :]}", create)
