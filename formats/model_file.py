"""The model file: all that is needed to segment and measure other images as the training images were."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from treebrush.algorithms.classifier.adaptation import Reference
from treebrush.algorithms.classifier.model import Expert, KernelClassifier, Model
from treebrush.algorithms.classifier.novelty import NoveltyDetector
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import EXPERT_NAMES, Settings
from treebrush.algorithms.data.strokes import TILE, Strokes, Tile
from treebrush.algorithms.features import catalogue
from treebrush.algorithms.features.brightness import Exposure
from treebrush.algorithms.features.normalisation import Normaliser
from treebrush.algorithms.objects.counting import PLAIN_COUNTING, Counting
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Measures
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.kinds import SavedSorter
from treebrush.formats.legend import Legend
from treebrush.formats.model_records import (
    NormaliserRecord,
    NoveltyRecord,
    RegressionRecord,
    check_classes,
    fits,
    require,
)
from treebrush.formats.model_version_1 import OLD_FEATURE_NAMES, NetworkClassifier, OldParts
from treebrush.formats.packing import Header, pack, unpack
from treebrush.formats.reading import Damaged, as_damage, reading
from treebrush.formats.traits import Traits
from treebrush.resources.colours import to_rgb

FORMAT = "treebrush model"
VERSION = 2
MOST_BYTES = 256 << 20


@dataclass(frozen=True, eq=False)
class Exclusion:
    """The excluded region of the images of one size."""

    shape: tuple[int, int]
    corners: Array  # (n, 2)
    bits: Array  # (n, TILE, TILE / 8)

    @classmethod
    def of(cls, region: Strokes) -> "Exclusion":
        corners = sorted(region.tiles)
        return cls(
            region.shape, np.array(corners), np.packbits([region.tiles[at].labels > 0 for at in corners], axis=2)
        )

    @property
    def region(self) -> Strokes:
        tiles = (Tile(np.unpackbits(bits, axis=1).astype(np.uint16)) for bits in self.bits)
        return Strokes(self.shape, {(y, x): tile for (y, x), tile in zip(self.corners.tolist(), tiles, strict=True)})


@dataclass(frozen=True, eq=False)
class SavedModel:
    model: Model
    settings: Settings
    legend: Legend
    traits: Traits  # the channels, bit depth and pixel size that it reads
    exposure: Exposure  # of the training images
    novelty: NoveltyDetector
    exclusions: tuple[Exclusion, ...] = ()
    clean_up: CleanUp = NO_CLEAN_UP
    matching: str = "off"  # of brightness, in training: "off", "asked", or in 0.1.0 "found" unasked
    sorter: SavedSorter | None = None  # of objects into kinds
    exclusions_chosen: bool = False  # 0.1.0 stored regions without asking the user
    counting: Counting = PLAIN_COUNTING
    measures: Measures = DEFAULT_MEASURES
    shares: tuple[tuple[float, ...], ...] = ()  # each class's, in the results on some of the training images

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(_packed(self)).hexdigest()

    @property
    def adapting(self) -> Model:
        """The model with the reference to which unlike images are adapted. One that 0.1.0 trained has none."""
        reference = Reference(self.novelty, self.exposure) if self.model.cell_contrast else None
        return replace(self.model, reference=reference)

    def excluded(self, shape: tuple[int, int]) -> Strokes | None:
        return next((each.region for each in self.exclusions if each.shape == shape), None)


@dataclass(frozen=True, eq=False)
class ExpertRecord:
    name: str
    weight: float
    regression: RegressionRecord | None
    network: NetworkClassifier | None  # in place of it, in a model that 0.1.0 trained

    def expert(self, normaliser: Normaliser, classes: int) -> Expert:
        require("experts", self.name in EXPERT_NAMES and self.weight >= 0)
        if self.regression:
            return Expert(self.name, self.regression.classifier(normaliser, classes), self.weight)
        if self.network:
            return Expert(self.name, self.network.checked(normaliser, classes), self.weight)
        raise Damaged(f"its {self.name} expert is missing")


@dataclass(frozen=True, eq=False)
class ModelRecord:
    normaliser: NormaliserRecord
    classes: Array
    experts: tuple[ExpertRecord, ...]
    contrast: float
    cell_contrast: float | None
    novelty: NoveltyRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class SurroundingsRecord:
    """The fields that every version of the file has."""

    settings: Settings
    legend: Legend
    traits: Traits
    exposure: Exposure
    features: str  # a digest of the features' names, by which a release that computes others refuses the model
    exclusions: tuple[Exclusion, ...] = ()
    clean_up: CleanUp = NO_CLEAN_UP
    matching: str = "off"
    sorter: SavedSorter | None = None
    exclusions_chosen: bool = False
    counting: Counting = PLAIN_COUNTING
    measures: Measures = DEFAULT_MEASURES
    shares: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class NewParts:
    model: ModelRecord


def _packed(saved: SavedModel) -> bytes:
    model = saved.model
    experts = tuple(
        ExpertRecord(
            each.name,
            each.weight,
            RegressionRecord.of(each.classifier) if isinstance(each.classifier, KernelClassifier) else None,
            each.classifier if isinstance(each.classifier, NetworkClassifier) else None,
        )
        for each in model.experts
    )
    normaliser, novelty = NormaliserRecord.of(model.normaliser), NoveltyRecord.of(saved.novelty)
    record = ModelRecord(normaliser, model.classes, experts, model.contrast, model.cell_contrast, novelty)
    # Every other field is passed by name, so one that the record lacks is an error and is never dropped.
    others = {each.name: getattr(saved, each.name) for each in fields(saved) if each.name not in ("model", "novelty")}
    rest = SurroundingsRecord(features=_feature_digest(model.normaliser, {}), **others)
    return pack(vars(NewParts(record)) | vars(rest) | vars(Header(FORMAT, VERSION)))


def _feature_digest(normaliser: Normaliser, renamed: Mapping[str, str]) -> str:
    names = [(renamed.get(name, name), *rest) for name, *rest in catalogue.context_features(normaliser)]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def write_model(path: PathLike, model: SavedModel, protect: Protected = ()) -> None:
    with replacing(path, protect) as draft:
        draft.write_bytes(_packed(model))


def is_model_file(path: PathLike) -> bool:
    """Whatever it is called. A damaged one is told by the name of its first array."""
    with reading(Path(path)), Path(path).open("rb") as file:
        start = file.read(64)
    return start.startswith(b"PK") and b"model/" in start


def read_model(path: PathLike) -> SavedModel:
    path = Path(path)
    if not is_model_file(path):
        raise InputError(f"{path} is not a Treebrush model. Choose a .tbmodel file, or save one from a project.")
    with reading(path), path.open("rb") as file:
        header = unpack(file, Header, MOST_BYTES)
        if header.format != FORMAT or header.version not in (1, VERSION):
            raise InputError(f"{path} was saved by another version of Treebrush. Update, or train the model again.")
        with as_damage():
            rest, record = unpack(file, SurroundingsRecord, MOST_BYTES), _model_record(file, header.version)
        normaliser = record.normaliser.normaliser(rest.traits.channels)
        if rest.features != _feature_digest(normaliser, OLD_FEATURE_NAMES if header.version == 1 else {}):
            raise InputError(f"{path} needs features that this version of Treebrush lacks. Train the model again.")
        check_classes(record.classes)
        require("contrast", record.contrast > 0 and (record.cell_contrast is None or record.cell_contrast > 0))
        require("experts", 0 < len(record.experts) == len({each.name for each in record.experts}))
        experts = tuple(each.expert(normaliser, len(record.classes)) for each in record.experts)
        model = Model(normaliser, record.classes, experts, record.contrast, record.cell_contrast)
        others = {name: value for name, value in vars(rest).items() if name != "features"}
        saved = SavedModel(model=model, novelty=record.novelty.detector(normaliser, len(record.classes)), **others)
        _check(saved)
        # A file of an earlier release does not pack to the same bytes again.
        vars(saved)["digest"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return saved


def _model_record(file: IO[bytes], version: int) -> ModelRecord:
    if version == VERSION:
        return unpack(file, NewParts, MOST_BYTES).model
    parts = unpack(file, OldParts, MOST_BYTES)
    old = parts.model
    experts = tuple(ExpertRecord(name, weight, None, network) for name, weight, network in old.experts())
    return ModelRecord(old.colouring, old.classes, experts, old.contrast, None, parts.familiarity)


def _check(saved: SavedModel) -> None:
    size = saved.traits.pixel_size
    require("brightness", len(saved.exposure.dark) == len(saved.exposure.bright) == saved.traits.channels)
    require("brightness", saved.matching in ("off", "asked", "found"))
    require("channels", len(saved.traits.channel_names) in (0, saved.traits.channels))
    require("bit depth", np.dtype(saved.traits.dtype).kind in "biuf")
    require("pixel size", size is None or min(size.x, size.y, size.z or 1) > 0)
    require("colours", all(len(to_rgb(colour)) == 3 for colour in saved.legend.colours.values()))
    require("class names", set(saved.legend.names) == set(saved.model.classes.tolist()))
    require("shares", all(len(each) == len(saved.model.classes) for each in saved.shares))
    if saved.sorter:
        _check_sorter(saved.sorter, saved.traits.channels)
    for each in saved.exclusions:
        require("excluded region", each.corners.dtype.kind == "i" and fits(each.corners, len(each.bits), 2))
        require("excluded region", each.bits.dtype == np.uint8 and each.bits.shape[1:] == (TILE, TILE // 8))


def _check_sorter(saved: SavedSorter, channels: int) -> None:
    with as_damage():
        require("object sorter", saved.sorter.channels == channels)
