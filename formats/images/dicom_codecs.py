"""A plugin that has pydicom decode JPEG Lossless, JPEG-LS and JPEG 2000 with imagecodecs, which it does not know."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

from treebrush.formats.reading import Damaged

NAME = "treebrush"
END_MARK = b"\xff\xd9"
DECODERS: dict[str, Any] = {
    uid.JPEGLossless: imagecodecs.jpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg_decode,
    uid.JPEGExtended12Bit: imagecodecs.jpeg_decode,
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), imagecodecs.jpeg2k_decode),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), imagecodecs.jpeg2k_decode),
}


def register() -> None:
    for syntax in DECODERS:
        get_decoder(syntax).add_plugin(NAME, (__name__, decode.__name__))


def plugin_for(syntax: str | None) -> str:
    return NAME if syntax in DECODERS else ""


def is_available(syntax: str) -> bool:
    """pydicom asks every plugin this."""
    return syntax in DECODERS


def decode(data: bytes, runner: Any) -> bytes:
    if END_MARK not in data:  # libjpeg would make up the rest
        raise Damaged("its pixels end early")
    samples = DECODERS[runner.transfer_syntax](data)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    if samples.ndim == 3:
        runner.set_option("planar_configuration", 0)
        if runner.transfer_syntax == uid.JPEGExtended12Bit:  # the decoder has converted the colours
            runner.set_option("photometric_interpretation", "RGB")
    return samples.tobytes()
