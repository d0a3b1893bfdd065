"""Writes files that belong together: all of them or none, and never over another file."""

from __future__ import annotations

import os
from collections.abc import Mapping

from couriergym.errors import InputError
from couriergym.paths import user_path


def write_new_files(folder: str | os.PathLike[str], contents: Mapping[str, bytes]) -> None:
    folder, created = user_path(folder), []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            with (folder / name).open("xb") as file:
                created.append(folder / name)
                file.write(content)
    except OSError as error:
        for path in created:
            path.unlink()
        raise InputError(
            f"{error.filename or folder} cannot be written: {error.strerror}. Choose another."
        ) from error
