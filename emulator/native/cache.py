"""Compiled code on disk. Whatever goes wrong here costs a compilation and nothing else."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

FILES_PER_SHELF = 512  # there is a folder for each first hex digit of a key, so that pruning lists few files
_CHECKSUM_BYTES = sha256().digest_size


def _path(key: str) -> Path:
    return Path(os.environ.get("CDNA_EMU_CACHE") or user_cache_path("cdna-emu")) / f"code-{key[0]}" / f"{key}.o"


def _checksum(key: str, code: bytes) -> bytes:
    return sha256(key.encode() + code).digest()


def _is_private(folder: Path) -> bool:
    """Cached code is run, so nobody else may be able to put it there."""
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


def read(key: str) -> bytes | None:
    path = _path(key)
    with suppress(OSError):
        stored = path.read_bytes()
        code = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(key, code) and _is_private(path.parent):
            return code
    return None


def write(key: str, code: bytes) -> None:
    path = _path(key)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        draft.write_bytes(_checksum(key, code) + code)
        draft.replace(path)
        _prune(path.parent)


def _prune(shelf: Path) -> None:
    if len(os.listdir(shelf)) > FILES_PER_SHELF:
        for old in sorted(shelf.iterdir(), key=lambda file: file.stat().st_mtime)[: -FILES_PER_SHELF * 3 // 4]:
            old.unlink()
