"""Seeded ways to damage a file, each of which returns what it did and the new bytes, and what must then hold."""

import io
import json
import os
import re
import sqlite3
import time
import tracemalloc
import zipfile
from contextlib import closing

import numpy as np

from treebrush.algorithms.data.errors import InputError

LONGER = int(os.environ.get("TREEBRUSH_DAMAGE", 1))  # times the usual number of damaged files
MOST_BYTES, MOST_SECONDS = 300e6, 30
WORDS = (
    bytes(4),
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
    b"\x7f\xff\xff\xff",
    b"\x60\xea\0\0",
    b"\0\0\xea\x60",
    b"\0\0\xc0\x7f",
)
NUMERALS = (b"0", b"-1", b"60000", b"99999999999", b"1e300", b"nan", b"inf", b"")
NUMBERS = (0, -1, 1, 3, 255, 60_000, 70_000, 2**31, 10**30, 1e-300, 1e300)
TEXTS = ("", "x", "../x", "\0", "{", "é" * 300)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def changed_bytes(data, rng):
    """One byte, one word or one numeral is replaced, most often near either end, where the headers are."""
    reach = int(rng.integers(min(len(data), pick(rng, (64, 400, 4000, 10**9)))))
    start = pick(rng, (reach, reach, len(data) - 1 - reach))
    way = rng.integers(7)
    if way == 0:
        return f"cut off at {start}", data[:start]
    if way < 3 and (numeral := re.compile(rb"\d+(\.\d+)?").search(data, start)):
        (start, stop), new = numeral.span(), pick(rng, NUMERALS)
        new = new.ljust(stop - start) if b"\0" in data else new
        stop = start + len(new) if b"\0" in data else stop  # in a binary file nothing may move
    else:
        new = pick(rng, WORDS) if way < 5 else rng.bytes(1)
        start -= start % 2 if way < 5 else 0
        stop = start + len(new)
    return f"{new} at {start}", data[:start] + new + data[stop:]


def changed_json(data, rng):
    """One value is replaced, mostly by another of its own type, which no check of types can refuse."""
    root, places = json.loads(data), {}

    def walk(holder, name):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            own = f"{name}/{key}" if isinstance(holder, dict) else f"{name}/*"  # long lists get no more turns
            places.setdefault(own, []).append((holder, key))
            if isinstance(holder[key], dict | list):
                walk(holder[key], own)

    walk(root, "")
    holder, key = pick(rng, places[name := pick(rng, list(places))])
    match old := holder[key]:
        case bool():
            choices = [not old]
        case str():
            choices = TEXTS
        case list():
            choices = [[], old[1:], old * 2, old[::-1]]
        case dict():
            choices = [{}, dict(list(old.items())[1:])]
        case _:
            choices = NUMBERS
    holder[key] = pick(rng, [*choices, None])
    return f"{name} = {holder[key]!r:.40}", json.dumps(root).encode()


def changed_array(data, rng):
    array = np.load(io.BytesIO(data))
    odd = array.copy()
    if array.size:
        odd.flat[rng.integers(array.size)] = np.array(pick(rng, (-1, 60_000, 2**31 - 1))).astype(array.dtype)
    changes = {"zeros": np.zeros_like(array), "short": array[1:], "long": np.concatenate([array, array]), "odd": odd}
    changes |= {"NaN": np.full(array.shape, np.nan), "float": array.astype(float), "flat": array.ravel()}
    np.save(stream := io.BytesIO(), changes[way := pick(rng, list(changes))])
    return way, stream.getvalue()


def changed_archive(data, rng):
    """A zip's checksums would refuse nearly every changed byte, so one member is changed and all are packed again."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    arrays = [name for name in members if name.endswith(".npy")]
    if arrays and rng.random() < 0.25:
        what, members[name] = changed_array(members[name := pick(rng, arrays)], rng)
    else:
        name = "settings.json" if "settings.json" in members and rng.random() < 0.1 else "contents.json"
        what, members[name] = changed_json(members[name], rng)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)
    return f"{name}: {what}", stream.getvalue()


def changed_database(data, rng):
    """One record of a recovery file is changed."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data[:18] + b"\1\1" + data[20:])  # in memory there is no write-ahead log
        table = pick(rng, ("parts", "images"))
        row, old = pick(rng, database.execute(f"SELECT rowid, data FROM {table}").fetchall())
        what, new = (changed_archive if old.startswith(b"PK") else changed_json)(old, rng)
        with database:
            database.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", (new, row))
        return f"{table} {row}: {what}", database.serialize()


def damaged(path, data, rng):
    ways = {".json": changed_json, ".geojson": changed_json, ".recovery": changed_database}
    ways |= dict.fromkeys((".treebrush", ".tbmodel"), changed_archive)
    return (ways.get(path.suffix, changed_bytes) if rng.random() < 0.85 else changed_bytes)(data, rng)


def refusals(files, use, count, most_bytes=MOST_BYTES):
    """Damage one of the files, use them, and mend it, `count` times. Return the messages of the InputErrors.

    Any other error fails, as does a use that takes long or asks for much memory.
    """
    use()
    intact, messages = {file: file.read_bytes() for file in files}, []
    for seed in range(count * LONGER):
        file = pick(rng := np.random.default_rng(seed), files)
        what, data = damaged(file, intact[file], rng)
        file.write_bytes(data)
        start = time.process_time()
        tracemalloc.start()
        try:
            try:
                use()
            except InputError as error:
                messages.append(str(error))
            assert tracemalloc.get_traced_memory()[1] < most_bytes and time.process_time() - start < MOST_SECONDS
        except BaseException as error:
            error.add_note(ascii(f"Seed {seed}, {file.name}: {what}"))
            raise
        finally:
            tracemalloc.stop()
        file.write_bytes(intact[file])
    return messages
