"""The papers' experiments, by name."""

from dataclasses import dataclass
from importlib import import_module

from treebrush.algorithms.studies.examples import LabelledImages
from treebrush.algorithms.studies.outputs import Outputs


@dataclass(frozen=True)
class Study:
    """A generator function in this package that takes `quick`. It is imported when it runs, so --help need not wait."""

    module: str
    function: str
    summary: str
    takes_examples: bool = False  # as a second argument

    def run(self, quick: bool, examples: LabelledImages | None = None) -> Outputs:
        study = getattr(import_module(f"{__name__}.{self.module}"), self.function)
        return study(quick, examples) if self.takes_examples else study(quick)


STUDIES = {
    "images": Study("curves", "images", "the model images and their independent error"),
    "q": Study("curves", "error_against_q", "error against q"),
    "weight": Study("curves", "error_against_weight", "error against one graph's weight"),
    "repetitions": Study("curves", "error_against_repetitions", "error against repetitions"),
    "convergence": Study("curves", "repetitions_against_q", "repetitions needed against q"),
    "choose-q": Study("comparisons", "ways_to_choose_q", "the three ways to choose q for one graph"),
    "recognition": Study("comparisons", "single_or_multiple", "tuning with single against multiple recognition"),
    "schemes": Study("comparisons", "schemes", "the four schemes against each other, with t-tests"),
    "unsuitable": Study("comparisons", "unsuitable", "images with tiny or thin regions"),
    "cross-validation": Study("validation", "cross_validation", "tune on one image, validate on the others"),
    "trws": Study("validation", "against_trws", "the combination against TRW-S"),
    "triple-features": Study("triple_features", "features_kept", "sorting objects against the features kept"),
    "colour-steps": Study("fisenko", "colour_steps", "colour clustering, step by step and pass by pass", True),
    "colour-stop": Study("fisenko", "stopping", "where colour clustering should stop merging"),
    "clustering": Study("fisenko", "methods", "the ways to suggest classes, on mosaics of 2 to 8 regions"),
    "matching": Study("savchenko", "matching", "matching images: measures, reduction and directed enumeration", True),
}
