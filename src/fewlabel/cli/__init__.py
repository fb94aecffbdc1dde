"""The commands. Each imports the library only once it runs, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from fewlabel import __version__
from fewlabel.cli import output

COMMANDS = ("demo", "fit", "next", "add", "label", "suspects", "predict", "compare")
"""Each is a module here, with a function of the same name."""

_HELP = """\
Label many rows from a few labels, and know how far to trust the result.

Try `fewlabel demo`, then `fewlabel fit data.csv --label kind -o run`.

Exit codes: 0 done, 2 a mistake in the command or its input, 3 answers refused, \
4 no space, memory or permission, 130 interrupted."""


def make_app() -> App:
    """The command line, with every command in the order of the job."""
    app = App(
        name="fewlabel",
        help=_HELP,
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for place, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"{__name__}.{name}"), name), sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with output.tidy_messages():
            command, bound, _ = make_app().parse_args(
                arguments, exit_on_error=False, print_error=False
            )
            command(*bound.args, **bound.kwargs)
    except (
        CycloptsError,
        ValueError,
        ImportError,
        OSError,
        MemoryError,
        KeyboardInterrupt,
    ) as error:
        return output.fail(error, as_json="--json" in arguments)
    return 0
