"""Small files as Micro-Manager, ImageJ, Bio-Formats and GDAL write them."""

import itertools
import json
import struct

import numpy as np
import rasterio
import tifffile

OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
SIDE = 64
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
TRUTH = (1 + (np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16) < 9)).astype(np.uint8)


def discs(ground, disc, dtype, seed=0):
    noise = np.random.default_rng(seed).normal(0, abs(disc - ground) / 12, TRUTH.shape)
    return (np.where(TRUTH == 2, disc, ground) + noise).astype(dtype)


def ome_xml(body, uuid=None):
    return f'<?xml version="1.0"?><OME xmlns="{OME}"{f" UUID={uuid!r}" * bool(uuid)}>{body}</OME>'


def ome_image(shape, inside, size=0.5, channels=("DAPI", "GFP"), kind="uint16"):
    """`shape` is (T, Z, C, Y, X)."""
    sizes = " ".join(f'Size{axis}="{length}"' for axis, length in zip("TZCYX", shape, strict=True))
    named = "".join(f'<Channel Name="{name}" SamplesPerPixel="1"/>' for name in channels[: shape[2]])
    scale = f'PhysicalSizeX="{size}" PhysicalSizeY="{size}" PhysicalSizeZ="2"'
    return f'<Image><Pixels DimensionOrder="XYCZT" Type="{kind}" {sizes} {scale}>{named}{inside}</Pixels></Image>'


def micro_manager(path, pixels, size=0.5, only=None):
    """An image stack file of (positions, T, Z, C, Y, X) uint16, or that set's file of position `only`.

    Its header points to an index of the pages, and each page's pixels follow its thirteen tags.
    """
    counts, (height, width) = pixels.shape[:4], pixels.shape[4:]
    places = [place for place in itertools.product(*map(range, counts)) if only in (None, place[0])]
    summary = dict(zip(("Positions", "Frames", "Slices", "Channels"), counts, strict=True))
    summary |= {"MicroManagerVersion": "2.0", "Prefix": path.name.partition("_MM")[0], "SlicesFirst": False}
    summary_bytes = json.dumps(summary | {"TimeFirst": False}).encode().ljust(256)
    texts = [
        ome_xml(ome_image(pixels.shape[1:], "<TiffData/>", size) * counts[0]).encode() + b"\0",
        b"ImageJ=1.53\nunit=um\nspacing=2.0\n\0",
        b'{"Camera": "Demo"}\0',
        struct.pack("<2I", int(10_000 / size), 1),
    ]
    texts = [text.ljust(len(text) + len(text) % 2, b"\0") for text in texts]
    *text_at, index_at = itertools.accumulate(map(len, texts), initial=40 + len(summary_bytes))
    starts, pages = [index_at + 8 + 20 * len(places)], []
    for number, place in enumerate(places):
        data = pixels[place].astype("<u2").tobytes()
        described = [(270, 2, len(texts[at]), text_at[at]) for at in (0, 1) if not number]
        data_at = starts[-1] + 6 + 12 * (13 + len(described))
        single = {256: width, 257: height, 258: 16, 259: 1, 262: 1, 273: data_at, 277: 1, 278: height, 279: len(data)}
        tags = [(code, 4, 1, value) for code, value in (single | {296: 3}).items()] + described
        tags += [(282, 5, 1, text_at[3]), (283, 5, 1, text_at[3]), (51123, 2, len(texts[2]), text_at[2])]
        starts.append(data_at + len(data))
        listed = b"".join(struct.pack("<2H2I", *tag) for tag in sorted(tags, key=lambda tag: tag[0]))
        pages.append(
            struct.pack("<H", len(tags)) + listed + struct.pack("<I", starts[-1] * (place != places[-1])) + data
        )
    index = [number for (p, t, z, c), start in zip(places, starts, strict=False) for number in (c, z, t, p, start)]
    header = struct.pack("<9I", starts[0], 54773648, index_at, 483765892, 0, 99384722, 0, 2355492, len(summary_bytes))
    index_bytes = struct.pack(f"<{2 + len(index)}I", 3453623, len(places), *index)
    path.write_bytes(b"".join([b"II*\0", header, summary_bytes, *texts, index_bytes, *pages, bytes(256)]))
    return path


def imagej(path, samples, function, *coefficients, more="", **options):
    lines = "".join(f"c{at}={value}\n" for at, value in enumerate(coefficients))
    description = f"ImageJ=1.54f\ncf={function}\n{lines}vunit=Gray Value\n{more}"
    tifffile.imwrite(path, samples, description=description, metadata=None, **options)
    return path


def signed(path, values):
    return imagej(path, (values.astype(int) + 32768).astype(np.uint16), 0, -32768.0, 1.0)


def with_companion(path, pixels):
    """(Z, C, Y, X) uint16 in one TIFF, which only points to the file that describes it."""
    companion = path.with_name(path.name.partition(".")[0] + ".companion.ome")
    data = f'<TiffData><UUID FileName="{path.name}">urn:uuid:1</UUID></TiffData>'
    companion.write_text(ome_xml(ome_image((1, *pixels.shape), data), "urn:uuid:0"))
    pointer = ome_xml(f'<BinaryOnly MetadataFile="{companion.name}" UUID="urn:uuid:0"/>', "urn:uuid:1")
    pages = pixels.reshape(-1, *pixels.shape[2:])
    tifffile.imwrite(path, pages, description=pointer, metadata=None, photometric="minisblack")
    return path


def gdal(path, bands, crs="EPSG:32633", transform=(10, 0, 500_000, 0, -10, 4_000_000), mask=None, **profile):
    """From (H, W) or (C, H, W)."""
    bands = bands.reshape(-1, *bands.shape[-2:])
    profile |= dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", dtype=bands.dtype, crs=crs, transform=rasterio.Affine(*transform), **profile) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


def misread_by_the_first_release(folder):
    """By name, a file of `TRUTH`'s discs, with the answer that 0.1.0 needed about its pages, if any."""
    grey, folder = discs(60, 150, np.uint8), folder / "images"
    (folder / "names").mkdir(parents=True)
    planes = np.stack([discs(300, 900, np.uint16, seed) for seed in range(12)])
    edge = np.stack([*[grey] * 3, discs(90, 200, np.uint8)]) * (COLUMNS < 30)
    with tifffile.TiffWriter(folder / "thumbnail.tif") as file:
        file.write(np.dstack([grey] * 3), metadata=None)
        file.write(grey.repeat(3, 0).repeat(3, 1), metadata=None)
    for at, plane in enumerate(planes[:4]):
        tifffile.imwrite(folder / f"names/c{at // 2}_z{at % 2}.tif", plane)
    tifffile.imwrite(folder / "named.tif", planes[:3], imagej=True, metadata={"axes": "ZYX"})
    return {
        "signed": (signed(folder / "signed.tif", discs(-1000, 400, int)), None),
        "density": (imagej(folder / "density.tif", grey, 21), None),
        "micro-manager": (
            micro_manager(folder / "one_MMStack.ome.tif", planes[:1].reshape(1, 1, 1, 1, SIDE, -1)),
            None,
        ),
        "positions": (micro_manager(folder / "p_MMStack.ome.tif", planes[:6].reshape(3, 1, 1, 2, SIDE, -1)), None),
        "films": (micro_manager(folder / "t_MMStack.ome.tif", planes.reshape(3, 2, 1, 2, SIDE, -1)), None),
        "volumes": (micro_manager(folder / "z_MMStack.ome.tif", planes.reshape(3, 1, 2, 2, SIDE, -1)), None),
        "degrees": (gdal(folder / "degrees.tif", grey, "EPSG:4326", (1e-4, 0, 10, 0, -1e-4, 60)), None),
        "mercator": (gdal(folder / "mercator.tif", grey, "EPSG:3857", (10, 0, 1e6, 0, -10, 8.4e6)), None),
        "companion": (with_companion(folder / "scan.ome.tif", planes[:6].reshape(3, 2, SIDE, -1)), "slices"),
        "infrared": (gdal(folder / "infrared.tif", edge, photometric="rgb", alpha="yes"), None),
        "thumbnail": (folder / "thumbnail.tif", None),
        "names": (folder / "names", None),
        "named": (folder / "named.tif", "channels"),
    }
