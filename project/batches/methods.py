"""The methods paragraph of a batch's report: what was done, with the values that were used, and whom to cite."""

from collections.abc import Sequence
from importlib.metadata import version

from treebrush.algorithms.data.plots import Table
from treebrush.formats.model_file import SavedModel
from treebrush.project.batches.applying import Options
from treebrush.project.batches.describing import Layout
from treebrush.project.batches.file_names import MODEL
from treebrush.project.batches.review import ACCEPTED, CORRECTED, ImageResult

UNSET = {"smoothing_offsets": "none", "weights": "equal", "channels": "all", "position": "on painted images only"}
PAPERS = {
    "Dinh": "Dinh Viet Sang (2013). Algorithms for choosing the parameters of combining acyclic neighbourhood graphs "
    "in problems of texture image processing. Candidate of Sciences thesis (in Russian).",
    "Oquab": "Oquab, M. and others (2024). DINOv2: learning robust visual features without supervision. "
    "Transactions on Machine Learning Research.",
    "Fedotov": "Fedotov, N. G., Fionov, N. S., Kurynov, D. A., Starostin, V. V. and Petrenko, A. G. Methods of "
    "minimising the dimension of the feature space in systems with automatic computer generation of features "
    "(in Russian).",
    "Olofsson": "Olofsson, P. and others (2014). Good practices for estimating area and assessing accuracy of land "
    "change. Remote Sensing of Environment 148, 42–57.",
    "Stehman": "Stehman, S. V. (2014). Estimating area and map accuracy for stratified random sampling when the strata "
    "are different from the map classes. International Journal of Remote Sensing 35, 4923–4939.",
    "Zou": "Zou, G. Y., Huang, W. and Zhang, X. (2009). A note on confidence interval estimation for a linear function "
    "of binomial proportions. Computational Statistics & Data Analysis 53, 1080–1085.",
}


def methods(
    saved: SavedModel, options: Options, counted: Sequence[ImageResult], layout: Layout, tested: bool
) -> list[str | Table]:
    """Return the paragraph, the settings and the papers. `counted` are the images that the summaries hold."""
    settings, clean_up, names = saved.settings, saved.clean_up, saved.legend.name
    apart = [names(n) for n in saved.legend.names if saved.counting.separates(n) and n not in clean_up.split]
    states = [image.state for image in counted]
    points = sum(int(each.counts.sum()) for image in counted for each in image.accuracies if each.sampled)
    units = "specimens, each the mean of its images" if layout.names_specimens else "images"
    sentences = {
        f"Images (n = {len(counted):,}) were segmented into {_joined(list(saved.legend.names.values()))} with "
        f"Treebrush {version('treebrush')}, by a pixel classifier trained on brush strokes.": True,
        "Its features included those of DINOv2 (Oquab and others 2024).": settings.deep,
        "Each image's brightness was first matched to that of the training images.": options.matches(saved),
        f"The class posteriors were smoothed by a Markov field, solved by combining {len(settings.graph_names)} "
        f"acyclic neighbourhood graphs (Dinh 2013) with the settings below.": settings.repetitions,
        "A fixed region was excluded from the images of its size.": options.excludes(saved),
        f"Objects of fewer than {clean_up.min_pixels:,} pixels were dropped"
        f"{f' from {_joined(list(map(names, clean_up.drop)))}' if clean_up.drop else ''}.": (
            clean_up.min_pixels > 1 and clean_up.drop != ()
        ),
        f"Holes{f' of up to {clean_up.max_hole_pixels:,} pixels' if clean_up.max_hole_pixels else ''} in "
        f"{_joined(list(map(names, clean_up.fill)))} were filled.": clean_up.fill,
        f"Touching objects of {_joined(list(map(names, clean_up.split)))} were split.": clean_up.split,
        f"Touching objects of {_joined(apart)} were parted at necks and seams, where that gave compact pieces, and "
        "small ragged or doubtful ones were not counted.": apart,
        f"Objects of {_joined(list(map(names, clean_up.grow)))} were grown until they met"
        f"{f', by up to {clean_up.max_growth:,} pixels' if clean_up.max_growth else ''}.": clean_up.grow,
        f"Only the largest object of {_joined(list(map(names, clean_up.largest)))} was counted.": clean_up.largest,
        "Objects on the border were left out.": not saved.measures.border,
        "Objects were sorted into kinds from examples, by triple features (Fedotov and others).": saved.sorter,
        f"Images that the user painted on or corrected (n = {states.count(CORRECTED):,}) kept those labels.": (
            CORRECTED in states
        ),
        f"Results that the user accepted whole (n = {states.count(ACCEPTED):,}) also trained the model.": (
            ACCEPTED in states
        ),
        f"Means and their 95% intervals (Student's t) were taken over {units}.": len(counted) > 1,
        "Groups were compared by Welch's two-sided t-test on the specimens' means, with Holm's adjustment within "
        "each class and measure.": tested,
        f"Accuracy and corrected area fractions were estimated from {points:,} random points, stratified by the "
        "predicted class and classified with the mask hidden (Olofsson and others 2014; Stehman 2014), with "
        "Jeffreys intervals combined over the strata (Zou and others 2009).": points,
    }
    paragraph = " ".join(filter(sentences.get, sentences))
    model = f"The model is {MODEL}, beside this page. Its SHA-256 is {saved.digest}."
    cited = [paper for author, paper in PAPERS.items() if f"({author} " in paragraph or f"; {author} " in paragraph]
    return [paragraph, model, Table("settings", ["Setting", "Value"], _settings_used(saved)), *cited]


def _settings_used(saved: SavedModel) -> list[tuple[str, str]]:
    """What was left to the program shows what it chose. The experts' weights take in the settings that share them."""
    model, settings = saved.model, saved.settings
    weights = [f"{name} {_text(weight)}" for name, weight in model.weights(settings).items()]
    used = settings.to_dict() | {"expert_weights": weights, "scale": model.normaliser.scale}
    shown = (name for name in used if name not in ("blend", "deep_share"))
    return [(name, UNSET.get(name, "automatic") if used[name] is None else _text(used[name])) for name in shown]


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
