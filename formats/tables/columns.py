"""The power of length in each column's unit. Light to import."""

LENGTHS = (
    *("equivalent_diameter", "perimeter", "major_axis", "middle_axis", "minor_axis", "centroid_", "feret_"),
    *("skeleton_length", "mean_thickness", "max_thickness", "thickness_", "mean_intercept", "d10", "d50", "d90"),
)
POWERS = {"area": 2, "surface": 2, "volume": 3, "region_area": 2, "region_volume": 3}
SUPERSCRIPTS = {1: "", 2: "²", 3: "³"}


def length_power(name: str, dimensions: int = 2) -> int:
    if name == "density":
        return -dimensions
    return POWERS.get(name, int(name.startswith(LENGTHS) and not name.endswith("_positive")))


def unit_text(name: str, unit: str, dimensions: int = 2) -> str:
    """Return a column's unit, given that of lengths; empty for a plain number."""
    if power := length_power(name, dimensions):
        return f"{'per ' * (power < 0)}{unit}{SUPERSCRIPTS[abs(power)]}"
    return "degrees" if name in ("orientation", "tilt") else ""
