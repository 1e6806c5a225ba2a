"""Runs the pretrained DINOv2 network (Oquab and others, 2024), which the `deep` extra brings."""

import hashlib
import operator
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled, thread_count
from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.features import weights

PATCH = 14  # pixels a side for each token
BLOCKS = (8, 11)  # the last block knows objects best, and an earlier one textures
WIDTH = 384 * len(BLOCKS)
KEPT_PICTURES = 48  # of up to 6 MiB each


_call: Callable[..., Any] = operator.call
_kept: OrderedDict[bytes, Array] = OrderedDict()
_keeping = threading.Lock()


def run_by(call: Callable[..., Any]) -> None:
    """All that needs PyTorch goes through `call(function, *arguments)`, which may run it in another process."""
    global _call
    _call = call


def check_folder(folder: Path) -> None:
    """Raises `InputError` unless it holds this network's weights."""
    _call(_load, weights.file_in(folder))


def is_kept(picture: Floats) -> bool:
    """Whether `tokens` would return at once."""
    return _key(picture) in _kept


def tokens(picture: Floats) -> Array:
    """(h, w, WIDTH) float16 for a standardised (h PATCH, w PATCH, 3) picture.

    Recent pictures are remembered, so one thread can compute them while another goes on painting.
    """
    picture = np.ascontiguousarray(picture)
    key = _key(picture)
    with _keeping:
        found = _kept.get(key)
    found = _run(picture) if found is None else found
    with _keeping:
        _kept[key] = found
        _kept.move_to_end(key)
        while len(_kept) > KEPT_PICTURES:
            _kept.popitem(last=False)
    return found


def _key(picture: Floats) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(picture).data).digest() + str(picture.shape).encode()


def _run(picture: Floats) -> Array:
    return _call(_forward, weights.locate(), picture, thread_count())


def _load(path: Path) -> None:
    _network(path)


def _forward(path: Path, picture: Floats, threads: int) -> Array:
    network = _network(path)
    import torch

    torch.set_num_threads(threads)
    with torch.inference_mode():
        batch = torch.from_numpy(picture).permute(2, 0, 1)[None].to(network.pos_embed.device)
        layers = network.forward_intermediates(batch, indices=BLOCKS, norm=True, intermediates_only=True)
        return torch.cat(layers, dim=1)[0].permute(1, 2, 0).half().cpu().numpy()


@cache
def _network(path: Path) -> Any:
    import timm
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    network: Any = timm.create_model(weights.MODEL, dynamic_img_size=True)
    try:
        network.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError) as error:
        message = f"{path} is damaged, or is not the weights of {weights.REPOSITORY}. Fetch it again."
        raise InputError(message) from error
    for block in network.blocks:
        block.register_forward_pre_hook(lambda *_: check_cancelled())
    device = torch.accelerator.current_accelerator(check_available=True)
    return network.eval().to(device or "cpu")
