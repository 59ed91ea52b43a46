"""Finds the constants that name the values of an enum or the bits of a flags field."""

from .annotations import Table
from .header import Header
from .model import Names, Refusal


def find_names(sets: Table, key: str, headers: list[Header]) -> Names:
    """Without their prefix and suffix, from the first header that has any."""
    if key not in sets:
        raise Refusal(f"stale annotation: [names] has no {key}")
    note = sets.table(key)
    prefix, suffix = note.need("prefix"), note.get("suffix", "")
    for header in headers:
        found = {
            name.removeprefix(prefix).removesuffix(suffix): value
            for name, value in header.constants.items()
            if name.startswith(prefix) and name.endswith(suffix)
        }
        if found:
            break
    else:
        raise Refusal(f"stale annotation: {note.path}: no constant begins with {prefix}")

    for name in note.words("except"):
        if found.pop(name, None) is None:
            raise Refusal(f"stale annotation: {note.path}: there is no {prefix}{name}{suffix}")
    if note.get("bit_numbers", False):
        found = {name: 1 << (value - 1) for name, value in found.items()}
    if len(set(found.values())) != len(found):
        raise Refusal(f"{note.path}: two constants that begin with {prefix} have one value; list one in `except`")
    return tuple(found.items())


def find_flags(sets: Table, key: str, headers: list[Header]) -> Names:
    names = find_names(sets, key, headers)
    for name, value in names:
        if value.bit_count() != 1:
            raise Refusal(f"names.{key}: {name} is not one bit; list it in `except`")
    return names
