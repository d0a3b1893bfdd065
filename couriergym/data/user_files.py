"""Opens users' files, and refuses one past a size limit before much of it is in memory."""

from __future__ import annotations

import bz2
import gzip
import logging
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.errors import InputError

MAX_FILE_BYTES = 2 << 30
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_RESAVE = "Save it as CSV UTF-8."
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # what it warns of, we refuse


def file_size(path: Path, most: int = MAX_FILE_BYTES) -> int:
    """The size on disk, if that is `most` bytes or less."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise _unreadable(path, error) from error
    check_size(path, size, most)
    return size


def check_size(path: Path, size: int, most: int = MAX_FILE_BYTES) -> None:
    if size > most:
        raise InputError(f"{path} holds over {most >> 20:,} MB. Use a part of it.")


def chunks(path: Path, chunk_bytes: int = 1 << 18) -> Iterator[bytes]:
    """The file's bytes, unpacked if its name ends in .gz or .bz2."""
    file_size(path)
    size = 0
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            while chunk := file.read(chunk_bytes):
                check_size(path, size := size + len(chunk))
                yield chunk
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from error


def read_text(path: Path, max_lines: int) -> tuple[str, str]:
    """A file's text and encoding: the one that its byte-order mark gives, UTF-8 or Windows-1252."""
    lines = 0
    for chunk in chunks(path):  # once to check, with little in memory
        marks = np.frombuffer(chunk, np.uint8)
        lines += int(np.count_nonzero(marks == ord("\n"))) or chunk.count(b"\r")
        if lines > max_lines:
            raise InputError(f"{path} has over {max_lines:,} lines. Use a part of it.")
        if chunk.endswith(bytes(8)):
            raise InputError(f"{path}, line {lines + 1}: a NUL byte. {_RESAVE}")
    text, encoding = _decoded(path, b"".join(chunks(path)))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: a NUL byte. {_RESAVE}")
    return text, encoding


def _decoded(path: Path, content: bytes) -> tuple[str, str]:
    if content.isascii():  # spares most commands the import
        return content.decode(), "utf-8"
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    encoding = decoded.original_encoding or "utf-8"
    is_known = encoding.startswith("utf") or (
        encoding == "windows-1252" and content[:3] != BOM_UTF8
    )
    if decoded.contains_replacement_characters or not is_known:
        raise InputError(f"{path} has characters that are in an unknown encoding. {_RESAVE}")
    return decoded.unicode_markup or "", encoding


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.")
