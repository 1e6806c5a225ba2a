"""A batch's record, which people pass on with their results. It names files, but not where they lie."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from treebrush.formats.atomic import replacing
from treebrush.formats.model_file import SavedModel
from treebrush.project.batches.applying import Options


@dataclass(frozen=True)
class FileRecord:
    source: str  # as the tables call it
    status: str
    mask: str | None
    messages: tuple[str, ...]
    unit: str | None = None
    tables: str | None = None  # the sub-folder that has its rows
    excluded_pixels: int | None = None  # of each plane
    other_files: tuple[str, ...] = ()  # that were read with it


def write_record(
    path: Path,
    saved: SavedModel,
    model_name: str,
    options: Options,
    files: Sequence[FileRecord],
    rest: Mapping[str, object],
) -> None:
    regions = [each.region for each in saved.exclusions] if options.excludes(saved) else []
    record = {
        "treebrush": version("treebrush"),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "model": {
            "name": Path(model_name).name,
            "sha256": saved.digest,
            "classes": saved.legend.names,
            **asdict(saved.traits),
        },
        "settings": saved.settings.to_dict(),
        "clean_up": saved.clean_up.to_dict(),
        "counting": asdict(saved.counting),
        "measures": asdict(saved.measures),
        "brightness_matching": "asked" if options.matches(saved) else "off",
        "excluded_on_all_images": [
            {"width": region.shape[1], "height": region.shape[0], "pixels": sum(region.counts.values())}
            for region in regions
        ],
        "options": asdict(options),
        "files": list(map(asdict, files)),
        **rest,
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", "utf-8")


def without_folders(message: str, paths: Iterable[Path]) -> str:
    """Cuts every folder that holds one of these paths off the start of the paths in a message."""
    folders = {each for path in paths for form in (path.absolute(), path.resolve()) for each in form.parents[:-1]}
    starts = sorted((f"{folder}{os.sep}" for folder in folders), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, starts)), "", message)
