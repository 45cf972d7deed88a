"""Caches of values that are computed from a workspace's data: in memory, and as arrays on the disk.

A key must hold everything that its value depends on, since no entry is ever invalidated. Erasure clears the memory
cache and deletes the arrays directories, so participants' data must not be cached anywhere else.
"""

import io
import threading
import zipfile
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from cachetools import LRUCache

from aufeat.utils.digests import compute_digest
from aufeat.utils.files import write_atomically

# The app uses one workspace. A script may open any number, and the least recently used ones lose their caches.
MAX_CACHED_WORKSPACES = 4

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class CacheNamespace(Generic[T]):
    """One kind of value in the memory cache. Declare it as a module constant: `CacheNamespace[Roc]("rocs", 2)`."""

    name: str
    max_entries: int
    """Beyond this number, the least recently used entry is evicted."""


class WorkspaceCache:
    """The memory cache of one workspace directory in this process. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries_by_namespace: dict[CacheNamespace[Any], LRUCache[Hashable, Any]] = {}

    def get_or_compute(self, namespace: CacheNamespace[T], key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value that is cached under `key`, or else call `compute` and cache its result.

        No lock is held during `compute`, so it may use the cache itself, and two threads may compute one value.
        """
        with self._lock:
            if namespace not in self._entries_by_namespace:
                self._entries_by_namespace[namespace] = LRUCache(namespace.max_entries)
            entries = self._entries_by_namespace[namespace]
            if key in entries:
                return entries[key]
        value = compute()
        with self._lock:
            # If `clear` ran meanwhile, `entries` is detached, so a value from before an erasure is not retained.
            entries[key] = value
        return value

    def clear(self, namespace: CacheNamespace[Any] | None = None) -> None:
        """Discard the entries of `namespace`, or by default all entries."""
        with self._lock:
            if namespace is None:
                self._entries_by_namespace.clear()
            else:
                self._entries_by_namespace.pop(namespace, None)

    def count_entries(self) -> int:
        with self._lock:
            return sum(len(entries) for entries in self._entries_by_namespace.values())


_caches: LRUCache[Path, WorkspaceCache] = LRUCache(MAX_CACHED_WORKSPACES)
_caches_lock = threading.Lock()


def get_workspace_cache(workspace_directory: Path) -> WorkspaceCache:
    """Return the cache that all `Workspace` objects on `workspace_directory`, a resolved path, share."""
    with _caches_lock:
        if workspace_directory not in _caches:
            _caches[workspace_directory] = WorkspaceCache()
        return _caches[workspace_directory]


@dataclass(frozen=True)
class DiskCache(Generic[T]):
    """One kind of per-face value that is cached as .npz files in a media file's arrays directory."""

    name: str
    """The prefix of the file names."""
    version: Hashable
    """Change it whenever the computation or `encode` changes, so that existing files are no longer read."""
    encode: Callable[[T], Mapping[str, Any]]
    """Returns the arrays to store, by their stored keys."""
    decode: Callable[[Mapping[str, np.ndarray]], T]
    max_files_per_face: int = 8

    def get_path(self, arrays_directory: Path, face_index: int, key: Hashable) -> Path:
        """Return the path of an entry. `key` consists of strings, numbers and tuples: pass a digest for an array."""
        return arrays_directory / f"{self.name}-{face_index}-{compute_digest(self.version, key)}.npz"

    def get_or_compute(self, arrays_directory: Path, face_index: int, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value that is stored under `key`, or else call `compute` and store its result.

        A corrupt file is recomputed. A failure to write, as on a full disk, is ignored.
        """
        path = self.get_path(arrays_directory, face_index, key)
        with (
            suppress(FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile),
            path.open("rb") as file,
            np.load(file) as arrays,
        ):
            return self.decode(arrays)
        value = compute()
        with suppress(OSError):  # Another process may be evicting the same files.
            self._evict_oldest_files(arrays_directory, face_index)
        buffer = io.BytesIO()  # If np.savez fails to write a file, it leaves that file open.
        np.savez(buffer, **self.encode(value))
        with suppress(OSError), write_atomically(path, durable=False) as temp_path:
            temp_path.write_bytes(buffer.getbuffer())
        return value

    def _evict_oldest_files(self, arrays_directory: Path, face_index: int) -> None:
        """Make room for one more file of the face."""
        cached_paths = arrays_directory.glob(f"{self.name}-{face_index}-*.npz")
        newest_first = sorted(cached_paths, key=lambda path: path.stat().st_mtime, reverse=True)
        for path in newest_first[self.max_files_per_face - 1 :]:
            path.unlink()
