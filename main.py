"""Reads the arguments, then opens the window or runs a command."""

import argparse
import glob
import os
import signal
import sys
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from treebrush.algorithms.compute.threads import limit_threads
from treebrush.algorithms.data.errors import InputError

# Each is a module in cli/, imported only when it runs.
COMMANDS = {
    "segment": "segment one image from a file of strokes",
    "train": "make a model from a project, or from images and their strokes",
    "apply": "segment and measure many images with a model or project",
    "measure": "measure the classes and objects of masks",
    "figure": "draw a mask over its image, for print",
    "cluster": "segment an unpainted image",
    "match": "find the most similar reference image",
    "study": "rerun an experiment from the papers",
}
# As a shell reports the end by a signal.
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def main(arguments: list[str] | None = None) -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8", errors="replace"))  # noqa: SIM115
    if arguments is None:
        arguments = _expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
    try:
        if arguments and arguments[0] in COMMANDS:
            return _run_command(arguments[0], arguments[1:])
        return _open_window(arguments)
    except InputError as error:
        message = str(error)
    except BrokenPipeError:  # as after `| head`, which has all that it wants
        _drop_output()
        return PIPE_CLOSED
    except OSError as error:
        _drop_output()
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    except MemoryError:
        message = "There is not enough memory for this. Close other programs, or use a smaller image."
    except KeyboardInterrupt:
        return INTERRUPTED
    print("treebrush:", " ".join(message.splitlines()), file=sys.stderr)
    return 1


def _run_command(name: str, arguments: list[str]) -> int:
    command = import_module(f"treebrush.cli.{name}")
    parser = _Parser(prog=f"treebrush {name}", description=command.__doc__)
    command.configure(parser)
    # By default it would end the process at once, as at a job's time limit, and leave the drafts of its files.
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        status = command.run(_parse(parser, arguments))
    finally:
        signal.signal(signal.SIGTERM, before)
    print(end="", flush=True)  # so that a failure to write shows here, and not as Python ends
    return status or 0


def _drop_output() -> None:
    """If the standard output takes no more, Python must not try it again as it ends."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _expanded(arguments: list[str]) -> list[str]:
    """Windows' shells leave * and ? to the program. No file's name there holds them, but it may hold a bracket."""
    words = []
    for word in arguments:
        found = glob.glob(word.replace("[", "[[]")) if {"*", "?"} & set(word) else []  # noqa: PTH207
        words += sorted(found) or [word]
    return words


def _open_window(arguments: list[str]) -> int:
    listing = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        prog="treebrush",
        description="Brush a few strokes per class and see the whole image segmented.",
        epilog=f"commands, each with its own --help:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("paths", type=Path, nargs="*", metavar="PATH", help="images, a folder or a project to open")
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--install-launcher", action="store_true", help="add Treebrush to your Linux desktop's menu")
    if arguments and (mistake := _mistaken_command(arguments)):
        parser.exit(2, f"treebrush: {mistake}\n")
    args = _parse(parser, arguments)
    if args.version:
        from importlib.metadata import version

        print("treebrush", version("treebrush"))
        return 0
    if args.install_launcher:
        from treebrush.cli.launcher import install_launcher

        print("Wrote", " and ".join(map(str, install_launcher())))
        return 0
    from treebrush.gui.app import run

    return run(args.paths)


def _mistaken_command(arguments: list[str]) -> str | None:
    """A bare word that names no file was meant as a command."""
    first = arguments[0]
    if first.startswith("-"):
        late = next((word for word in arguments if word in COMMANDS and not Path(word).exists()), None)
        return late and f"The command comes before its options: treebrush {late} ..."
    if not first.replace("-", "").isalpha() or Path(first).exists():
        return None
    close = get_close_matches(first.lower(), COMMANDS, 1)
    advice = f"Did you mean {close[0]}?" if close else f"The commands are {', '.join(COMMANDS)}."
    return f"There is no command or file called {first}. {advice}"


def _parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    parser.add_argument("--threads", type=int, metavar="N", help="use at most N cores (default: all)")
    args = parser.parse_args(arguments)
    if args.threads is not None and args.threads < 1:
        parser.error("--threads must be 1 or more")
    limit_threads(args.threads)
    return args


if __name__ == "__main__":
    sys.exit(main())
