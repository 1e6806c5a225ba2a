"""Fisenko's six steps, on each pixel's colour alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from treebrush.algorithms.clustering.kmeans import nearest, transfer_pass
from treebrush.algorithms.clustering.merging import MergeTree, merge, separations
from treebrush.algorithms.clustering.moments import Moments, renumbered
from treebrush.algorithms.clustering.result import Clustering
from treebrush.algorithms.clustering.valleys import BINS, split
from treebrush.algorithms.compute.threads import check_cancelled, parallel_map
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.data.errors import InputError

LEAST_CHROMA = 8  # levels between a pixel's greatest and least channel; below it the hue is only noise
LEAST_COMPONENT = 16  # pixels
MOST_CLUSTERS = 64
OUTLIERS = 0.001
LEAST_VARIANCE = 1.0  # in levels squared, so that flat colours are a finite distance apart
SEPARATION = 1.8  # merging stops when the two nearest clusters are further apart


@dataclass(frozen=True, eq=False)
class Colours:
    """The pixels that have data, in reading order."""

    known: Flags  # (H, W)
    points: Floats  # (n, 3), from 0 to 255
    hues: Array  # (n,) bins around the circle
    coloured: Flags  # (n,): where the hue means something

    @classmethod
    def of(cls, image: Array) -> "Colours":
        """Take (H, W, 3) colours or (H, W, 1) greys. Other depths than 8 bits are stretched, all channels alike."""
        if image.shape[2] not in (1, 3):
            raise InputError(f"The colour method needs 1 or 3 channels, not {image.shape[2]}. Use another method.")
        known = np.asarray(np.isfinite(image).all(axis=2))
        values = image.reshape(known.size, -1) if known.all() else image[known]
        if image.dtype != np.uint8:
            values = values.astype(np.float64)
            low, high = np.quantile(values[:: 1 + len(values) // 65536], [OUTLIERS, 1 - OUTLIERS])
            low, high = (low, high) if high > low else (values.min(), values.max())
            values = ((values - low) * ((BINS - 1) / (high - low or 1))).clip(0, BINS - 1)
        points = np.ascontiguousarray(np.broadcast_to(values, (len(values), 3)), np.float32)
        hue, saturation, value = cv2.cvtColor(points[None], cv2.COLOR_RGB2HSV)[0].T
        return cls(known, points, (hue * (BINS / 360)).astype(np.intp) % BINS, saturation * value >= LEAST_CHROMA)

    def spread(self, labels: Array) -> Array:
        """Return the labels as an (H, W) image with clusters from 1, and 0 where there is no data."""
        image = np.zeros(self.known.shape, np.uint8)
        image[self.known] = labels + 1
        return image


def by_hue(colours: Colours) -> Array:
    """Step 1: split the pixels by their hue histogram. Grey pixels make a cluster of their own."""
    hues = split(np.zeros(len(colours.points), np.intp), colours.hues, colours.coloured, circular=True)
    return renumbered(np.where(colours.coloured, hues + 1, 0))


def split_clusters(colours: Colours, labels: Array) -> Array:
    """Step 3: split each cluster by the H, R, G and B histograms of its large connected components."""
    image = colours.spread(labels)

    def large_components(number: int) -> Flags:
        _, pieces, statistics, _ = cv2.connectedComponentsWithStats((image == number).view(np.uint8))
        large = statistics[:, cv2.CC_STAT_AREA] >= LEAST_COMPONENT
        large[0] = False
        return large[pieces]

    counted = np.logical_or.reduce(parallel_map(large_components, range(1, labels.max() + 2)))[colours.known]
    labels = split(labels, colours.hues, counted & colours.coloured, circular=True)
    for channel in colours.points.T:
        check_cancelled()
        labels = split(labels, channel.astype(np.intp), counted)
    labels = renumbered(labels)
    if labels.max() < MOST_CLUSTERS:
        return labels
    moments = Moments.of(colours.points, labels)
    largest = np.argsort(-moments.sizes, kind="stable")[:MOST_CLUSTERS]
    return renumbered(nearest(moments.centres.astype(np.float32), moments.centres[largest])[labels])


def steps(colours: Colours) -> list[Array]:
    """Return the labels after each of steps 1 to 4."""
    first = by_hue(colours)
    second = transfer_pass(colours.points, first)
    third = split_clusters(colours, second)
    return [first, second, third, transfer_pass(colours.points, third)]


def merge_tree(colours: Colours, labels: Array) -> MergeTree:
    """Step 5: merge the clusters hierarchically."""
    moments = Moments.of(colours.points, labels)
    return merge(len(moments), lambda groups: separations(moments.joined(groups), LEAST_VARIANCE))


def cluster_colours(image: Array) -> Clustering:
    """Run all six steps on an (H, W, 1 or 3) image. The sixth is the result's `mask`."""
    colours = Colours.of(image)
    labels = steps(colours)[-1]
    tree = merge_tree(colours, labels)
    return Clustering.of("colour", colours.spread(labels), tree, tree.count_before(SEPARATION))
