"""What the driver is asked about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice


@dataclass(frozen=True)
class Task:
    """All that the results on one image depend on."""

    slices: Sequence[LabelledSlice]  # every painted slice of every image, and any that is about to be
    settings: Settings
    source: ImageSource
    as_batch: bool = False  # leaves out what the image's own strokes add: position, and keeping their classes
    model: Model | None = None  # one that was trained before, in place of the slices

    def labelled(self, plane: int) -> LabelledSlice | None:
        own = (labelled for labelled in self.slices if labelled.source is self.source and labelled.plane == plane)
        return None if self.as_batch else next((labelled for labelled in own if labelled.strokes.tiles), None)

    @property
    def painted(self) -> list[LabelledSlice]:
        if painted := [labelled for labelled in self.slices if labelled.strokes.tiles]:
            return painted
        raise InputError("There is nothing to learn from yet. Paint a stroke for each class.")

    @property
    def paint(self) -> Counter[int]:
        """The number of painted pixels of each class."""
        paint = Counter[int]()
        for labelled in self.slices:
            paint.update(labelled.strokes.counts)
        return paint

    @property
    def classes(self) -> list[int]:
        if self.model:
            return self.model.classes.tolist()
        return sorted({number for labelled in self.slices for number in labelled.strokes.counts})
