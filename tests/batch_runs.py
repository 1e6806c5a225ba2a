"""What the tests of batches share."""

import csv
import json

from specimens import blobs, photographed

SHAPE = 96, 128
TRUTH = blobs(SHAPE, 7)
PIXELS = photographed(TRUTH, 7)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def record_in(folder):
    return json.loads((folder / "record.json").read_text())
