import hashlib
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from . import models
from ._connection import Connection
from ._errors import AutomataError


@dataclass(frozen=True)
class File:
    """A file that goes with a job or its result."""

    name: str
    content: bytes = field(repr=False)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the file into a folder. A stranger named it, so it replaces nothing: a.txt may become a-2.txt."""
        name = Path(self.name)
        if name.name != self.name or self.name in ("", "..") or re.search(r"[\\\x00-\x1f\x7f-\x9f]", self.name):
            raise ValueError(f"{self.name!r} is not a name that a file can be saved under")
        Path(folder).mkdir(parents=True, exist_ok=True)
        path, numbers = Path(folder, name), itertools.count(2)
        while os.path.lexists(path):
            path = Path(folder, f"{name.stem}-{next(numbers)}{name.suffix}")
        with path.open("xb") as out:
            out.write(self.content)
        return path


type Files = Sequence[File | str | os.PathLike[str]]


def read(files: Files) -> list[File]:
    if isinstance(files, str):
        raise TypeError("files must be a list, such as ['report.pdf']")
    return [f if isinstance(f, File) else File(Path(f).name, Path(f).read_bytes()) for f in files]


async def upload(board: Connection, files: Sequence[File], **credential: Any) -> list[str]:
    ids = []
    for file in files:
        reply = await board.call("POST", "/v1/files", params={"name": file.name}, content=file.content, **credential)
        ids.append(models.File(**reply.json()["file"]).file_id)
    return ids


async def download(board: Connection, listed: list[models.File] | None, **credential: Any) -> list[File]:
    files = []
    for file in listed or []:
        reply = await board.call("GET", f"/v1/files/{quote(file.file_id, safe='')}", **credential)
        if hashlib.sha256(reply.content).hexdigest() != file.sha256.lower():
            raise AutomataError("FILE_DAMAGED", f"{file.name!r} doesn't have the SHA-256 that the board gave for it")
        files.append(File(file.name, reply.content))
    return files
