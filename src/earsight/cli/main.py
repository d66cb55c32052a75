"""The `earsight` program: every failure that a user can cause ends in one line."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from earsight.base.errors import EarsightError, printable
from earsight.cli.startup import importing


def run(
    arguments: Sequence[str], starting: Callable[[], AbstractContextManager[None]] = nullcontext
) -> int:
    """Run a command, and give its exit status. Its modules are imported within `starting`."""
    from cyclopts import CycloptsError

    from earsight.cli.commands import build_app

    try:
        with starting():
            app = build_app(arguments)
        app(arguments)
    except CycloptsError as error:
        return _fail(f"{' '.join(str(error).split())} See --help.", 2)
    except EarsightError as error:
        return _fail(str(error), 1)
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except ModuleNotFoundError as error:
        if not error.name or "." in error.name:
            raise
        return _fail(
            f"this needs {error.name}, which is not installed; "
            "`pip install .` in Earsight's checkout installs everything",
            1,
        )
    except MemoryError:
        return _fail("out of memory", 1)
    return 0


def main() -> NoReturn:
    """The entry point."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output a code page that lacks most of the world's letters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = run(sys.argv[1:], importing)
        sys.stdout.flush()
    except KeyboardInterrupt:
        # Leave at once: threads may be deep in a network, and every write is atomic.
        os._exit(_fail("interrupted; the same command carries on from here", 130))
    except BrokenPipeError:
        os._exit(141)
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    print(f"error: {printable(message)}", file=sys.stderr, flush=True)
    return status
