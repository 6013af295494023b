"""Errors that a user can correct."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad usage or input. The command line prints the message as one line and exits with 2."""


def build_name_error(category: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown `name` of a `category`, suggesting one of `known`."""
    names = list(known)
    closest = get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean '{closest[0]}'?" if closest else f"Choose from: {', '.join(names)}."
    return InputError(f"Unknown {category} '{name}'. {hint}")


@contextmanager
def translate_os_errors(verb: str, path: object = None) -> Iterator[None]:
    """Raise an `OSError` from the block as the `InputError` "Cannot `verb` `path`: cause".

    `path` defaults to the file that the error names. An error that concerns no file propagates.
    """
    try:
        yield
    except OSError as error:
        if not (path := path or error.filename):
            raise
        raise InputError(f"Cannot {verb} {path}: {error.strerror}.") from None


class RunStopped(Exception):
    """The run cannot continue, but nothing is lost: the same command resumes it."""
