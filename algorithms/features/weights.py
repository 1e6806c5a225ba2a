"""Finds the weights of the pretrained networks, and downloads them."""

import hashlib
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from treebrush.algorithms.compute.threads import Cancelled
from treebrush.algorithms.data.errors import InputError, how_to_install

MODEL = "vit_small_patch14_reg4_dinov2.lvd142m"
REPOSITORY, WEIGHTS_FILE = f"timm/{MODEL}", "model.safetensors"
# A saved model fits these weights alone, so a later upload to the repository must not reach users.
REVISION = "c04b5193082a8d5b0c4856c7937384a48136c5de"
MEGABYTES, LICENCE = 88, "Apache 2.0"
FOLDER_VARIABLE = "TREEBRUSH_WEIGHTS"  # names a folder that holds WEIGHTS_FILE, for machines without a network
HOW_TO_INSTALL = f"Pretrained features need the deep extra. {how_to_install('deep', with_torch=True)}"


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    sha256: str
    megabytes: int
    subfolder: str = ""  # of the user's folder, since every network's file has the same name

    @property
    def address(self) -> str:
        return f"huggingface.co/{self.repository}/tree/{self.revision}"


DINO = Checkpoint(REPOSITORY, REVISION, "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d", MEGABYTES)


@dataclass(frozen=True)
class Source:
    """Where the weights come from."""

    folder: Path | None = None  # comes before FOLDER_VARIABLE and the model hub's cache
    downloads: bool = True  # else only `fetch` does


_source = Source()


def installed() -> bool:
    return all(find_spec(name) for name in ("torch", "timm"))


def find_by(source: Source) -> None:
    global _source
    _source = source


def locate(download: bool = True, of: Checkpoint = DINO) -> Path | None:
    """The weights file: in the user's folder, or in the model hub's cache. None if it would need a download."""
    if not installed():
        raise InputError(HOW_TO_INSTALL)
    folder = _source.folder or os.environ.get(FOLDER_VARIABLE)
    if folder and (not of.subfolder or Path(folder, of.subfolder).exists()):
        return file_in(Path(folder, of.subfolder), of)
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(of.repository, WEIGHTS_FILE, revision=of.revision)
    if isinstance(cached, str) and _is_intact(Path(cached), of):
        return Path(cached)
    if download and not _source.downloads:
        raise InputError("The weights are not on this computer yet. The Pretrained features switch offers them.")
    return fetch(of=of) if download else None


def fetch(progress: Callable[[float], object] | None = None, of: Checkpoint = DINO) -> Path:
    """Download the weights to the model hub's cache. `progress` gets the share done, and may raise `Cancelled`."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    if progress:
        constants.HF_HUB_DISABLE_XET = True  # that transfer runs on threads of its own, where nothing could stop it
    file = of.repository, WEIGHTS_FILE
    again = isinstance(try_to_load_from_cache(*file, revision=of.revision), str)  # a damaged copy
    bar = _bar(progress, of) if progress else None
    try:
        path = Path(hf_hub_download(*file, revision=of.revision, force_download=again, tqdm_class=bar))
    except Cancelled:
        raise
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        way = f"name its folder in {FOLDER_VARIABLE}" if _source.downloads else "choose its folder"
        way = f"put it in {of.subfolder}/ inside the folder that {FOLDER_VARIABLE} names" if of.subfolder else way
        raise InputError(
            f"{WEIGHTS_FILE} could not be downloaded from {of.address} ({type(error).__name__}). "
            f"Fetch it elsewhere, and {way}."
        ) from error
    return _checked(path, of)


def file_in(folder: Path, of: Checkpoint = DINO) -> Path:
    if not (folder / WEIGHTS_FILE).is_file():
        raise InputError(f"{folder} holds no {WEIGHTS_FILE}. Copy it there from {of.address}.")
    return _checked(folder / WEIGHTS_FILE, of)


def _checked(path: Path, of: Checkpoint) -> Path:
    if not _is_intact(path, of):
        raise InputError(f"{path} is damaged, or is not the weights at {of.address}. Fetch it again.")
    return path


def _is_intact(path: Path, of: Checkpoint) -> bool:
    status = path.stat()
    return _checksum(path, status.st_size, status.st_mtime_ns) == of.sha256


@lru_cache(maxsize=4)
def _checksum(path: Path, size: int, changed: int) -> str:
    """The size and the time of the last change only key the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _bar(progress: Callable[[float], object], of: Checkpoint) -> Any:
    """As much of a tqdm class as the hub's client uses."""

    class Bar(nullcontext[Any]):
        def __init__(self, total: int | None = None, initial: int = 0, **looks: object) -> None:
            super().__init__(self)
            self.total, self.done = total or of.megabytes * 10**6, initial

        def update(self, more: int) -> None:
            self.done += more
            progress(min(1.0, self.done / self.total))

    return Bar
