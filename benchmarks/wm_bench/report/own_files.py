"""A folder that we write anew each time, in which a user may also edit and add files."""

import hashlib
import os
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path

from wm_agents.files import write_whole

LEDGER = ".written"
"""The digest and name of each file as we wrote it. A CSV has no room for a mark of ours."""


def renew(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Write those, and delete our others. Returns the names that a user's files hold."""
    ledger = folder / LEDGER
    if not (files or ledger.exists()):
        return []
    new = {_line(name, contents) for name, contents in files.items()}
    known = new | {*ledger.read_bytes().splitlines()} if ledger.exists() else new
    names = {line.partition(b"  ")[2] for line in known}
    found = {path.name: path for path in folder.glob("*") if os.fsencode(path.name) in names}
    ours = {
        name: line
        for name, path in found.items()
        if path.is_file()
        and not path.is_symlink()
        and (line := _line(name, path.read_bytes())) in known
    }
    theirs = [name for name in files if name in found and name not in ours]
    # Should we be stopped on the way, the old files and the new are both known for ours.
    _record(ledger, known)
    for name in ours.keys() - files.keys():
        found[name].unlink()
    for name, contents in files.items():
        if name not in theirs and ours.get(name) not in new:
            write_whole(folder / name, contents)
    _record(ledger, new)
    for name in theirs:
        warnings.warn(
            f"{folder / name} is not as we wrote it, so it stays, and may be out of date. To get "
            "a new one, move it and run again",
            stacklevel=1,
        )
    return theirs


def _line(name: str, contents: bytes) -> bytes:
    return b"%s  %s" % (hashlib.sha256(contents).hexdigest().encode(), os.fsencode(name))


def _record(ledger: Path, lines: Collection[bytes]) -> None:
    write_whole(ledger, b"".join(line + b"\n" for line in sorted(lines)))
