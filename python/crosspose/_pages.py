"""Self-contained HTML pages, from a package's templates. Needs the ``report`` extra."""

import base64
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

from crosspose._extras import extra


def rendered(
    package: str, template: str, values: Mapping[str, Any], **filters: Callable[..., object]
) -> bytes:
    """Every value is escaped."""
    jinja2 = extra("jinja2", "report")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= filters
    text = (files(f"crosspose.{package}") / template).read_text("utf-8")
    return environment.from_string(text).render(values).encode("utf-8", "backslashreplace")


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
