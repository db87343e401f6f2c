"""A model file as a container: a ZIP archive of four members, within limits and with checksums."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ensemblage.core import limits

FORMAT = 1
MANIFEST, OBJECTS, ARRAYS, CHECKSUMS = "manifest.json", "objects.json", "arrays.bin", "SHA256SUMS"
_MOST_BYTES = {
    MANIFEST: limits.MAX_METADATA_BYTES,
    OBJECTS: limits.MAX_MODEL_JSON_BYTES,
    ARRAYS: limits.MAX_MODEL_BYTES,
    CHECKSUMS: 1024,
}
_CHUNK = 2**20

Location = str | os.PathLike[str]


class ModelFileError(ValueError):
    """A file cannot be loaded as a model, or a model cannot be saved as a file."""


class UntrustedFileError(ModelFileError):
    """A model file holds code, and the caller did not say that it is trusted."""


def require(condition: Any, fault: str) -> None:
    """Raise unless something that is true of every sound model file holds."""
    if not condition:
        raise ValueError(fault)


def _check_size(name: str, size: int) -> None:
    if size > _MOST_BYTES[name]:
        raise ModelFileError(
            f"The model is too large: its {name} has {size:,} bytes, and the limit is "
            f"{_MOST_BYTES[name]:,}."
        )


def _expands_too_far(unpacked: int, packed: int) -> bool:
    return unpacked > max(limits.EXPANSION_ALLOWANCE, limits.MAX_EXPANSION * packed)


def _checksum_line(name: str, parts: Iterable[Any]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"{digest.hexdigest()}  {name}\n".encode()


def as_json(value: Any) -> bytes:
    """Strict, compact JSON."""
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()


def write_archive(path: Path, members: dict[str, list[Any]]) -> None:
    """Write members, each given as a list of byte buffers, and their checksums."""
    sizes = {name: sum(map(len, parts)) for name, parts in members.items()}
    for name, size in sizes.items():
        _check_size(name, size)
    checksums = [_checksum_line(name, parts) for name, parts in members.items()]
    # What packs so well that it would be taken for a decompression bomb is stored as it is.
    for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
            for name, parts in (members | {CHECKSUMS: checksums}).items():
                with archive.open(name, "w", force_zip64=sizes.get(name, 0) > 2**30) as member:
                    for part in parts:
                        for start in range(0, len(part), _CHUNK):  # so that Ctrl-C is soon heard
                            member.write(part[start : start + _CHUNK])
        if not _expands_too_far(sum(sizes.values()) + _MOST_BYTES[CHECKSUMS], path.stat().st_size):
            return


class _ShortReads(io.BufferedReader):
    """`zipfile` reads a directory in one piece: this stops one of millions of entries."""

    def read(self, size: int | None = -1, /) -> bytes:
        require((size or 0) <= _CHUNK, "its list of members is too long")
        return super().read(size)


class Archive:
    """An open model file of a known format, whose sizes are within the limits."""

    def __init__(self, members: zipfile.ZipFile, path: Location) -> None:
        self._members, self.size = members, Path(path).stat().st_size
        unpacked = sum(info.file_size for info in members.infolist())
        if _expands_too_far(unpacked, self.size):
            raise ModelFileError(
                f"{path} would unpack from {self.size:,} bytes to {unpacked:,}, and the limit is "
                f"{limits.MAX_EXPANSION} times its size."
            )
        is_ours = MANIFEST in members.namelist()
        self.manifest: Any = json.loads(self._unpack(MANIFEST)) if is_ours else None
        if not isinstance(self.manifest, dict) or "ensemblage_format" not in self.manifest:
            raise ModelFileError(f"{path} is not an ensemblage model file.")
        self.format = self.manifest["ensemblage_format"]
        require(type(self.format) is int and self.format > 0, "its format is not a number")
        if self.format > FORMAT:
            raise ModelFileError(
                f"{path} is in format {self.format}, and this release reads up to format {FORMAT}. "
                "Upgrade ensemblage to open it."
            )
        require(sorted(members.namelist()) == sorted(_MOST_BYTES), "it has the wrong members")
        for info in members.infolist():
            _check_size(info.filename, info.file_size)
        self._checksums = self._unpack(CHECKSUMS)
        self.read(MANIFEST)

    def _unpack(self, name: str) -> bytearray:
        info, content = self._members.getinfo(name), bytearray()
        _check_size(name, info.file_size)
        is_plain = info.compress_type in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED)
        require(is_plain, f"{name} is packed by another method than deflate")
        with self._members.open(info) as member:
            while chunk := member.read(_CHUNK // 2):
                content += chunk
        return content

    def read(self, name: str) -> bytearray:
        """A member's bytes, if they are as they were written."""
        content = self._unpack(name)
        require(_checksum_line(name, [content]) in self._checksums, f"{name} fails its checksum")
        return content

    def objects(self) -> list[dict[str, Any]]:
        """The table of objects, in the current format."""
        # When FORMAT rises, the steps that bring an older table up to date belong here.
        return json.loads(self.read(OBJECTS))


@contextmanager
def open_archive(path: Location) -> Iterator[Archive]:
    """Open a model file. Whatever its content makes go wrong in the block is a ModelFileError."""
    with _ShortReads(io.FileIO(path)) as file:
        if file.read(4) != b"PK\x03\x04":
            raise ModelFileError(f"{path} is not an ensemblage model file.")
        try:
            with zipfile.ZipFile(file) as members:
                yield Archive(members, path)
        except ModelFileError:
            raise
        except MemoryError:
            raise ModelFileError(f"There is too little memory to load {path}.") from None
        except Exception as error:
            fault = "it is cut short" if "not a zip file" in str(error) else str(error)[:200]
            fault = f"it lacks {fault}" if isinstance(error, KeyError) else fault
            raise ModelFileError(
                f"{path} is damaged or was altered: {fault.rstrip('.')}. Get a fresh copy."
            ) from error
