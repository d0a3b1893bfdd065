"""Opens users' files, and refuses one past a size limit before much of it is in memory."""

from __future__ import annotations

import bz2
import gzip
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import webencodings

from couriergym.errors import InputError

MAX_FILE_BYTES = 2 << 30
# A larger file is gone through once to check it, and again to keep it.
SMALL_FILE_BYTES = 16 << 20
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_RESAVE = "Save it as CSV UTF-8."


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


def read_utf8(path: Path, max_lines: int) -> bytearray:
    """A text file that is UTF-8, or UTF-16 with its byte-order mark, as UTF-8 without one."""
    if file_size(path) > SMALL_FILE_BYTES:
        for _ in _checked_text(path, max_lines):
            pass
    content = bytearray()
    for text in _checked_text(path, max_lines):
        content += text.encode()
    return content


def _checked_text(path: Path, max_lines: int) -> Iterator[str]:
    lines = 0
    try:
        for text in webencodings.iter_decode(chunks(path), "utf-8", "strict")[0]:
            if "\0" in text:
                line = lines + text.count("\n", 0, text.index("\0")) + 1
                raise InputError(f"{path}, line {line}: a NUL byte. {_RESAVE}")
            lines += text.count("\n") or text.count("\r")
            if lines > max_lines:
                raise InputError(f"{path} has over {max_lines:,} lines. Use a part of it.")
            yield text
    except UnicodeDecodeError as error:
        line = lines + error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. {_RESAVE}") from error


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.")
