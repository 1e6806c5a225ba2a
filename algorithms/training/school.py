"""Teaches each of the model's networks its lesson."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treebrush.algorithms.compute.threads import parallel_map
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.colouring import Colouring
from treebrush.algorithms.independent import lessons
from treebrush.algorithms.independent.learning import Lesson, learn
from treebrush.algorithms.independent.network import Network
from treebrush.algorithms.patch import Patch
from treebrush.algorithms.training.examples import Examples, class_means
from treebrush.algorithms.training.layout import ramp
from treebrush.algorithms.training.plain import Plain, best_plain
from treebrush.algorithms.training.thin import Thin

# Plain tones count for nothing at the first value and in full from the second: their mean posterior
# on the worst class's strokes, and their mean confidence over the image.
PLAIN_ON_STROKES = 0.92, 0.97
PLAIN_ON_IMAGE = 0.97, 0.99
FIRST_ROUND, LAST_ROUND = 0.75, 1.5  # their lengths; the first only has to label the grown pixels
HURRIED_ROUND = 0.6
HOPELESS = 0.65  # on the strokes: no smoother tones would do either
THIN_UNTIL = 0.7  # where plain tones are trusted this far, they keep thin classes themselves


@dataclass(frozen=True, eq=False)
class Networks:
    fine: Network
    context: Network
    deep: Network | None
    tones: Plain

    @property
    def fields(self) -> dict[str, Any]:
        """Under their names in `Model`."""
        return {"fine": self.fine, "context": self.context, "deep": self.deep, **vars(self.tones)}


@dataclass(frozen=True, eq=False)
class School:
    colouring: Colouring
    classes: int
    painted: Examples
    background: Examples  # pixels from anywhere, which give each feature its scale
    hurried: bool = False  # for a preview

    def networks(self, grown: Examples | None = None, plain: Plain | None = None) -> Networks:
        """The plain network learns from the strokes alone, so an earlier round can give it and its trust."""
        fine, context = catalogue.fine_features(self.colouring), catalogue.context_features(self.colouring)
        jobs: dict[str, Callable[[], Any]] = {
            "context": partial(self._taught, lessons.context_lesson(context), "context", grown),
            "plain": lambda: plain or self._plainest(),
            "fine": partial(self._taught, lessons.fine_lesson(fine), "fine", grown),
            "deep": lambda: self.colouring.deep and self._taught(lessons.deep_lesson(context), "context", grown),
        }
        made = dict(zip(jobs, parallel_map(lambda job: job(), jobs.values()), strict=True))
        return Networks(made["fine"], made["context"], made["deep"], made["plain"])

    def specialists(self, networks: Networks, overviews: Sequence[Patch]) -> dict[str, Any]:
        """The model's fields for what the usual networks miss: close flat phases, and faint lines."""
        features = catalogue.fine_features(self.colouring)
        plain = best_plain(networks.tones, features, self.painted, self.background, networks.fine)
        wanted = plain.plainness < THIN_UNTIL or plain.plain_classes
        return vars(plain) | vars(Thin.of(features, self.painted, overviews, self.classes) if wanted else Thin())

    def _taught(self, lesson: Lesson, kind: str, grown: Examples | None) -> Network:
        if grown is None:
            return self._learnt(replace(lesson, length=FIRST_ROUND), kind, self.painted)
        # Grown pixels hold real boundaries, and labels that are not sure enough to insist on.
        lesson = replace(
            lesson,
            borrowing=0 * lesson.borrowing,
            checked=len(self.painted.labels),
            length=HURRIED_ROUND if self.hurried else LAST_ROUND,
        )
        return self._learnt(lesson, kind, self.painted, grown)

    def _learnt(self, lesson: Lesson, kind: str, *parts: Examples) -> Network:
        samples, labels, chances = (
            np.concatenate([getattr(p, name) for p in parts]) for name in (kind, "labels", "chances")
        )
        return learn(lesson, samples, labels, chances, self.classes, getattr(self.background, kind))

    def _plainest(self) -> Plain:
        """The sharpest plain network that does well, if any, and how far to trust it."""
        best = Plain()
        labels = self.painted.labels
        for lesson in lessons.plain_lessons(catalogue.fine_features(self.colouring)):
            network = self._learnt(lesson, "fine", self.painted)
            own = network.posteriors(self.painted.fine)[np.arange(len(labels)), labels]
            on_strokes = float(class_means(labels, own).min())
            on_image = float(network.posteriors(self.background.fine).max(axis=1).mean())
            trust = ramp(on_strokes, *PLAIN_ON_STROKES) * ramp(on_image, *PLAIN_ON_IMAGE)
            best = Plain(network, trust) if trust > best.plainness else best
            if trust == 1 or on_strokes < HOPELESS:
                break
        return best
