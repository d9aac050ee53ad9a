"""``crosspose models``"""

from importlib.resources import files
from typing import Annotated

import typer

from crosspose.cli.formats import Format, print_rows
from crosspose.cli.options import FormatOption
from crosspose.cli.terminal import print_table
from crosspose.networks.converted import converted
from crosspose.networks.download import obtain
from crosspose.networks.models import BUNDLED, DOWNLOADED


def models(
    download: Annotated[bool, typer.Option("--download", help="Fetch what is not here.")] = False,
    output: FormatOption = Format.table,
) -> None:
    """Show each network's source and licence, and whether it is on this machine."""
    for model in DOWNLOADED if download else ():
        obtain(model)
        converted(model)  # now, and not at the first photo
    weights = files("crosspose.landmarks") / "weights"
    header = "name", "source", "licence", "present", "path"
    rows = []
    for model in DOWNLOADED:
        source, path = f"https://huggingface.co/{model.repository}", model.find()
        rows.append((model.name, source, model.licence, bool(path), path and str(path)))
    rows += [(*model, True, str(weights)) for model in BUNDLED]
    if output is Format.table:
        print_table(header, [(*row[:3], "yes" if row[3] else "no", row[4] or "") for row in rows])
    else:
        print_rows(header, rows, output)
