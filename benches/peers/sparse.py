"""CuPy's side of benches/workloads/sparse.rs. The triplets have the same positions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from workloads import M

# The rows and the columns of a square matrix's triplets.
Positions = tuple[Any, Any]
GRID, NODES = 4096, 4 * M


def mixed(seeds: Any) -> Any:
    """32 well-mixed bits from each uint64."""
    bits = (seeds + 1) * 0x9E3779B97F4A7C15
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9 >> 32


def laplacian() -> Positions:
    import cupy

    at = cupy.arange(GRID * GRID)
    down, across = at // GRID, at % GRID
    near = {-GRID: down > 0, -1: across > 0, 0: at >= 0, 1: across < GRID - 1}
    near[GRID] = down < GRID - 1
    rows = [at[exists] for exists in near.values()]
    return cupy.concatenate(rows), cupy.concatenate([row + by for row, by in zip(rows, near)])


def scattered(size: int, count: int, row: Callable[[Any, Any], Any]) -> Positions:
    import cupy

    seeds = 3 * cupy.arange(count, dtype="uint64")
    return row(mixed(seeds), mixed(seeds + 1)) % size, mixed(seeds + 2) % size


def uniform(count: int) -> Positions:
    return scattered(M, count, lambda bits, _: bits)


def power_law() -> Positions:
    return scattered(NODES, 64 * M, lambda bits, shift: ((bits % NODES) >> (shift % 22)) * 40503)


def values(count: int) -> Any:
    import cupy

    return cupy.random.default_rng().random(count, dtype="float32") + 0.5


def building(size: int, positions: Callable[[], Positions]) -> Callable[[], Any]:
    from cupyx.scipy.sparse import csr_matrix

    rows, columns = (indices.astype("int32") for indices in positions())
    return partial(csr_matrix, (values(rows.size), (rows, columns)), shape=(size, size))


def product(size: int, positions: Callable[[], Positions]) -> Callable[[], Any]:
    return partial(building(size, positions)().dot, values(size))


def calls() -> Iterator[tuple[str, Callable[[], Callable[[], Any]]]]:
    """Each id, with a function that sets up and returns the call to time."""
    yield "sparse/laplacian", partial(product, GRID * GRID, laplacian)
    yield "sparse/uniform", partial(product, M, partial(uniform, 64 * M))
    yield "sparse/power-law", partial(product, NODES, power_law)
    yield "sparse/build", partial(building, M, partial(uniform, 16 * M))
