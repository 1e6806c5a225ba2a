"""An image of the project, read as far as showing it needs."""

from dataclasses import dataclass

from treebrush.formats.composite import ChannelLook, default_looks
from treebrush.formats.image import Image
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source, source_warnings


@dataclass(frozen=True)
class OpenedImage:
    entry: ImageEntry
    image: Image
    looks: tuple[ChannelLook, ...]
    warnings: tuple[str, ...] = ()  # such as gaps in a folder of slices

    @classmethod
    def read(cls, entry: ImageEntry) -> "OpenedImage":
        """Open the entry's file. That may be slow, so it belongs in a job."""
        image = open_source(entry)
        return cls(entry, image, default_looks(image, image.planes // 2), source_warnings(entry))
