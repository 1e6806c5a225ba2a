"""How a figure for print is drawn. Light to import."""

from dataclasses import dataclass

from treebrush.algorithms.data.errors import InputError


@dataclass(frozen=True)
class FigureStyle:
    width: float = 85.0  # in millimetres
    dpi: int = 300
    outlines: bool = False  # else the classes are filled

    def __post_init__(self) -> None:
        if not (20 <= self.width <= 1000 and 72 <= self.dpi <= 2400):
            raise InputError("A figure is from 20 to 1000 mm wide, at 72 to 2400 dots an inch.")


COLUMN_WIDE = FigureStyle()
