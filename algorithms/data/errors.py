"""The one error that users are shown without a traceback."""

import shutil
import sys
from importlib.util import find_spec

TORCH_FOR_CPU = "https://download.pytorch.org/whl/cpu"


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it, the cause and the way out."""


def how_to_install(extra: str, with_torch: bool = False) -> str:
    """Return a command for this very Python, as a bare `pip` is seldom that of Treebrush's environment."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # PyPI's PyTorch for Linux brings gigabytes of libraries for NVIDIA's cards.
    cpu_only = with_torch and sys.platform == "linux" and not shutil.which("nvidia-smi")
    if find_spec("pip"):
        command = f"{python} -m pip install" + f" --extra-index-url {TORCH_FOR_CPU}" * cpu_only
    else:  # uv's environments have none
        command = f"uv pip install --python {python}" + " --torch-backend cpu" * cpu_only
    return f'To install it, run: {command} "treebrush[{extra}]"'
