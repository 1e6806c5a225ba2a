from .image import AmbiguousImage as AmbiguousImage
from .image import Image as Image
from .image import PixelSize as PixelSize
from .images import read_image as read_image
from .masks import write_mask as write_mask
from .strokes import read_strokes as read_strokes
