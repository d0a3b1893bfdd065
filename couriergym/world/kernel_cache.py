"""Keeps compiled kernels on disk, and compiles again whatever is stale or damaged."""

import ast
import contextlib
import functools
import hashlib
import logging
import os
import pickle  # as numba's own cache does; these files hold machine code in any case
import re
import zlib
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

_ROOT = str(Path(__file__).parents[2])
# Parsing whole files would slow every start. Imports inside a function cannot reach a kernel.
_IMPORT = re.compile(
    r"\n(from (?:\.|couriergym\b)\S* import (?:\((?:#.*+|[^#)])*\)|.*)|import couriergym\b.*)"
)


def keep_on_disk(dispatcher: Any) -> None:
    function = dispatcher.py_func
    # numba's cache sees neither edits to a callee in another file nor the bounds-check switch.
    # It names its files after the function, so the name carries both.
    function.__qualname__ += f"_{fingerprint(function.__code__.co_filename)}"
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # numba found no folder that it may write in
        _say_nothing_is_kept()


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, or give wrong answers."""

    def reduce(self, cres: Any) -> tuple[bytes, int]:
        data = serialize.dumps(super().reduce(cres))
        return data, zlib.crc32(data)

    def rebuild(self, target_context: Any, payload: tuple[bytes, int]) -> Any:
        data, checksum = payload
        if zlib.crc32(data) != checksum:
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(target_context, pickle.loads(data))


class _Cache(caching.FunctionCache):
    _impl_class: Any = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            result = super().load_overload(sig, target_context)
        except Exception:  # reading a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can file one's code under the other's argument types.
        return result if result is not None and result.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (
            OSError,
            EOFError,
            pickle.UnpicklingError,
        ):  # a full disk, or an index beyond repair
            _say_nothing_is_kept()


@functools.cache
def _say_nothing_is_kept() -> None:
    logging.getLogger(__name__).warning(
        "Compiling on every run; set NUMBA_CACHE_DIR to a writable folder to keep the result."
    )


@functools.cache
def fingerprint(path: str) -> str:
    """A digest of a source file and of every file of this package that it imports, at any depth."""
    digest, files = hashlib.sha256(str(vars(numba.config)["BOUNDSCHECK"]).encode()), [path]
    for file in files:
        source, imported = _read(file)
        digest.update(source)
        files += [other for other in imported if other not in files]
    return digest.hexdigest()[:12]


@functools.cache
def _read(path: str) -> tuple[bytes, list[str]]:
    """A file's own digest, and the files that it imports."""
    source = Path(path).read_text("utf-8")
    statements = ast.parse("\n".join(_IMPORT.findall(f"\n{source}"))).body
    files = (file for statement in statements for file in _files_imported(statement, path))
    return hashlib.sha256(source.encode()).digest(), list(dict.fromkeys(filter(None, files)))


def _files_imported(statement: ast.stmt, importer: str) -> list[str]:
    if isinstance(statement, ast.Import):
        return [_file_of(_ROOT, alias.name) for alias in statement.names]
    assert isinstance(statement, ast.ImportFrom)
    root = str(Path(importer).parents[statement.level - 1]) if statement.level else _ROOT
    file = _file_of(root, statement.module or "")
    if not file.endswith("__init__.py"):
        return [file]
    # From a package comes either one of its modules, or a name that its __init__.py has.
    return [_file_of(os.path.dirname(file), alias.name) or file for alias in statement.names]


@functools.cache
def _file_of(root: str, module: str) -> str:
    home = os.path.join(root, *module.split("."))
    return next(filter(os.path.isfile, [f"{home}.py", os.path.join(home, "__init__.py")]), "")
