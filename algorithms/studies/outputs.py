"""What a study yields."""

from collections.abc import Iterator
from typing import TypeAlias

from treebrush.algorithms.data.plots import Pictures, Plot, Table

Output: TypeAlias = Table | Plot | Pictures

# None marks a piece of work done, so that the caller can show progress.
Outputs: TypeAlias = Iterator[Output | None]
