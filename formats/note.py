"""What our exports remember about themselves, as JSON in a PNG text chunk, a TIFF tag or a Zarr attribute."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from treebrush.formats.image import GeoReference, PixelSize
from treebrush.resources.colours import to_hex, to_rgb

NOTE_KEY = "treebrush"
NOTE_START = '{"names"'
NOTE_TAG = 65118  # TIFF leaves 65000 and up free for private use


@dataclass(frozen=True)
class Note:
    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)
    channel_names: tuple[str, ...] = ()
    pixel_size: PixelSize | None = None
    geo: GeoReference | None = None
    frame_interval: float | None = None

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=float)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Note":
        fields = json.loads(text)
        size, geo = fields["pixel_size"], fields["geo"]
        if size:
            depth = size["z"] and float(size["z"])
            size = PixelSize(float(size["x"]), float(size["y"]), str(size["unit"]), str(size["source"]), depth)
        if geo:
            a, b, c, d, e, f = map(float, geo["transform"])
            tags = tuple(
                (code, kind, count, value if isinstance(value, str) else tuple(value))
                for code, kind, count, value in geo["tags"]
            )
            geo = GeoReference((a, b, c, d, e, f), geo["epsg"] and int(geo["epsg"]), tags)
        return cls(
            {int(number): str(name) for number, name in fields["names"].items()},
            {int(number): to_hex(to_rgb(colour)) for number, colour in fields["colours"].items()},
            tuple(map(str, fields["channel_names"])),
            size,
            geo,
            float(fields.get("frame_interval") or 0) or None,
        )
