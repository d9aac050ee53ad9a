"""The ``crosspose`` command."""

import logging
import sys
import warnings
from typing import Annotated

import typer
from PIL import Image

import crosspose
from crosspose._batches import USER_ERRORS
from crosspose.cli import (
    archive,
    build_model,
    calibrate,
    demo,
    enroll,
    evaluate,
    frontalize,
    identify,
    models,
    people,
    train,
    verify,
)
from crosspose.cli.options import concealed
from crosspose.cli.terminal import Messages, explain, say
from crosspose.imaging.reading import MAX_PIXELS

app = typer.Typer(
    help=crosspose.__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None
)
app.command()(demo.demo)
app.command()(enroll.enroll)
app.command()(identify.identify)
app.command()(verify.verify)
app.command("list")(people.list_people)
app.command()(people.rename)
app.command()(people.remove)
app.command()(people.copy)
app.command()(calibrate.calibrate)
app.command()(archive.scan)
app.command()(archive.cluster)
app.command()(archive.label)
app.command()(archive.search)
app.command()(models.models)
app.command()(frontalize.frontalize)
app.command()(build_model.build_model)
app.command()(train.train)
app.command()(evaluate.evaluate)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"crosspose {crosspose.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow warns from here, and refuses at twice this
    warnings.filterwarnings("ignore", module="PIL")  # that, and harmless faults in EXIF data
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")


def main() -> None:
    app.pretty_exceptions_enable = False
    logging.getLogger("crosspose").addHandler(Messages())
    if sys.stdout:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(list(map(concealed, sys.argv[1:])), prog_name="crosspose")
    except USER_ERRORS as error:
        say(f"error: {explain(error)}")
        sys.exit(2)
