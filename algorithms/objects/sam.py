"""Runs SAM 2.1 (Ravi and others, 2024), which outlines the object at some points. The `deep` extra brings it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, thread_count
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.errors import InputError, how_to_install
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.features import weights

CHECKPOINT = weights.Checkpoint(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    megabytes=156,
    subfolder="sam2.1-hiera-tiny",
)
HOW_TO_INSTALL = f"SAM 2.1 needs the deep extra. {how_to_install('deep', with_torch=True)}"
SIDE = 1024  # every picture is stretched to this square
PERCENTILES = 0.1, 99.9
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of the red, green and blue that it was trained on


def installed() -> bool:
    return weights.installed() and bool(find_spec("transformers"))


def locate(download: bool = True) -> Path | None:
    """Return the weights' file, or None if that would need a download."""
    if not installed():
        raise InputError(HOW_TO_INSTALL)
    return weights.locate(download, CHECKPOINT)


@dataclass(frozen=True, eq=False)
class Outliner:
    """Outlines objects in a picture of one region of an image. The last two pictures stay encoded."""

    picture: Array  # (h, w, 3) uint8; it may be thinned
    region: Region
    path: Path  # of the weights
    call: Callable[..., Any] = operator.call  # all that needs PyTorch goes through it, perhaps to another process

    def encode(self) -> None:
        """Do the slow part ahead of the first click."""
        self.call(_prepare, self.path, *self._given, thread_count())

    def candidates(self, points: Array, inside: Flags) -> tuple[Floats, Floats]:
        """Return (m, 256, 256) logits over the region, and SAM's own estimate of each one's IoU.

        `points` is (k, 2) as y, x on the image. A single one is ambiguous, and gives three outlines.
        """
        region = self.region
        places = (points - (region.top, region.left)) / (region.bottom - region.top, region.right - region.left) * SIDE
        return self.call(_decode, self.path, *self._given, places[:, ::-1], inside, thread_count())

    def outline(self, logits: Floats, points: Array) -> tuple[Region, Flags]:
        """Return, at the image's own resolution, the parts of an outline that hold these points, without holes."""
        import cv2
        from scipy import ndimage

        whole, rows, columns = self.region, *np.nonzero(logits > 0)
        if not len(rows):
            return Region(whole.top, whole.left, whole.top, whole.left), np.zeros((0, 0), bool)
        sides = np.array([whole.bottom - whole.top, whole.right - whole.left])
        cell = sides / logits.shape
        start = np.maximum((np.array([rows.min(), columns.min()]) - 1) * cell, 0).astype(int)
        stop = np.minimum(np.ceil((np.array([rows.max(), columns.max()]) + 2) * cell), sides).astype(int)
        (down, across), (y, x) = 1 / cell, (start + 0.5) / cell - 0.5
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (stop - start)[::-1].tolist()
        matrix = np.array([[across, 0, x], [0, down, y]])
        parts = ndimage.label(cv2.warpAffine(logits, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0)[0]
        top, left = (start + np.array([whole.top, whole.left])).tolist()
        held = ndimage.map_coordinates(parts, (np.floor(points) - (top, left)).T, order=0)
        inside = ndimage.binary_fill_holes(np.isin(parts, held[held > 0]))
        return Region(top, left, top + inside.shape[0], left + inside.shape[1]), inside

    @property
    def _given(self) -> tuple[bytes, tuple[int, ...]]:
        return self.picture.tobytes(), self.picture.shape


def _prepare(path: Path, picture: bytes, shape: tuple[int, ...], threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    _encoding(path, picture, shape)


def _decode(
    path: Path, picture: bytes, shape: tuple[int, ...], places: Array, inside: Flags, threads: int
) -> tuple[Floats, Floats]:
    import torch

    torch.set_num_threads(threads)
    network, encoding = _network(path), _encoding(path, picture, shape)
    torch.set_num_threads(1)  # the decoder's steps are short, and threads would wait for one that the brush holds up
    with torch.inference_mode():
        found = network(
            image_embeddings=encoding,
            input_points=torch.tensor(places.tolist(), device=network.device)[None, None],
            input_labels=torch.tensor(inside.tolist(), dtype=torch.int32, device=network.device)[None, None],
            multimask_output=len(places) == 1,
        )
    return found.pred_masks[0, 0].cpu().numpy(), found.iou_scores[0, 0].cpu().numpy()


@lru_cache(maxsize=2)
def _encoding(path: Path, picture: bytes, shape: tuple[int, ...]) -> Any:
    import cv2
    import torch

    network, levels = _network(path), np.frombuffer(picture, np.uint8).reshape(shape).astype(np.float32)
    low, high = np.percentile(levels, PERCENTILES)  # it outlines faint cells far better at full contrast
    levels = ((levels - low) / (high - low or 1)).clip(0, 1)
    square = cv2.resize(
        levels, (SIDE, SIDE), interpolation=cv2.INTER_AREA if min(shape[:2]) > SIDE else cv2.INTER_LINEAR
    )
    with torch.inference_mode():
        batch = torch.from_numpy((square - MEAN) / DEVIATION).float().permute(2, 0, 1)[None]
        return network.get_image_embeddings(batch.to(network.device))


@cache
def _network(path: Path) -> Any:
    import torch
    from safetensors.torch import load_file
    from transformers import Sam2Config, Sam2Model

    network: Any = Sam2Model(Sam2Config())  # the default is the tiny one
    stored = load_file(path)  # it also holds the parts that follow objects through a film
    network.load_state_dict({name: stored[name] for name in network.state_dict()})
    for block in network.vision_encoder.backbone.blocks:
        block.register_forward_pre_hook(lambda *_: check_cancelled())
    return network.eval().to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
