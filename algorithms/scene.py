"""The once-per-image work, and what a painted image gives to training."""

import math
from dataclasses import dataclass, replace

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.features.bank import Features
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.features.structure import CELL
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.teacher import Teacher

OVERVIEW_SIDE = 208  # whatever is global is decided on a grid of about this many points a side, at most


@dataclass(frozen=True, eq=False)
class Painting:
    """A painted image, reduced to what training needs; its size does not grow with the image's."""

    strokes: Strokes
    teacher: Teacher
    fine: Array  # (samples, features) at the teacher's pixels
    context: Array
    overview: Patch
    contrast: float

    def __getitem__(self, picks: Array) -> "Painting":
        return replace(self, teacher=self.teacher[picks], fine=self.fine[picks], context=self.context[picks])


@dataclass(frozen=True, eq=False)
class Scene:
    """An image, or a tile of one, with its features."""

    colouring: Colouring
    whole: Patch
    overview: Patch

    @classmethod
    def of(cls, image: Array, colouring: Colouring) -> "Scene":
        """From an (H, W, C) image."""
        height, width, _ = image.shape
        whole = Patch.of(Features.of(image, colouring))
        step = CELL * math.ceil(math.sqrt(height * width) / (CELL * OVERVIEW_SIDE))
        # One pixel in from the corner lies next to the middle of a cell.
        return cls(
            colouring,
            whole,
            whole.part(Region(min(1, height - 1), min(1, width - 1), height, width, step), step // CELL),
        )

    def painted(self, strokes: Strokes) -> Painting:
        teacher = Teacher.from_strokes(strokes, self.whole.missing)
        fine, context = parallel_map(
            lambda job: job[0].planes.at(teacher.rows // job[1], teacher.columns // job[1]),
            [(self.whole.fine, 1), (self.whole.context, CELL)],
        )
        return Painting(strokes, teacher, fine, context, self.overview, self.whole.edges.contrast)
