"""Which device runs kernels on the host's arrays, and waiting for the GPUs."""

import atexit
import contextlib
import os
from collections.abc import Iterator

from . import _core


def synchronize() -> None:
    """Waits for the GPUs that xp has used, and raises a `Fault` if a kernel has failed there."""
    _core.synchronize()


@contextlib.contextmanager
def simulate(seed: int | None = None) -> Iterator[None]:
    """Runs this thread's kernels on the host's arrays on `sim`, which imitates a GPU's threads and
    finds races among them. With a seed, it shuffles the order of each block's threads."""
    before = _core.set_host("sim" if seed is None else f"sim:{seed}")
    try:
        yield
    finally:
        _core.set_host(before)


# A failure of the last kernels would else never be told. A forked child cannot use the GPUs.
atexit.register(synchronize)
os.register_at_fork(after_in_child=lambda: atexit.unregister(synchronize))
