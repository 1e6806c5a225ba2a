"""Which of a project's images are worth painting, and which are alike."""

from collections.abc import Callable, Sequence, Set

from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.matching.collection import Collection
from treebrush.algorithms.matching.thumbnails import Thumbnail
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source
from treebrush.project.images.thinning import thumbnail_of

IMAGES_PER_STEP = 8


class ImageSimilarity:
    """Images are named by their ids. Those that cannot be read are left out."""

    def __init__(self, entries: Sequence[ImageEntry], progress: Callable[[float], object]) -> None:
        found: list[Thumbnail | None] = []
        for start, stop in spans(len(entries), IMAGES_PER_STEP):
            progress(start / len(entries))
            found += parallel_map(_read, entries[start:stop])
        self.ids = [entry.id for entry, small in zip(entries, found, strict=True) if small]
        self.unreadable = [entry.name for entry, small in zip(entries, found, strict=True) if not small]
        self._collection = Collection([small for small in found if small])

    def centres(self, painted: Set[str]) -> dict[str, int]:
        """The information centres, each with the number of images that it stands for, the greatest first.

        A group that holds a painted image needs none.
        """
        groups = ([self.ids[at] for at in group] for group in self._collection.groups())
        return {group[0]: len(group) for group in groups if painted.isdisjoint(group)}

    def similar(self, entry: ImageEntry) -> list[str]:
        if entry.id not in self.ids:
            raise InputError(f"{entry.name} could not be read. Choose another image.")
        return [self.ids[at] for at in self._collection.similar(self.ids.index(entry.id))]


def _read(entry: ImageEntry) -> Thumbnail | None:
    try:
        return thumbnail_of(open_source(entry))
    except (InputError, OSError):
        return None
