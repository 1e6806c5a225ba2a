"""The one error that users are shown without a traceback."""

import sys


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it, the cause and the way out."""


def how_to_install(extra: str) -> str:
    """The command names this very Python, as a bare `pip` is seldom that of Treebrush's environment."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'To install it, run: {python} -m pip install "treebrush[{extra}]"'
