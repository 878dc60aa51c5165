"""The `tsbm` command. Each command imports the library inside its function, so that `--help` is instant."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cyclopts import App, CycloptsError, Parameter

import tsbm
from tsbm.cli.clips import convert, view
from tsbm.cli.demo import demo
from tsbm.cli.info import info
from tsbm.cli.models import evaluate, generate, train
from tsbm.cli.repairs import between, denoise, fill
from tsbm.cli.series import anomalies, forecast
from tsbm.errors import TsbmError

app = App(
    name="tsbm",
    help="Learn motion capture or any time series: generate, forecast, fill gaps. Start with: tsbm demo",
    version=tsbm.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
_COMMANDS: list[Callable[..., None]] = [
    demo,
    train,
    generate,
    forecast,
    evaluate,
    fill,
    anomalies,
    denoise,
    between,
    view,
    convert,
    info,
]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. What goes wrong is told in one line."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with _as_a_program():
            command, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False, verbose=False)
            command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{error} See {' '.join(['tsbm', *(error.command_chain or ())])} --help.", 2)
    except TsbmError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        what = f"{error.filename}: {error.strerror}" if error.filename else error
        return _fail(f"{what}; check the path, its permissions and the free space.")
    except MemoryError:
        return _fail("Out of memory; ask for fewer seconds, fewer clips or a smaller model.")
    except KeyboardInterrupt:
        return _fail("Stopped; no file was left half written.", 130)
    return 0


@contextmanager
def _as_a_program() -> Iterator[None]:
    """Print the library's notices, and let `kill` remove temporary files as Ctrl-C does."""
    notices = logging.StreamHandler()
    notices.setFormatter(logging.Formatter("note: %(message)s"))
    logging.getLogger("tsbm").addHandler(notices)
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        logging.getLogger("tsbm").removeHandler(notices)


def _fail(message: str, status: int = 1) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status
