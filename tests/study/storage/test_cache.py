import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from aufeat.study.storage.cache import CacheNamespace, DiskCache, WorkspaceCache
from aufeat.study.storage.workspace import Workspace
from tests.support.maintenance_helpers import simulate_full_disk

NAMESPACE = CacheNamespace[str]("first", max_entries=2)
OTHER_NAMESPACE = CacheNamespace[str]("second", max_entries=2)
DISK_CACHE = DiskCache[int](
    "number",
    version=1,
    encode=lambda value: {"value": np.array(value)},
    decode=lambda arrays: int(arrays["value"]),
    max_files_per_face=2,
)


@pytest.fixture
def cache():
    return WorkspaceCache()


def test_value_is_computed_once_for_each_namespace_and_key(cache):
    assert cache.get_or_compute(NAMESPACE, "a", lambda: "first") == "first"
    assert cache.get_or_compute(NAMESPACE, "a", lambda: "second") == "first"
    assert cache.get_or_compute(NAMESPACE, "b", lambda: "third") == "third"
    assert cache.get_or_compute(OTHER_NAMESPACE, "a", lambda: "fourth") == "fourth"


def test_least_recently_used_entry_is_evicted(cache):
    for key in "a", "b", "a", "c":
        cache.get_or_compute(NAMESPACE, key, lambda: "old")
    assert [cache.get_or_compute(NAMESPACE, key, lambda: "new") for key in "acb"] == ["old", "old", "new"]


def test_clear_discards_one_namespace_or_all(cache):
    for namespace in NAMESPACE, OTHER_NAMESPACE:
        cache.get_or_compute(namespace, "a", lambda: "old")
    cache.clear(NAMESPACE)
    assert cache.count_entries() == 1
    assert cache.get_or_compute(OTHER_NAMESPACE, "a", lambda: "new") == "old"
    cache.clear()
    assert cache.count_entries() == 0


def test_value_whose_computation_began_before_clear_is_not_retained(cache):
    def compute_during_erasure():
        cache.clear()
        return "erased data"

    assert cache.get_or_compute(NAMESPACE, "a", compute_during_erasure) == "erased data"
    assert cache.count_entries() == 0


def test_concurrent_threads_get_the_values_of_their_keys(cache):
    def look_up_key(index):
        return cache.get_or_compute(NAMESPACE, index % 5, lambda: str(index % 5))

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(look_up_key, range(1000))) == [str(index % 5) for index in range(1000)]


def test_cache_is_shared_by_directory(tmp_path):
    assert Workspace(tmp_path / "a").cache is Workspace(tmp_path / "b" / ".." / "a").cache
    assert Workspace(tmp_path / "a").cache is not Workspace(tmp_path / "b").cache


def test_disk_cache_is_keyed_on_face_key_and_version(tmp_path):
    assert DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 1) == 1
    assert DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 2) == 1
    assert DISK_CACHE.get_or_compute(tmp_path, 1, "a", lambda: 3) == 3
    assert DISK_CACHE.get_or_compute(tmp_path, 1, "b", lambda: 4) == 4
    assert replace(DISK_CACHE, version=2).get_or_compute(tmp_path, 0, "a", lambda: 5) == 5


def test_disk_cache_evicts_the_oldest_files_of_the_same_face(tmp_path):
    entries = [(1, "a"), (0, "a"), (0, "b"), (0, "c")]
    for modified_at, (face_index, key) in enumerate(entries):
        DISK_CACHE.get_or_compute(tmp_path, face_index, key, lambda: 0)
        os.utime(DISK_CACHE.get_path(tmp_path, face_index, key), (modified_at, modified_at))
    assert [DISK_CACHE.get_path(tmp_path, *entry).exists() for entry in entries] == [True, False, True, True]


@pytest.mark.parametrize("size_bytes", [0, 3, 100])
def test_disk_cache_recomputes_a_truncated_file(tmp_path, size_bytes):
    DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 1)
    os.truncate(DISK_CACHE.get_path(tmp_path, 0, "a"), size_bytes)
    assert DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 2) == 2
    assert DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 3) == 2


def test_disk_cache_returns_the_value_when_the_disk_is_full(tmp_path):
    with simulate_full_disk(10):
        value = DISK_CACHE.get_or_compute(tmp_path, 0, "a", lambda: 1)
    assert value == 1 and not list(tmp_path.iterdir())
