#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""compare.py [--update] EXPECTED ACTUAL

Says where the files under ACTUAL break a promise that those under EXPECTED made. A file's suffix
decides what may have changed. With --update, rewrites the files that differ, keeping to the keys
and columns that they had.
"""
import csv
import io
import json
import sys
from pathlib import Path

# The words of a finding are for people, and the versions are those of the program that ran.
FREE_KEYS = {"title", "evidence", "next_step", "iotrace_version", "format_version"}


def compare_findings(old, new, where):
    """Findings may be added and reordered."""
    for finding in old:
        tries = [list(compare_values(finding, other, f"{where}[{finding['id']}]"))
                 for other in new if other.get("id") == finding["id"]]
        yield from min(tries, key=len, default=[f"{where}: {finding['id']} is gone"])


def compare_values(old, new, where):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{where}.{key} is gone"
            elif key not in FREE_KEYS or type(value) is not type(new[key]):
                yield from compare_values(value, new[key], f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        if where == ".traceEvents":
            # Events of new kinds may be added.
            names = {event["name"] for event in old}
            new = [event for event in new if event["name"] in names]
        if where == ".findings":
            yield from compare_findings(old, new, where)
        elif len(old) != len(new):
            yield f"{where} had {len(old)} elements, and has {len(new)}"
        else:
            for i, pair in enumerate(zip(old, new)):
                yield from compare_values(*pair, f"{where}[{i}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{where} was {json.dumps(old)}, and is {json.dumps(new)}"


def compare_json(old, new):
    return compare_values(json.loads(old), json.loads(new), "")


def compare_rows(old, new):
    """Columns may be added at the end."""
    if len(old) != len(new):
        yield f"had {len(old)} lines, and has {len(new)}"
    for number, (was, now) in enumerate(zip(old, new), 1):
        if was != now[:len(was)]:
            yield f"line {number} was {was}, and is {now}"


def csv_rows(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def compare_csv(old, new):
    return compare_rows(csv_rows(old), csv_rows(new))


def compare_table(old, new):
    return compare_rows(*([line.split() for line in data.decode().splitlines()]
                          for data in (old, new)))


def compare_text(old, new):
    """Text for people may be reworded, but loses no section."""
    if old and not new:
        yield "is empty"
    if new.count(b"\n== ") < old.count(b"\n== "):
        yield "has fewer sections"


def compare_bytes(old, new):
    if old == new:
        return
    yield f"differs: it had {len(old)} bytes, and has {len(new)}"
    if b"\0" not in old:
        for number, (was, now) in enumerate(zip(old.split(b"\n"), new.split(b"\n")), 1):
            if was != now:
                yield f"line {number} was {was}, and is {now}"


RULES = {".json": compare_json, ".csv": compare_csv, ".table": compare_table, ".txt": compare_text}


def narrow(new, olds):
    """The part of a JSON value whose keys the old values in its place had."""
    if isinstance(new, list):
        elements = [element for old in olds if isinstance(old, list) for element in old]
        return [narrow(element, elements) for element in new]
    olds = [old for old in olds if isinstance(old, dict)]
    if not isinstance(new, dict) or not olds:
        return new
    return {key: narrow(value, [old[key] for old in olds if key in old])
            for key, value in new.items() if any(key in old for old in olds)}


def updated(suffix, old, new):
    if suffix == ".json":
        value = narrow(json.loads(new), [json.loads(old)] if old else [])
        return (json.dumps(value, indent=0) + "\n").encode()
    if suffix == ".csv" and old:
        text, width = io.StringIO(), len(csv_rows(old)[0])
        csv.writer(text, lineterminator="\n").writerows(row[:width] for row in csv_rows(new))
        return text.getvalue().encode()
    return new


def files(directory):
    return sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())


def differences(expected, actual):
    if not actual.is_file():
        return ["is gone"]
    rule = RULES.get(expected.suffix, compare_bytes)
    return list(rule(expected.read_bytes(), actual.read_bytes()))


def update(expected, actual):
    for name in files(expected) or files(actual):
        path = expected / name
        if path.exists() and not differences(path, actual / name):
            continue
        old = path.read_bytes() if path.exists() else b""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(updated(path.suffix, old, (actual / name).read_bytes()))


def check(expected, actual):
    status = 0 if files(expected) else f"{expected} is empty"
    for name in files(expected):
        found = differences(expected / name, actual / name)
        for line in found[:8]:
            print(f"{name}: {line}")
            status = 1
        if len(found) > 8:
            print(f"{name}: and {len(found) - 8} more")
    return status


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit((update if sys.argv[1] == "--update" else check)(*map(Path, sys.argv[-2:])))
