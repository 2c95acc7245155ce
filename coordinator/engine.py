"""Which Accord this is. Any change to the code may change a search, so the version alone does not say."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def engine() -> str:
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for package in ("agents", "cis", "coordinator") for path in (root / package).rglob("*.py")):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{version('accord')}+{digest.hexdigest()[:12]}"
