"""Names a raster's axes as the user said its pages are, whatever the file says or its shape suggests."""

from dataclasses import replace

from treebrush.formats.images.raster import Pages, Raster


def with_pages(raster: Raster, pages: Pages) -> Raster:
    """The user speaks of the axis that has no name, if there is one. A picture's colours are not pages."""
    shape, axes = raster.levels[0].shape, list(raster.axes)
    long = [at for at, (axis, size) in enumerate(zip(axes, shape, strict=False)) if size > 1 and axis not in "YX"]
    unnamed = [at for at in long if axes[at] not in "TZCS"]
    slices, frames, channels = ([at for at in long if axes[at] in letters] for letters in ("Z", "T", "CS"))
    if pages == "channels":
        raster = replace(raster, alpha="no") if raster.alpha == "perhaps" else raster
        changed, letter = sorted(unnamed, key=shape.__getitem__)[:1] or slices or frames, "C"
    else:
        is_picture = not raster.guessed and (raster.colour not in ("values", "inverted") or raster.alpha != "no")
        channels = [at for at in channels if not (is_picture and at == len(axes) - 1)]
        if pages == "slices":
            changed, letter = [] if unnamed else channels or ([] if slices else frames), "z"
        else:  # programs call the frames of a film slices far more often than channels
            channels = [] if slices else channels
            changed, letter = [] if unnamed or frames else slices or channels, "t"
    if not changed:
        return raster
    for at in changed:
        axes[at] = letter
    if pages != "channels" and not channels:
        return replace(raster, axes="".join(axes))
    colour = raster.colour if raster.colour == "inverted" else "values"
    return replace(raster, axes="".join(axes), colour=colour, alpha="no", palette_is_display=True)
