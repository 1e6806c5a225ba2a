"""What the user asks of tuning."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from treebrush.algorithms.data.settings import DEFAULTS, Settings

TUNED = (
    "smoothing",
    "smoothing_offsets",
    "weights",
    "repetitions",
    "blend",
    "deep_share",
    "position",
    "expert_weights",
)
DEFAULT_SCHEME = "single q"


@dataclass(frozen=True)
class Plan:
    start: Settings = DEFAULTS
    locked: frozenset[str] = frozenset()  # names of settings to leave as they are
    scheme: str = DEFAULT_SCHEME  # one of `schemes.SCHEMES`

    @classmethod
    def keeping(cls, settings: Settings, locked: Collection[str] = (), scheme: str = DEFAULT_SCHEME) -> "Plan":
        """Whatever is tuned starts from its default, so that earlier tuning leaves no trace."""
        reset = {name: getattr(DEFAULTS, name) for name in TUNED if name not in locked}
        return cls(replace(settings, **reset), frozenset(locked), scheme)


DEFAULT_PLAN = Plan()
