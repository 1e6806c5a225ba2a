"""Turns an image's own channels and range into a few channels of about unit spread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from treebrush.algorithms.compute.threads import parallel_map, spans
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.features.components import covariance, leading_axes
from treebrush.algorithms.features.deep import DeepBasis

MOST_PLAIN_CHANNELS = 4  # more are reduced to principal components
MOST_COMPONENTS = 8
STRUCTURED_COMPONENTS = 2
SAMPLE_PIXELS, SAMPLE_VALUES = 1 << 16, 1 << 22
LINEAR_RANGE = 8.0  # deviations; beyond them values are compressed, so a hot pixel cannot overflow a feature
OUTLYING = 0.002
FARTHEST = 4000.0
PICTURE_RANGE = 4.0
JOB_PIXELS = 1 << 17


@dataclass(frozen=True)
class Squeeze:
    """Keeps values up to `near` deviations, fits those from there to `far` into `room` more, and clips the rest.

    The squeeze is linear, so that a blurred boundary with the far intensities stays where it is.
    """

    near: float
    far: float
    room: float

    def __call__(self, values: Array) -> Array:
        size = np.fmin(np.abs(values), self.far)
        squeezed = self.near + (size - self.near) * (self.room / (self.far - self.near))
        return np.copysign(np.minimum(size, squeezed), values)

    def out_of_focus(self, intensities: Array) -> Flags:
        """Of (H, W, count) intensities."""
        return np.abs(intensities).max(axis=2) > self.near + self.room / 2


@dataclass(frozen=True, eq=False)
class Normaliser:
    """normalised = (channels, through Lab if `white` is set, less `centre`) @ `mixing`."""

    channels: tuple[int, ...]
    white: float | None  # the value of full brightness in a true colour image
    centre: Array  # (channels,)
    mixing: Array  # (channels, normalised channels)
    structured: int  # how many of the first normalised channels also give edge and ridge features
    deep: DeepBasis | None = None  # adds pretrained features
    squeeze: Squeeze | None = None  # set where it is focused on some of the image's intensities
    scale: float = 1.0  # the working scale: images are shrunk by this factor before their features are computed

    @classmethod
    def fit(cls, image: Array, rgb: bool, channels: Sequence[int] | None = None) -> "Normaliser":
        """From an (H, W, C) image, or from pixels that stand for one."""
        chosen = tuple(channels or range(image.shape[2]))
        if max(chosen) >= image.shape[2]:
            raise InputError(
                f"The settings ask for channel {max(chosen)}, but the image has only 0 to {image.shape[2] - 1}."
            )
        wanted = min(SAMPLE_PIXELS, SAMPLE_VALUES / len(chosen))
        step = max(1, round(math.sqrt(image.shape[0] * image.shape[1] / wanted)))
        sample = _usable_pixels(image[::step, ::step][..., chosen])
        # A few objects on an empty ground may fall between the samples.
        if np.array_equal(sample[1:], sample[:-1], equal_nan=True):
            sample = _usable_pixels(image[..., chosen])
        # An empty band would blank the whole image, and grey saved as colour must give what grey gives.
        kept = [k for k in range(len(chosen)) if np.isfinite(sample[0, k])] or [0]
        if rgb and len(kept) == 3 and (sample == sample[:, :1]).all():
            kept = [0]
        chosen, sample = tuple(chosen[k] for k in kept), np.nan_to_num(sample[:, kept])
        white = None
        if rgb and chosen == (0, 1, 2):
            top = float(sample.max())  # 8-bit colour comes as floats where it has gaps
            white = 255.0 if image.dtype == np.uint8 or 2 < top < 255 else top or 1.0
        return cls._standardising(sample, chosen, white)

    def refitted(self, pixels: Array) -> "Normaliser":
        """Of the same channels, with unit spread on these (n, C) pixels, which all have data."""
        return self._standardising(pixels[:, self.channels].astype(np.float64), self.channels, self.white)

    @classmethod
    def _standardising(cls, sample: Array, chosen: tuple[int, ...], white: float | None) -> "Normaliser":
        if white:
            sample = _lab(sample[None], white)[0].astype(np.float64)
        low, high = np.quantile(sample[:: 1 + len(sample) // 8192], [OUTLYING, 1 - OUTLYING], axis=0)
        sample = np.where(high > low, np.clip(sample, low, high), sample)
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        spread[spread == 0] = 1
        if white:
            return cls(chosen, white, centre, np.eye(3) / np.linalg.norm(spread), 1)
        if len(chosen) <= MOST_PLAIN_CHANNELS:
            return cls(chosen, None, centre, np.diag(1 / spread), len(chosen))
        standard = (sample - centre) / spread
        variances, axes = leading_axes(covariance(standard), MOST_COMPONENTS)
        mixing = axes / spread[:, None] / math.sqrt(max(variances[0], 1))
        return cls(chosen, None, centre, mixing, STRUCTURED_COMPONENTS)

    @property
    def count(self) -> int:
        return self.mixing.shape[1]

    def deepened(self, image: Array) -> "Normaliser":
        """With pretrained features, whose components are those of this (H, W, C) image."""
        return replace(self, deep=DeepBasis.fit(self.picture(self.normalised(image)[0])))

    def picture(self, normalised: Floats) -> Floats:
        """(H, W, 3) of about unit spread, for a network that was trained on photographs."""
        if not self.white:
            return np.dstack([normalised[k % self.count] for k in range(3)]).clip(-PICTURE_RANGE, PICTURE_RANGE)
        lab = np.dstack([channel / self.mixing[k, k] + self.centre[k] for k, channel in enumerate(normalised)])
        percent = 100 * cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB)
        return ((percent - self.centre[0]) * self.mixing[0, 0]).astype(np.float32).clip(-PICTURE_RANGE, PICTURE_RANGE)

    def normalised(self, image: Array) -> tuple[Floats, Flags | None]:
        """Return the (count, H, W) values, and where data are missing, if anywhere. Gaps take the nearest data."""
        height, width, _ = image.shape
        normalised = np.empty((self.count, height, width), np.float32)
        missing, bounded = np.zeros((height, width), bool), self.squeeze or _compressed

        def convert(rows: slice) -> None:
            values = image[rows] if self.channels == tuple(range(image.shape[2])) else image[rows][..., self.channels]
            if values.dtype.kind == "f":
                missing[rows] = ~np.isfinite(values).all(axis=2)
                values = np.where(missing[rows, :, None], 0, values)
            if self.white:
                values = _lab(values, self.white)
            exact = np.result_type(values.dtype, np.float32)  # an offset is removed before precision is
            with np.errstate(over="ignore", invalid="ignore"):
                centred = [values[..., k] - self.centre[k].astype(exact) for k in range(len(self.centre))]
                for channel, weights in zip(normalised[:, rows], self.mixing.T.astype(exact), strict=True):
                    channel[...] = bounded(np.asarray(sum(centred[k] * weights[k] for k in np.flatnonzero(weights))))

        parallel_map(convert, [slice(*span) for span in spans(height, max(1, JOB_PIXELS // width))])
        if not missing.any():
            return normalised, None
        if not missing.all():
            _, nearest = cv2.distanceTransformWithLabels(
                missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            normalised[:, missing] = normalised[:, ~missing][:, nearest[missing].astype(np.intp) - 1]
        return normalised, missing


def _usable_pixels(pixels: Array) -> Array:
    """The (n, C) pixels that have data in every band that has any; at least one row."""
    values = pixels.reshape(-1, pixels.shape[2]).astype(np.float64)
    finite = np.isfinite(values)
    usable = (finite | ~finite.any(axis=0)).all(axis=1) & finite.any(axis=1)
    return np.where(finite, values, np.nan)[usable] if usable.any() else np.zeros((1, pixels.shape[2]))


def _lab(rgb: Array, white: float) -> Floats:
    with np.errstate(over="ignore"):  # OpenCV clips
        shares = np.multiply(rgb, 1 / white, dtype=np.float32)
    return cv2.cvtColor(shares, cv2.COLOR_RGB2Lab)  # type: ignore[return-value]


def _compressed(values: Array) -> Array:
    if values.min() >= -LINEAR_RANGE and values.max() <= LINEAR_RANGE:
        return values
    size = np.fmin(np.abs(values), FARTHEST) / LINEAR_RANGE
    return np.copysign(LINEAR_RANGE * np.where(size > 1, 1 + np.log(np.maximum(size, 1)), size), values)
