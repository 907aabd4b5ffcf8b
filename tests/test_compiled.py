"""Kernels run whether or not their cache can be written."""

import errno
import importlib
import sys

import pytest
from numba.core import caching

from gtwidgets.compiled import kernel


@pytest.fixture
def adder(tmp_path, monkeypatch):
    """Makes a kernel from a source file that changes, as in an upgrade."""
    monkeypatch.syspath_prepend(tmp_path)

    def make(step):
        (tmp_path / "adder.py").write_text(f"def add(x):\n    return x + {step}\n")
        sys.modules.pop("adder", None)
        return importlib.import_module("adder").add

    return make


def refuse(code):
    def fail(*_):
        raise OSError(code, "refused")

    return fail


def test_the_cache_is_used(adder):
    add = adder(1)
    first, second = kernel(add), kernel(add)
    assert first(1) == second(1) == 2
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_with_nowhere_to_write(adder, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: refuse(errno.EROFS)())
    compiled = kernel(adder(1))
    assert compiled(1) == 2 and compiled.stats.cache_path is None


def test_a_full_quota_neither_raises_nor_brings_back_old_code(adder, monkeypatch):
    assert kernel(adder(1))(1) == 2
    upgraded = adder(1000)
    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", refuse(errno.EDQUOT))
    assert kernel(upgraded)(1) == kernel(upgraded)(1) == 1001
