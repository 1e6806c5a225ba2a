"""Works a `NamePattern` out from files' names, by the words that instruments and people put into them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from treebrush.formats.name_patterns import AXES, IGNORE, MOST_FIELDS, NUMBER, NameField, NamePattern

START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
COUNT = r"([0-9]+(?:\.[0-9]+)?)"
GUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
STAINS = (
    r"dapi|hoechst|draq5|fitc|tritc|texas ?red|tx ?red|cy[2357]|e?[bcgry]fp|mcherry|tdtomato|dsred|(?:alexa|af)[0-9]{3}"
    r"|bf|brightfield|dic|phase|trans|red|green|blue|nir|dna|actin|tubulin|phalloidin"
    r"|(?:405|445|488|514|555|561|568|594|633|640|647)(?:nm)?"
)
# The surest first. A capital C or T with a bare number is as likely a well, a control or a treatment.
MARKS = (
    (IGNORE, f"({GUID})"),
    ("t", r"^img_([0-9]{9})_.+_[0-9]{3}$"),  # Micro-Manager 1.4
    ("c", r"^img_[0-9]{9}_(.+)_[0-9]{3}$"),
    ("z", r"^img_[0-9]{9}_.+_([0-9]{3})$"),
    ("z", r"^r[0-9]+c[0-9]+f[0-9]+p([0-9]+)"),  # Opera and Operetta
    ("t", r"ch[0-9]+sk([0-9]+)"),
    ("c", r"[0-9]f[0-9]+d([0-9])$"),  # ArrayScan
    ("c", r"^(?:L[CEMOT]0[1-9]_|T[0-9]{2}[A-Z]{3}_).*_B([0-9]+A?)"),  # Landsat and Sentinel
    ("c", r"^C([0-9])-"),  # Fiji's Split Channels
    ("c", rf"{START}(?i:channel|chan|ch|wavelength|wave|band)[-_ =]?([0-9]+)"),
    ("c", rf"(?<![A-Za-z])w([0-9](?={GUID})|[0-9](?![0-9])[^_]*)"),  # MetaMorph, which may add the filter's name
    ("c", r"(?<![A-Za-z])(?<!r[0-9])(?<!r[0-9]{2})(?:c|(?<=[0-9])C|C(?=0(?![0-9])|00))=?([0-9]+)(?![0-9a-f]{4})"),
    ("z", rf"{START}(?i:slice|plane|z)[-_ =]?{COUNT}"),
    ("t", rf"{START}(?:(?i:timepoint|time|frame|tp|tm)|t|T(?=[-_ =]?0))[-_ =]?{COUNT}"),
    ("c", rf"(?<![A-Za-z0-9])((?i:{STAINS}))(?![A-Za-z0-9])"),
    ("well", r"(?<![A-Za-z0-9])([A-P][0-9]{1,2})(?![0-9])"),
)
POSITION_WORD = re.compile(r"(?i)(?<![a-z])(position|pos|site|field|fld|fov|xy|series|scene|tile|[fmps])[-_ ]?$")
SEPARATOR = re.compile(r"([-_ .]+)")
CODE = re.compile(r"[A-Z]{1,2}")
MOST_CODES = 8


@dataclass(frozen=True)
class _Column:
    """The same part of every name. Without a role it is plain text."""

    values: tuple[str, ...]
    role: str = ""


def guess_pattern(names: Sequence[str], stack: str = "") -> NamePattern | None:
    """Returns the pattern that most of the names follow, or None if no two are alike.

    It has {c}, {z} or {t} only where the names say so and the files then make whole images. The other fields are
    called well, position, number or name. With `stack`, the last bare number is that axis unless there is a z or a t.
    """
    suffixes = Counter(map(_suffix, names))
    suffix = max(suffixes, key=suffixes.__getitem__, default="")
    stems = [name[: len(name) - len(suffix)] for name in dict.fromkeys(names) if _suffix(name) == suffix]
    spelt = next((name[len(name) - len(suffix) :] for name in names if _suffix(name) == suffix), "")
    stems = [stem for stem in stems if "_thumb" not in stem.lower()]
    if len(stems) < 2:
        return None
    columns = [part for column in _marked(stems) for part in ([column] if column.role else _split(column.values))]
    plain = _pattern(_named(columns), spelt)
    if not 0 < len(plain.fields) <= MOST_FIELDS:
        return None
    pattern = _with_serials_ignored(_with_stack(_with_codes(plain, names), stack), names)
    sets = pattern.sets(names)
    whole = sum(len(each.files) for each in sets if len(each.files) > 1 and not each.flaw)
    return pattern if 2 * whole > len(stems) else without_axes(plain)


def without_axes(pattern: NamePattern, axes: str = "".join(AXES)) -> NamePattern:
    """Returns the pattern in which these axes tell images apart instead."""
    for at, field in enumerate(pattern.fields):
        if field.role in tuple(axes) or (field.role == IGNORE and set(pattern.axes) <= set(axes)):
            pattern = pattern.with_field(at, NameField(AXES.get(field.role, "")))
    return pattern


def _suffix(name: str) -> str:
    found = re.search(r"(\.ome)?\.[a-z][a-z0-9]*(\.gz)?$", name.lower())
    return found[0] if found else ""


def _marked(stems: list[str]) -> list[_Column]:
    """Cuts the names at each mark that most of them have and whose value varies. The other names drop out."""
    spans: dict[str, list[tuple[int, int, str]]] = {stem: [] for stem in stems}
    for role, expression in MARKS:
        found = {}
        for stem, taken in spans.items():
            places = (match.span(1) for match in re.finditer(expression, stem))
            if free := [(a, b) for a, b in places if all(b <= start or end <= a for start, end, _ in taken)]:
                found[stem] = free[-1]
        values = [stem[slice(*span)] for stem, span in found.items()]
        if 2 * len(found) <= len(spans) or len(set(values)) < 2:
            continue
        # A second mark of an axis counts only if it says the same, as in "ch1_DAPI".
        others = [tuple(stem[start:end] for start, end, each in spans[stem] if each == role) for stem in found]
        if not others[0] or len(set(others)) == len(set(values)) == len(set(zip(others, values, strict=True))):
            spans = {stem: sorted([*spans[stem], (*span, role)]) for stem, span in found.items()}
    orders = {stem: tuple(role for _, _, role in taken) for stem, taken in spans.items()}
    order = Counter(orders.values()).most_common(1)[0][0]
    rows = [
        [stem[a:b] for a, b in pairwise((0, *(at for start, end, _ in taken for at in (start, end)), len(stem)))]
        for stem, taken in spans.items()
        if orders[stem] == order
    ]
    return [_Column(values, order[at // 2] if at % 2 else "") for at, values in enumerate(zip(*rows, strict=True))]


def _split(texts: tuple[str, ...]) -> list[_Column]:
    """Parts what varies from what does not: at the separators, or else at the numbers, if those line up."""
    if len(set(texts)) == 1:
        return [_Column(texts)]
    for expression, fixed in ((SEPARATOR, 1), (NUMBER, 0)):
        rows = [expression.split(text) for text in texts]
        if len(rows[0]) > 1 and len({tuple(row[fixed::2]) for row in rows}) == 1:
            columns = list(zip(*rows, strict=True))
            if expression is SEPARATOR:
                return [part for values in columns for part in _split(values)]
            return [_Column(values, "number" * (len(set(values)) > 1)) for values in columns]
    # Names of unlike lengths may still begin or end with the same words.
    rows = [re.findall(r"[0-9]+|[^\W\d_]+|.", text) for text in texts]
    start = _shared_length(rows)
    end = _shared_length([row[start:][::-1] for row in rows])
    cuts = [(row[:start], row[start : len(row) - end], row[len(row) - end :]) for row in rows]
    before, middle, after = (tuple(map("".join, part)) for part in zip(*cuts, strict=True))
    return [_Column(before), *(_trailing_number(middle) or [_Column(middle, "name")]), _Column(after)]


def _shared_length(rows: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*rows, strict=False))))


def _trailing_number(texts: tuple[str, ...]) -> list[_Column]:
    """Parts a last word that is alike in all, such as "_pos3", from beginnings that are not."""
    found = [re.fullmatch(r"(.+)([-_ ][^\W\d_]*)([0-9]+)", text) for text in texts]
    if not all(found) or len({each[2] for each in found if each}) > 1:
        return []
    heads, words, numbers = zip(*(each.groups() for each in found if each), strict=True)
    return [*_split(heads), _Column(words), *_split(numbers)]


def _named(columns: list[_Column]) -> list[_Column]:
    """Tells positions by the word before them, and gives no two fields the same name."""
    named: list[_Column] = []
    uses: Counter[str] = Counter()
    for column in columns:
        role, before = column.role, "".join("#" if each.role else each.values[0] for each in named)
        role = "position" if role == "number" and POSITION_WORD.search(before) else role
        uses[role] += 1
        again = uses[role] > 1 and role not in ("", IGNORE, *AXES)
        named.append(_Column(column.values, f"{role}{uses[role]}" if again else role))
    return named


def _pattern(columns: list[_Column], suffix: str) -> NamePattern:
    texts, fields = [""], []
    for column in columns:
        if column.role:
            fields.append(NameField(column.role))
            texts.append("")
        else:
            texts[-1] += column.values[0]
    return NamePattern((*texts[:-1], texts[-1] + suffix), tuple(fields))


def _with_codes(pattern: NamePattern, names: Sequence[str]) -> NamePattern:
    """A few capitals after a position, as in POS002_D, are filters. A, B, C are more likely replicates."""
    roles = [field.role for field in pattern.fields]
    codes = sorted({parts[-1] for parts in map(pattern.parts, names) if parts})
    if "c" in roles or "position" not in roles or not roles[-1].startswith("name") or len(codes) > MOST_CODES:
        return pattern
    are_filters = all(map(CODE.fullmatch, codes)) and codes[:2] != ["A", "B"] and "WT" not in codes
    return pattern.with_field(len(roles) - 1, NameField("c")) if are_filters else pattern


def _with_stack(pattern: NamePattern, axis: str) -> NamePattern:
    roles = [field.role for field in pattern.fields]
    numbers = [at for at, role in enumerate(roles) if role.startswith("number")]
    if not numbers and len(roles) == 1 and not pattern.axes:
        numbers = [0]  # "s001" is a slice here
    if not (axis and numbers) or {axis, "z", "t"} & set(roles):
        return pattern
    return pattern.with_field(numbers[-1], NameField(axis))


def _with_serials_ignored(pattern: NamePattern, names: Sequence[str]) -> NamePattern:
    """A number that is new in every file, such as the time of day, tells no image from another."""
    rows = [parts for parts in map(pattern.parts, names) if parts]
    for at, field in enumerate(pattern.fields):
        if pattern.axes and field.role.startswith("number") and len({row[at] for row in rows}) == len(rows):
            pattern = pattern.with_field(at, NameField(IGNORE))
    return pattern
