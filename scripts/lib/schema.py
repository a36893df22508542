"""Replaces the locked schema with the generated one, if the two differ only by additions and new names.

Usage: schema.py GENERATOR LOCKED_FILE
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MESSAGE = re.compile(r"^message (\w+) \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
FIELD = re.compile(r"^ +(?:(optional|repeated) )?(?:([\w.]+) )?(\w+) = (\d+)(?: \[default = (.*)\])?;$", re.MULTILINE)


class Field(NamedTuple):
    """Or an alternative, which has no label, or an enumerator, which has no type either."""

    label: str
    type: str
    name: str
    default: str


Schema = dict[str, dict[int, Field]]


def parse(text: str) -> Schema:
    return {
        message: {
            int(number): Field(label, kind.removesuffix(".Value"), name, default)
            for label, kind, name, number, default in FIELD.findall(body)
        }
        for message, body in MESSAGE.findall(text)
    }


def number_of(name: str, fields: dict[int, Field]) -> int | None:
    return next((number for number, field in fields.items() if field.name == name), None)


def default_of(field: Field, schema: Schema) -> str | int | None:
    return number_of(field.default, schema[field.type]) if field.type in schema else field.default


def has_same_type(was: Field, now: Field, old: Schema, new: Schema) -> bool:
    """A type has been renamed if its old name is gone, and its new one is new."""
    is_renamed = was.type in old and was.type not in new and now.type in new and now.type not in old
    return was.label == now.label and (was.type == now.type or is_renamed)


def incompatibilities(old: Schema, new: Schema) -> Iterator[str]:
    """Types are paired by where they are used, so that their names do not matter."""
    pairs = [("Roots", "Roots")]
    for old_name, new_name in pairs:
        before, after = old[old_name], new[new_name]
        for number, was in before.items():
            now = after.get(number)
            place = f"{old_name}.{was.name}"
            if (moved_to := number_of(was.name, after)) not in (None, number):
                yield f"{place} has moved from number {number} to {moved_to}"
            elif now is None or number_of(now.name, before) not in (None, number):
                yield f"{place} has been removed"
            elif not has_same_type(was, now, old, new):
                yield f"{place} has changed from {was.label} {was.type} to {now.label} {now.type}"
            elif default_of(was, old) != default_of(now, new):
                yield f"{place} has another default, which changes the meaning of messages without it"
            elif was.type in old and (was.type, now.type) not in pairs:
                pairs.append((was.type, now.type))


def update(generated: str, locked: Path) -> str | None:
    """Returns why not, if it leaves the file alone."""
    if faults := list(incompatibilities(parse(locked.read_text()), parse(generated))):
        return "\n".join([*faults, "Stores and other versions would be misread. Add at the end, and move nothing."])
    if generated != locked.read_text():
        locked.write_text(generated)
        print(f"Updated {locked}. An addition to a plan that changes what a run does also needs a feature.")
    return None


if __name__ == "__main__":
    sys.exit(update(subprocess.check_output([sys.argv[1]], text=True), Path(sys.argv[2])))
