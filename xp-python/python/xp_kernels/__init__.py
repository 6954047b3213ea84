"""Runtime-compiled GPU kernels for the arrays of PyTorch, CuPy, NumPy and JAX.

`ElementwiseKernel`, `ReductionKernel`, `RawKernel` and `RawModule` take C++, as CuPy's do. `fuse`
takes a Python function, in which the other functions here mean what NumPy's do.
"""

import sys

from . import _core
from ._axes import *  # noqa: F403
from ._core import CompileError as CompileError
from ._core import Fault as Fault
from ._devices import simulate as simulate
from ._devices import synchronize as synchronize
from ._elementwise import *  # noqa: F403
from ._fused import Fused as Fused
from ._fused import fuse as fuse
from ._indexing import add_at as add_at
from ._indexing import take as take
from ._indexing import take_along_axis as take_along_axis
from ._kernels import ElementwiseKernel as ElementwiseKernel
from ._kernels import RawKernel as RawKernel
from ._kernels import RawModule as RawModule
from ._kernels import ReductionKernel as ReductionKernel
from ._shapes import *  # noqa: F403
from ._traced import Traced as Traced

# PyTorch and CuPy bring NVRTC in NVIDIA's packages, which are installed beside them.
_core.look_in([folder for folder in sys.path if folder])
