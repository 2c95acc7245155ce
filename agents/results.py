"""What every job returns: plain data that prints as a report, and is saved whole or not at all."""

import csv
import io
import json
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from cis.errors import InputError

Record = dict[str, Any]  # plain data, as in JSON
Writer = Callable[[Any, Path], object]
_FORMULA = re.compile(r"^(?='*\s*[=+\-@])")


def text_writer(render: Callable[[Any], str], encoding: str = "utf-8") -> Writer:
    return lambda result, path: path.write_text(render(result).rstrip("\n") + "\n", encoding, newline="")


def csv_text(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> str:
    """A spreadsheet would run a text that starts like a formula, so that gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns or rows[0])
    for row in rows:
        writer.writerow(_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row.values())
    return text.getvalue()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file beside `path`, which takes its place only if the block ends well."""
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {(error.strerror or str(error)).lower()}", str(path)) from None
    finally:
        if scratch.exists():
            scratch.unlink()


class Result(ABC):
    writers: ClassVar[Mapping[str, Writer]] = {
        ".json": text_writer(lambda result: result.to_json()),
        ".txt": text_writer(str),
    }

    @abstractmethod
    def to_dict(self) -> Record: ...

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The extension picks the format."""
        writer = self.writer_for(Path(path))
        try:
            with replacing(Path(path)) as scratch:
                writer(self, scratch)
        except InputError as error:
            raise error.at(str(path)) from None

    def paths(self, path: str | os.PathLike[str]) -> Collection[Path]:
        """The files that `save` writes."""
        return [Path(path)]

    @classmethod
    def writer_for(cls, path: Path) -> Writer:
        if path.suffix.lower() not in cls.writers:
            raise InputError(
                f"cannot tell the format from its extension; use one of {', '.join(cls.writers)}", str(path)
            )
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(
                "cannot be written: " + ("it is a folder" if path.is_dir() else "there is no such folder"), str(path)
            )
        return cls.writers[path.suffix.lower()]
