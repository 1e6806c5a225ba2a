"""The methods in a batch's report: what was done, with the values that were used, and whom to cite."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from treebrush.algorithms.data.plots import Table
from treebrush.algorithms.position import USUAL_POSITION
from treebrush.formats.model_file import SavedModel
from treebrush.formats.tables.page import Captioned, PageSection
from treebrush.project.batches.applying import Options
from treebrush.project.batches.file_names import MODEL
from treebrush.project.batches.review import ACCEPTED, CORRECTED, ImageResult, Review
from treebrush.project.images.names import counted_images
from treebrush.project.project import Project

MEANINGS = {
    "channels": "Those that are read, from 0",
    "scale": "The working size, as a share of the image's",
    "deep": "Whether pretrained features are used",
    "expert_weights": "Of the classifier's parts",
    "position": "How much an image's own strokes count near themselves",
    "graphs": "The acyclic graphs of the Markov field",
    "weights": "Each graph's share",
    "smoothing": "The log-odds that neighbours in a flat area share a class",
    "smoothing_offsets": "Added to that for each graph",
    "edge_sensitivity": "How much an edge in the image lowers the smoothing",
    "evidence": "How much each pixel's own scores count",
    "repetitions": "Of the graphs' combination; 0 leaves the field out",
}
PAPERS = {
    "Dinh": "Dinh Viet Sang (2013). Algorithms for choosing the parameters of combining acyclic neighbourhood graphs "
    "in problems of texture image processing. Candidate of Sciences thesis (in Russian).",
    "Oquab": "Oquab, M. and others (2024). DINOv2: learning robust visual features without supervision. "
    "Transactions on Machine Learning Research.",
    "Fedotov": "Fedotov, N. G., Fionov, N. S., Kurynov, D. A., Starostin, V. V. and Petrenko, A. G. Methods of "
    "minimising the dimension of the feature space in systems with automatic computer generation of features "
    "(in Russian).",
    "Welch": "Welch, B. L. (1947). The generalization of Student's problem when several different population "
    "variances are involved. Biometrika 34, 28–35.",
    "Holm": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics 6, 65–70.",
    "Olofsson": "Olofsson, P. and others (2014). Good practices for estimating area and assessing accuracy of land "
    "change. Remote Sensing of Environment 148, 42–57.",
    "Stehman": "Stehman, S. V. (2014). Estimating area and map accuracy for stratified random sampling when the strata "
    "are different from the map classes. International Journal of Remote Sensing 35, 4923–4939.",
    "Zou": "Zou, G. Y., Huang, W. and Zhang, X. (2009). A note on confidence interval estimation for a linear function "
    "of binomial proportions. Computational Statistics & Data Analysis 53, 1080–1085.",
}


@dataclass(frozen=True)
class Method:
    saved: SavedModel
    options: Options
    project: Project | None  # that the model was trained from, if the batch has it

    def sections(
        self, review: Review, left_out: frozenset[str], by_specimens: bool, tested: bool, checksum: str
    ) -> tuple[PageSection, PageSection]:
        """Return the methods and the references. `checksum` is that of the model beside the report."""
        counted = [each for each in review.images if each.counts(left_out)]
        points = sum(int(each.counts.sum()) for image in review.images for each in image.accuracies if each.sampled)
        units = "specimens, each the mean of its images" if by_specimens else "images"
        statistics = {
            f"Means and their 95% intervals (Student's t) were taken over {units}.": len(counted) > 1,
            "A film's frames were averaged first.": any(len(each.frames) > 1 for each in counted),
            "Groups were compared by a two-sided t-test for unequal variances (Welch 1947) on the specimens' means, "
            "with p adjusted within each class and measure (Holm 1979).": tested,
            f"Accuracy and corrected area fractions were estimated from {points:,} random points, stratified by the "
            "predicted class and classified with the mask hidden (Olofsson and others 2014; Stehman 2014), with "
            "Jeffreys intervals combined over the strata (Zou and others 2009).": points,
        }
        sentences = {**self._segmenting(counted), **self._measuring(counted), **statistics}
        paragraph = " ".join(filter(sentences.get, sentences))
        model = f"The model is {MODEL}, beside this page. Its SHA-256 is {checksum}."
        settings = Captioned(self._settings(), "The settings that were used, whether given, tuned or automatic.")
        cited = sorted(paper for author, paper in PAPERS.items() if re.search(rf"(\(|; ){author} ", paragraph))
        return PageSection("Methods", [paragraph, model, settings]), PageSection("References", cited)

    def _segmenting(self, counted: Sequence[ImageResult]) -> Mapping[str, object]:
        """Each sentence, and whether it holds."""
        saved, settings, size = self.saved, self.saved.settings, self.saved.traits.pixel_size
        states, excluded = Counter(each.state for each in counted), sum(each.excluded > 0 for each in counted)
        adapted = Counter(cause for image in counted for cause in image.adapted)
        taught = "brush strokes"
        if self.project:
            images = sum(bool(each.labels) for each in self.project.images)
            taught = f"{sum(self.project.painted.values()):,} labelled pixels of {counted_images(images)}"
        return {
            f"Treebrush {version('treebrush')} segmented {counted_images(len(counted))} into "
            f"{self._named(saved.legend.names)}, with a pixel classifier trained on {taught}.": True,
            "Its features included those of DINOv2 (Oquab and others 2024).": settings.deep,
            f"It read images at a pixel size of {size.x:.4g} {size.unit}." if size else "": size,
            "Each image's brightness was first matched to that of the training images.": self.options.matches(saved),
            "Images were first adapted to the model where they had "
            f"{_joined([f'{cause} (n = {count:,})' for cause, count in sorted(adapted.items())])}.": adapted,
            f"The class posteriors were smoothed by a Markov field, solved by combining {len(settings.graph_names)} "
            "acyclic neighbourhood graphs (Dinh 2013).": settings.repetitions,
            f"A region was excluded from {counted_images(excluded)}.": excluded,
            f"What was painted or corrected by hand, on {counted_images(states[CORRECTED])}, was kept.": states[
                CORRECTED
            ],
            f"The result on {counted_images(states[ACCEPTED])} was accepted by eye, and then trained the model too.": (
                states[ACCEPTED]
            ),
        }

    def _measuring(self, counted: Sequence[ImageResult]) -> Mapping[str, object]:
        saved, named, clean_up, counting = self.saved, self._named, self.saved.clean_up, self.saved.counting
        apart = [number for number in saved.legend.names if counting.separates(number) and number not in clean_up.split]
        inside = {entry.path.resolve() for entry in self.project.images if entry.measured} if self.project else set()
        partly = sum(each.source.resolve() in inside for each in counted) if inside else 0
        markers = [
            f"{each.name} where {each.column} was at least {each.threshold:g}" for each in saved.measures.markers
        ]
        return {
            f"Only a chosen region was measured on {counted_images(partly)}.": partly,
            f"Objects of fewer than {clean_up.min_pixels:,} pixels were dropped"
            f"{f' from {named(clean_up.drop)}' if clean_up.drop else ''}.": (
                clean_up.min_pixels > 1 and clean_up.drop != ()
            ),
            f"Holes{f' of up to {clean_up.max_hole_pixels:,} pixels' if clean_up.max_hole_pixels else ''} in "
            f"{named(clean_up.fill)} were filled.": clean_up.fill,
            f"No objects were counted in {named(counting.without_objects)}.": counting.without_objects,
            f"Touching objects of {named(clean_up.split)} were split.": clean_up.split,
            f"Touching objects of {named(apart)} were parted at necks and seams, where that gave compact pieces, and "
            "small ragged or doubtful ones were not counted.": apart,
            f"Objects of {named(clean_up.grow)} were grown until they met"
            f"{f', by up to {clean_up.max_growth:,} pixels' if clean_up.max_growth else ''}.": clean_up.grow,
            f"Only the largest object of {named(clean_up.largest)} was counted.": clean_up.largest,
            "Objects on the border were left out.": not saved.measures.border,
            f"An object was positive for {_joined(markers)}.": markers,
            "Objects were classified from examples, by triple features (Fedotov and others).": saved.sorter,
        }

    def _settings(self) -> Table:
        """The experts' weights take in the settings that share them out."""
        saved, settings = self.saved, self.saved.settings
        position = self.project.settings.position if self.project else 0
        used = settings.to_dict() | {
            "channels": settings.channels or "all",
            "scale": saved.model.normaliser.scale,
            "expert_weights": [f"{name} {_text(weight)}" for name, weight in saved.model.weights(settings).items()],
            "position": USUAL_POSITION if position is None else position,
            "weights": settings.graph_weights,
            "smoothing_offsets": settings.smoothing_offsets or "none",
        }
        rows = [(name, _text(used[name]), meaning) for name, meaning in MEANINGS.items()]
        return Table("", ["Setting", "Value", "Meaning"], rows)

    def _named(self, numbers: Iterable[int]) -> str:
        return _joined(list(map(self.saved.legend.name, numbers)))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
