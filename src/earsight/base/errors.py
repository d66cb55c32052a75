"""The error that users see, as one line."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class EarsightError(Exception):
    """A problem that the user can fix. The message is one line naming the file and the cause."""


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, or read only in part, and why."""

    path: Path
    reason: str
    partly_read: bool = False

    @classmethod
    def because(cls, path: Path, error: EarsightError) -> "Skipped":
        """Record an error whose message may begin with the file's name."""
        return cls(path, str(error).removeprefix(f"{path} "))

    def __str__(self) -> str:
        return f"{self.path} {self.reason}"


def one_for_each_file(problems: Iterable[Skipped]) -> tuple[Skipped, ...]:
    """Keep that a file was left out, or else its first fault. Those left out come first."""
    worst: dict[Path, Skipped] = {}
    for problem in sorted(problems, key=lambda one: (one.partly_read, one.path)):
        worst.setdefault(problem.path, problem)
    return tuple(worst.values())


def suggest(name: str, choices: Iterable[str]) -> str:
    """End a message about an unknown name with the nearest right one, or else the choices."""
    known = sorted(choices)
    if nearest := difflib.get_close_matches(name.lower(), known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}"


def printable(text: str) -> str:
    """Escape what would break a line or steer a terminal: users' names can hold anything."""
    if text.isprintable():
        return text
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def first_line(error: BaseException) -> str:
    """Give the start of what the innermost cause says: its wrappers only say that they failed."""
    while error.__cause__ is not None and str(error.__cause__).strip():
        error = error.__cause__
    text = _COLOUR.sub("", str(error)).strip()
    return next(iter(text.splitlines()), type(error).__name__).rstrip(".")
