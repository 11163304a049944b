"""The `polarnext` command."""

import sys

import typer

from polarnext.errors import UserError
from polarnext_app.commands import labels, models, review, serving

app = typer.Typer(
    help="Outline objects in images, with a model that learns from you as you go.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)
for group in (serving, labels, models, review):
    app.add_typer(group.commands)


def main() -> None:
    try:
        sys.exit(app(prog_name="polarnext", standalone_mode=False))
    except UserError as error:
        sys.exit(str(error))
    except typer.TyperException as error:
        sys.exit(error.format_message())
    except typer.Abort:
        sys.exit("Stopped; nothing was changed.")
