"""What the user says of a set of images as a whole: which are left out, and how the rest form groups."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class StudyDesign:
    left_out: tuple[str, ...] = ()  # files' names as the tables have them, or the keys that a review gives
    pattern: str = ""  # such as "{condition}/{sample}_*.tif"; empty guesses one from the names
    table: tuple[tuple[str, ...], ...] = ()  # a header and rows; the first column says whose each row is
    by: tuple[str, ...] = ()  # the fields that make a group; empty is the condition and the time, if those are known
    specimen: str = ""  # the field that tells independent specimens apart; empty is the specimen, sample or well

    def overruled_by(self, other: "StudyDesign") -> "StudyDesign":
        """Return it with all that `other` says of the groups, and with the images that either leaves out."""
        said = {name: value for name, value in vars(other).items() if value}
        return replace(replace(self, **said), left_out=(*self.left_out, *other.left_out))


NO_STUDY = StudyDesign()
