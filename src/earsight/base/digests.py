"""Content digests, which name everything in the cache."""

import hashlib
import json
import time
from functools import lru_cache
from pathlib import Path

Stamp = tuple[int, int, int, int]

_LENGTH = 32
_SETTLED_NS = 2_000_000_000


def digest_of(*parts: object) -> str:
    """Digest values that JSON can hold. Others, such as paths, count as their text."""
    return bytes_digest(json.dumps(parts, sort_keys=True, default=str).encode())


def bytes_digest(data: bytes | memoryview) -> str:
    """Digest bytes, as `file_digest` would in a file."""
    return hashlib.sha256(data).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    """Digest the whole of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def file_stamp(path: Path) -> Stamp:
    """Give what changes when a file does. The change time cannot be set back by a copy tool."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns


def is_settled(stamp: Stamp) -> bool:
    """Tell whether a file's last change is so long ago that another would alter its stamp."""
    return time.time_ns() - stamp[-1] > _SETTLED_NS


def remembered_digest(path: Path) -> str:
    """Digest a file, once per process while it is untouched."""
    stamp = file_stamp(path)
    return _digest_at(path, stamp) if is_settled(stamp) else file_digest(path)


@lru_cache(maxsize=64)
def _digest_at(path: Path, _: Stamp) -> str:
    return file_digest(path)
