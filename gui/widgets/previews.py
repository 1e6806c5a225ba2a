"""A small picture of an image. Reading it may be slow, so it belongs off the GUI thread."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import WHOLE_PIXELS
from treebrush.formats.composite import composite, default_looks
from treebrush.formats.image import Image

SHARPNESS = 2  # for HiDPI screens
MIDDLE_SIDE = 1024  # of what stands for a large image that has no pyramid


def opaque_image(pixels: Array) -> QImage:
    """Return a copy of (h, w) 0xFFRRGGBB pixels."""
    height, width = pixels.shape
    return QImage(pixels.tobytes(), width, height, 4 * width, QImage.Format.Format_RGB32).copy()


def preview(image: Image, room: QSize) -> QImage:
    """A stack is known by its middle plane."""
    plane, region = image.planes // 2, Region.whole(image.shape)
    if region.size / image.levels[-1] ** 2 > WHOLE_PIXELS:
        y, x = (side // 2 for side in image.shape)
        middle = image.read(Region(y, x, y, x).within(image.shape, MIDDLE_SIDE // 2), plane)
        image, plane = Image.from_array(middle, is_rgb=image.is_rgb), 0
    picture = opaque_image(composite(image.overview(2 * SHARPNESS * room.width(), plane), default_looks(image, plane)))
    size = picture.size().scaled(room * SHARPNESS, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
    return picture.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
