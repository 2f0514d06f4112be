"""The context in which a large graph trains."""

import mmap
import platform

import numpy as np
import pytest
import torch

from geomnn._util.memory import reusing_memory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's malloc is adjusted")
def test_freed_memory_stays_with_the_process_until_the_context_ends():
    def resident_megabytes():
        return np.loadtxt("/proc/self/statm")[1] * mmap.PAGESIZE / 2**20

    def falls_by():
        """When an array of 64 MiB is freed."""
        array = torch.ones(1 << 24, device="cpu")
        before = resident_megabytes()
        del array
        return before - resident_megabytes()

    with reusing_memory():
        assert falls_by() < 8
        inside = resident_megabytes()
    assert inside - resident_megabytes() > 56
