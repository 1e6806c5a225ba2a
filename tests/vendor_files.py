"""Small files in vendors' formats, laid out as their documents describe, for formats that no library writes."""

import json
import struct

import h5py
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid

LIF_AXES = {"X": 1, "Y": 2, "Z": 3, "T": 4, "M": 10}
LIF_STEPS = {"X": 0.5e-6, "Y": 0.5e-6, "Z": 2e-6, "T": 30, "M": 1}


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(sum(shape)).integers(0, 250, shape).astype(dtype)


def pixels_of(image):
    """(*stack, H, W, C)."""
    planes = np.stack([image.read(plane=plane) for plane in range(image.planes)])
    return planes.reshape(*image.stack_shape, *planes.shape[1:])


def write_lif(path, images):
    """`images` has the axes and the pixels of each name. C is a channel, and S a colour in the order BGR."""
    elements, blocks = [], []
    for number, (name, (axes, pixels)) in enumerate(images.items()):
        sizes, strides = dict(zip(axes, pixels.shape, strict=True)), dict(zip(axes, pixels.strides, strict=True))
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="{3 - at if "S" in axes else 0}" '
            f'Resolution="{8 * pixels.itemsize}" NameOfMeasuredQuantity="" Min="0" Max="255" Unit="" LUTName="Gray" '
            f'IsLUTInverted="0" BytesInc="{at * strides.get("C", strides.get("S", 0))}" BitInc="0"><ChannelProperty>'
            f"<Key>DyeName</Key><Value>Leica/Dye {at}</Value></ChannelProperty></ChannelDescription>"
            for at in range(sizes.get("C", sizes.get("S", 1)))
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{LIF_AXES[axis]}" NumberOfElements="{size}" Origin="0" Unit="m" '
            f'Length="{LIF_STEPS[axis] * (size - 1)}" BytesInc="{strides[axis]}" BitInc="0"/>'
            for axis, size in sizes.items()
            if axis in LIF_AXES
        )
        elements.append(
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>'
            f"{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="Block{number}"/></Element>'
        )
        label = f"Block{number}".encode("utf-16-le")
        start = struct.pack("<IIBQBI", 0x70, 14 + len(label), 0x2A, pixels.nbytes, 0x2A, len(label) // 2)
        blocks.append(start + label + pixels.tobytes())
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Data><Experiment/></Data>'
        f"<Children>{''.join(elements)}</Children></Element></LMSDataContainerHeader>"
    ).encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 0x70, len(xml) + 5, 0x2A, len(xml) // 2) + xml + b"".join(blocks))
    return path


def write_czi(path, tiles):
    """A grey slide in JPEG XR, which Zeiss's writer does not make. Each tile is (x, y, factor, pixels)."""

    def segment(name, body):
        body = body.ljust(len(body) + -len(body) % 32, b"\0")
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    entries, blocks = [], b""
    for at, (x, y, factor, pixels) in enumerate(tiles):
        sides = (b"X", x, pixels.shape[1], factor), (b"Y", y, pixels.shape[0], factor), (b"C", 0, 1, 1)
        sides += ((b"M", at, 1, 1),) * (factor == 1)
        entry = struct.pack("<2siqiiB5xi", b"DV", 0, 544 + len(blocks), 0, 4, factor > 1, len(sides))
        entry += b"".join(struct.pack("<4siifi", axis, start, by * size, 0, size) for axis, start, size, by in sides)
        data = bytes(imagecodecs.jpegxr_encode(np.ascontiguousarray(pixels), 1.0))
        blocks += segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data)
        entries.append(entry)
    listing = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    xml = b"<ImageDocument><Metadata/></ImageDocument>"
    header = struct.pack("<ii40xiqqiq432x", 1, 0, 0, 544 + len(blocks), 544 + len(blocks) + len(listing), 0, 0)
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    path.write_bytes(segment(b"ZISRAWFILE", header) + blocks + listing + metadata)
    return path


def write_dm3(path, pixels, scales):
    """uint16 pixels after a thumbnail. `scales` has the step and unit of each axis, from the fastest."""

    def tag(name, value):
        if isinstance(value, dict | list):
            kind, body = 20, group(value)
        elif isinstance(value, str | np.ndarray):
            data = value.encode("utf-16-le") if isinstance(value, str) else value.tobytes()
            kind, body = 21, b"%%%%" + struct.pack(">4I", 3, 20, 4, len(data) // 2) + data
        else:
            code, form = (6, "<f") if isinstance(value, float) else (5, "<I")
            kind, body = 21, b"%%%%" + struct.pack(">2I", 1, code) + struct.pack(form, value)
        return struct.pack(">BH", kind, len(name)) + name.encode() + body

    def group(members):
        pairs = members.items() if isinstance(members, dict) else [("", each) for each in members]
        return struct.pack(">BBI", 0, 0, len(members)) + b"".join(tag(*pair) for pair in pairs)

    def image(data, kind, shape, steps):
        axes = [{"Origin": 0.0, "Scale": float(step), "Units": unit} for step, unit in steps]
        fields = {"Calibrations": {"Dimension": axes}, "Data": data, "DataType": kind, "Dimensions": list(shape[::-1])}
        return {"ImageData": fields, "Name": "specimen"}

    images = [image(noise(2, 2, 2), 23, (2, 2), [(1, "")] * 2), image(pixels, 10, pixels.shape, scales)]
    root = group({"ImageList": images, "Thumbnails": [{"ImageIndex": 0}]})
    path.write_bytes(struct.pack(">3I", 3, len(root), 1) + root + bytes(8))
    return path


def write_imaris(path, pixels, chunks=(2, 8, 8)):
    """(T, C, Z, Y, X) in voxels of 0.5 x 0.5 x 2 µm, 90 s apart."""

    def describe(group, **values):
        group.attrs.update({name: np.frombuffer(str(value).encode(), "S1") for name, value in values.items()})

    with h5py.File(path, "w") as file:
        for level, voxels in enumerate((pixels, pixels[..., ::2, ::2])):
            depth, height, width = voxels.shape[2:]
            for frame, channel in np.ndindex(pixels.shape[:2]):
                group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint {frame}/Channel {channel}")
                describe(group, ImageSizeX=width, ImageSizeY=height, ImageSizeZ=depth)
                padded = np.pad(voxels[frame, channel], [(0, -side % 8) for side in voxels.shape[2:]])
                group.create_dataset("Data", data=padded, chunks=chunks, compression="gzip")
        ends = dict(zip(("ExtMax2", "ExtMax1", "ExtMax0"), np.multiply(pixels.shape[2:], (2, 0.5, 0.5)), strict=True))
        describe(file.create_group("DataSetInfo/Image"), ExtMin0=0, ExtMin1=0, ExtMin2=0, Unit="um", **ends)
        times = {"TimePoint1": "2020-01-01 23:59:00.000", "TimePoint2": "2020-01-02 00:00:30.000"}
        describe(file.create_group("DataSetInfo/TimeInfo"), **times)
        for channel in range(pixels.shape[1]):
            describe(file.create_group(f"DataSetInfo/Channel {channel}"), Name=f"Stain {channel}")
    return path


def write_velox(path, detectors):
    """`detectors` has (Y, X, T) pixels by name."""
    with h5py.File(path, "w") as file:
        file["Version"] = [json.dumps({"format": "Velox"})]
        for number, (name, pixels) in enumerate(detectors.items()):
            result = {"Detector": name, "PixelSize": {"width": "2e-09", "height": "3e-09"}}
            text = json.dumps(
                {"BinaryResult": result | {"PixelUnitX": "m", "PixelUnitY": "m"}, "Scan": {"FrameTime": "4"}}
            )
            file.create_dataset(f"Data/Image/{number}/Data", data=pixels, chunks=(*pixels.shape[:2], 1))
            file[f"Data/Image/{number}/Metadata"] = np.frombuffer(text.encode().ljust(600, b"\0"), np.uint8)[:, None]
    return path


def dicom(pixels, **fields):
    """One slice, or several frames, of a CT scan with pixels 0.7 mm wide and 0.5 mm high."""
    data = pydicom.Dataset()
    data.SOPClassUID = uid.CTImageStorage
    data.set_pixel_data(pixels, "MONOCHROME2", 12)
    data.update({"PixelSpacing": [0.5, 0.7], "SeriesInstanceUID": "1.2.3", "SeriesNumber": 3} | fields)
    return data


def write_series(folder, volume, heights, start="IM", **fields):
    """Coronal slices, which lie `heights` along the patient's y. Their names are in another order."""
    folder.mkdir(exist_ok=True)
    for at, (pixels, height) in enumerate(zip(volume, heights, strict=True)):
        place = {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1], "ImagePositionPatient": [10, height, 30]}
        data = dicom(pixels, InstanceNumber=at + 1, **place, **fields)
        data.save_as(folder / f"{start}{at * 37 % 101}", enforce_file_format=True)
    return folder
