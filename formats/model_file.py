"""The model file: all that is needed to segment and measure other images as the training images were."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, TILE, Strokes, Tile
from treebrush.algorithms.features import catalogue, deep, dino
from treebrush.algorithms.features.brightness import Exposure
from treebrush.algorithms.features.colouring import MOST_COMPONENTS, Colouring
from treebrush.algorithms.independent.matrices import ROWS
from treebrush.algorithms.independent.network import Network
from treebrush.algorithms.model import ON_CELLS, Model
from treebrush.algorithms.objects.counting import PLAIN_COUNTING, Counting
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES, Measures
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.algorithms.quality.familiarity import Familiarity
from treebrush.algorithms.training.fitting import MOST_CLASSES
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.kinds import SavedSorter
from treebrush.formats.legend import Legend
from treebrush.formats.packing import Header, pack, unpack
from treebrush.formats.reading import Damaged, reading
from treebrush.formats.traits import Traits
from treebrush.resources.colours import to_rgb

FORMAT = "treebrush model"
VERSION = 1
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
    familiarity: Familiarity
    features: str  # a digest of the features' names, by which a release that computes others refuses the model
    exclusions: tuple[Exclusion, ...] = ()
    clean_up: CleanUp = NO_CLEAN_UP
    matching: str = "off"  # of brightness, in training: "off", "asked", or in 0.1.0 "found" unasked
    sorter: SavedSorter | None = None  # of objects into kinds
    exclusions_chosen: bool = False  # 0.1.0 stored regions without asking the user
    counting: Counting = PLAIN_COUNTING
    measures: Measures = DEFAULT_MEASURES
    format: str = FORMAT
    version: int = VERSION

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(pack(self)).hexdigest()

    def excluded(self, shape: tuple[int, int]) -> Strokes | None:
        return next((each.region for each in self.exclusions if each.shape == shape), None)


def feature_digest(colouring: Colouring) -> str:
    names = [tuple(feature) for feature in catalogue.context_features(colouring)]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def write_model(path: PathLike, model: SavedModel, protect: Protected = ()) -> None:
    with replacing(path, protect) as draft:
        draft.write_bytes(pack(model))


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
        if unpack(file, Header, MOST_BYTES) != Header(FORMAT, VERSION):
            raise InputError(f"{path} was saved by another version of Treebrush. Update, or train the model again.")
        try:
            saved = unpack(file, SavedModel, MOST_BYTES)
        except InputError as error:
            raise Damaged(str(error)) from error
        _check_colouring(saved.model.colouring, saved.traits.channels)
        if saved.features != feature_digest(saved.model.colouring):
            raise InputError(f"{path} needs features that this version of Treebrush lacks. Train the model again.")
        _check(saved)
        # A file of an earlier release does not pack to the same bytes again.
        vars(saved)["digest"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return saved


def _check_colouring(colouring: Colouring, channels: int) -> None:
    count = len(colouring.channels)
    _require("channels", count > 0 and all(0 <= channel < channels for channel in colouring.channels))
    _require("colouring", _fits(colouring.centre, count) and _fits(colouring.mixing, count, colouring.count))
    _require("colouring", 0 < colouring.structured <= colouring.count <= MOST_COMPONENTS)
    _require("colouring", colouring.white is None or (count == 3 and colouring.white != 0))
    if squeeze := colouring.squeeze:
        _require("colouring", 0 < squeeze.near < squeeze.far and squeeze.room > 0)
    if basis := colouring.deep:
        _require(
            "pretrained features", _fits(basis.centre, dino.WIDTH) and _fits(basis.axes, dino.WIDTH, deep.COMPONENTS)
        )
        _require("pretrained features", deep.STEPS[0] <= basis.step <= deep.STEPS[1])


def _check(saved: SavedModel) -> None:
    """The kernels trust every shape and index, so nothing reaches them unchecked."""
    model, classes, size = saved.model, saved.model.classes, saved.traits.pixel_size
    fine, context = (len(kind(model.colouring)) for kind in (catalogue.fine_features, catalogue.context_features))
    _require("classes", classes.dtype.kind in "iu" and classes.ndim == 1 and 0 < len(classes) <= MOST_CLASSES)
    _require("classes", np.array_equal(classes, np.unique(classes.clip(1, HIGHEST_CLASS))))
    _require(
        "weights", all(0 <= share <= 1 for share in (model.blend, model.plainness, model.thinness, model.deep_share))
    )
    _require("contrast", model.contrast > 0)
    plain = model.plain_classes or tuple(range(len(classes)))
    _require("networks", model.plain or not (model.plain_classes or model.drops_rims))
    _require("networks", set(plain) <= set(range(len(classes))))
    for field in fields(model):
        if isinstance(network := getattr(model, field.name), Network):
            outputs = len(plain if field.name == "plain" else classes)
            _check_network(network, context if field.name in ON_CELLS else fine, outputs)
    known, columns = saved.familiarity, saved.familiarity.columns
    _require("landmarks", _are_indices(columns, context))
    _require("landmarks", len(known.landmarks) > 0 and _fits(known.landmarks, len(known.landmarks), len(columns)))
    _require("landmarks", _fits(known.spread, len(columns)) and known.spread.min() > 0)
    _require("landmarks", _fits(known.radii, len(known.landmarks)) and known.radii.min() > 0)
    _require("brightness", len(saved.exposure.dark) == len(saved.exposure.bright) == saved.traits.channels)
    _require("brightness", saved.matching in ("off", "asked", "found"))
    _require("channels", len(saved.traits.channel_names) in (0, saved.traits.channels))
    _require("bit depth", np.dtype(saved.traits.dtype).kind in "biuf")
    _require("pixel size", size is None or min(size.x, size.y, size.z or 1) > 0)
    _require("colours", all(len(to_rgb(colour)) == 3 for colour in saved.legend.colours.values()))
    _require("class names", set(saved.legend.names) == set(classes.tolist()))
    if saved.sorter:
        _check_sorter(saved.sorter, saved.traits.channels)
    for each in saved.exclusions:
        _require("excluded region", each.corners.dtype.kind == "i" and _fits(each.corners, len(each.bits), 2))
        _require("excluded region", each.bits.dtype == np.uint8 and each.bits.shape[1:] == (TILE, TILE // 8))


def _check_sorter(saved: SavedSorter, channels: int) -> None:
    try:
        _require("object sorter", saved.sorter.channels == channels)
    except InputError as error:
        raise Damaged(str(error)) from error


def _check_network(network: Network, features: int, classes: int) -> None:
    inputs, units = network.inputs, len(network.hidden)
    _require("networks", _are_indices(inputs, features))
    _require("networks", network.hidden.dtype == network.output.dtype == np.float32 and units > 0 == units % ROWS)
    _require("networks", _fits(network.hidden, units, len(inputs) + 1) and _fits(network.output, classes, units + 1))


def _are_indices(array: Array, count: int) -> bool:
    return array.dtype.kind in "iu" and array.ndim == 1 and bool(0 <= array.min() <= array.max() < count)


def _fits(array: Array, *shape: int) -> bool:
    return array.shape == shape and bool(np.isfinite(array).all())


def _require(part: str, sound: object) -> None:
    if not sound:
        raise Damaged(f"something is wrong with its {part}")
