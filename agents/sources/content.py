"""What a source holds, as bytes and as text, within the limits on size."""

import gzip
import io
import math
import os
import re
import tomllib
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from agents.sources.text import clean
from cis.errors import InputError

MOST_BYTES, MOST_TABLE_BYTES = 64 << 20, 2 << 30
MOST_SWELLING = 100  # of a compressed file, once it is past MOST_BYTES
_MAY_HOLD_DATA = ".csv", ".tsv", ".tab", ".txt", ".dat", ".parquet", ".xlsx"


class TooLargeError(InputError):
    pass


@dataclass(frozen=True)
class File:
    """A file that the agent opens itself, wherever it runs. `name` is the path as the user wrote it."""

    name: str
    path: Path


@dataclass(frozen=True)
class Text:
    """The content of a file, as text or as it is stored. The name's extension picks the format."""

    name: str
    text: str | bytes


def without_gz(name: str) -> PurePath:
    path = PurePath(name)
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


class Content:
    def __init__(self, origin: File | Text) -> None:
        self._origin = origin
        self.path = origin.path if isinstance(origin, File) else None
        self.suffix = without_gz(origin.name).suffix.lower()
        self.limit = MOST_TABLE_BYTES if self.suffix in _MAY_HOLD_DATA else MOST_BYTES

    @cached_property
    def data(self) -> bytes:
        try:
            with self._open() as file:
                if isinstance(self._origin, File):
                    self.check_size(os.fstat(file.fileno()).st_size)
                is_packed = self._origin.name.lower().endswith(".gz")
                stream, chunks, size = gzip.GzipFile(fileobj=file) if is_packed else file, [], 0
                while chunk := stream.read(8 << 20):
                    chunks.append(chunk)
                    self.check_size(size := size + len(chunk), file.tell() if is_packed else None)
                return b"".join(chunks)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("this is not a gzip file, or it is damaged") from None
        except OSError as error:
            raise InputError(f"cannot be read: {(error.strerror or str(error)).lower()}") from None

    @cached_property
    def text(self) -> str:
        if isinstance(self._origin, Text) and isinstance(self._origin.text, str):
            self.check_size(len(self._origin.text))
            return clean(self._origin.text)
        encodings = ["utf_8", "utf_16", "cp1252"]
        match = from_bytes(self.data, cp_isolation=encodings, threshold=math.inf, enable_fallback=False).best()
        if match is None:
            raise InputError("this is not a text file", line=1)
        return clean(str(match))

    def check_size(self, size: int, packed: int | None = None) -> None:
        if size > self.limit:
            raise TooLargeError(f"the file is larger than the limit of {self.limit >> 20:,} MiB")
        if packed is not None and size > max(MOST_BYTES, MOST_SWELLING * packed):
            raise InputError(f"the file unpacks to more than the limit of {MOST_SWELLING} times its size")

    def _open(self) -> BinaryIO:
        if isinstance(self._origin, File):
            return self._origin.path.open("rb")
        stored = self._origin.text
        return io.BytesIO(stored.encode(errors="replace") if isinstance(stored, str) else stored)


def read_stored(file: File) -> bytes:
    """As it is on disk, packed or not."""
    try:
        return Content(File("", file.path)).data
    except InputError as error:
        raise error.at(file.name) from None


def read_text(path: Path) -> str:
    return Content(File(str(path), path)).text


def read_toml(path: Path) -> dict[str, Any]:
    """Its keys may be written as the flags are, with dashes."""
    try:
        table = {key.replace("-", "_"): value for key, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"this is not valid TOML: {error}", line=int(line[1]) if line else None) from None
    except RecursionError:
        raise InputError("this is nested too deeply") from None
    if type(table.get("format")) is int and (version := table.pop("format")) != 1:
        raise InputError(f"format {version!r} is newer than this Accord, which reads format 1")
    return table
