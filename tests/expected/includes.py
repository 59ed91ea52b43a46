#!/usr/bin/env python3
"""Prints each way in which today's output does not include a release's rows, columns, keys and values.

usage: includes.py RELEASED TODAY
Columns and keys may be added, and sentences for people may be reworded.
"""

import csv
import json
import os
import sys

SENTENCES = {"meaning", "evidence", "next_step", "title", "message", "fields"}
PROGRAM_VERSION = "[0].traceEvents[0].args.version"


def is_sentence(path, key):
    return key in SENTENCES or path.endswith(".errors")


def differences(old, new, path):
    if type(old) is not type(new):
        yield f"{path}: {old!r} became {new!r}"
    elif isinstance(old, dict):
        for key in old:
            if key not in new:
                yield f"{path}.{key} is gone"
            elif not (is_sentence(path, key) and isinstance(old[key], str) and new[key]):
                yield from differences(old[key], new[key], f"{path}.{key}")
    elif path.endswith(".findings"):
        # New rules add findings, and the worst come first.
        for index, finding in enumerate(old):
            if all(any(differences(finding, candidate, "")) for candidate in new):
                yield f"{path}[{index}] is gone"
    elif isinstance(old, list):
        if len(old) != len(new):
            yield f"{path}: {len(old)} items became {len(new)}"
        for index, (old_item, new_item) in enumerate(zip(old, new)):
            yield from differences(old_item, new_item, f"{path}[{index}]")
    elif old != new and path != PROGRAM_VERSION:
        yield f"{path}: {old!r} became {new!r}"


def without_finding_events(document):
    """A timeline may gain events that mark findings."""
    if "traceEvents" not in document:
        return document
    return {**document, "traceEvents": [event for event in document["traceEvents"] if event["cat"] != "finding"]}


def read(path):
    """Gives the header, which is empty for JSON, and the rows."""
    with open(path, newline="") as file:
        if path.endswith(".json"):
            return [], [without_finding_events(json.loads(line)) for line in file]
        rows = csv.DictReader(file)
        return rows.fieldnames, list(rows)


(old_header, old_rows), (new_header, new_rows) = read(sys.argv[1]), read(sys.argv[2])
assert old_rows, f"{sys.argv[1]} is empty"
name = os.path.basename(sys.argv[1])
for line in [*differences(old_header, new_header[: len(old_header)], "header"), *differences(old_rows, new_rows, "")]:
    print(name, line)
