"""Kernels in C++, with the arguments and the keywords of CuPy's classes."""

import functools
import os
from collections.abc import Sequence
from typing import Any, Self

from . import _core


def _options(options: Sequence[str]) -> tuple[str, ...]:
    if isinstance(options, str):
        raise TypeError(f"`options` must be a tuple of strings, such as ({options!r},)")
    return tuple(options)


class _Remade:
    """Something that is pickled as its constructor's arguments, which are its attributes too."""

    _given: dict[str, Any]

    def _keep(self, given: dict[str, Any]) -> Self:
        self._given = given
        self.__dict__.update(given)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._given), ()


class ElementwiseKernel(_Remade, _core.Elementwise):
    """A C++ snippet that runs once for each element of its broadcast arguments.

    Call it with the inputs, and then with all outputs or none. A call takes the keywords `size`,
    `block_size` and `stream`.
    """

    def __new__(
        cls,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        options: Sequence[str] = (),
        loop_prep: str = "",
        after_loop: str = "",
    ) -> Self:
        given = dict(
            in_params=in_params,
            out_params=out_params,
            operation=operation,
            name=name,
            reduce_dims=bool(reduce_dims),
            preamble=preamble,
            no_return=bool(no_return),
            return_tuple=bool(return_tuple),
            options=_options(options),
            loop_prep=loop_prep,
            after_loop=after_loop,
        )
        return _core.Elementwise.__new__(cls, given)._keep(given)


class ReductionKernel(_Remade, _core.Reduction):
    """C++ snippets that map each element, combine the values along axes, and write the results.

    A call takes the keywords `out`, `axis`, `keepdims` and `stream`.
    """

    def __new__(
        cls,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: str | float | None,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> Self:
        given = dict(
            in_params=in_params,
            out_params=out_params,
            map_expr=map_expr,
            reduce_expr=reduce_expr,
            post_map_expr=post_map_expr,
            identity=None if identity is None else str(identity),
            name=name,
            reduce_type=reduce_type,
            reduce_dims=bool(reduce_dims),
            preamble=preamble,
            options=_options(options),
        )
        return _core.Reduction.__new__(cls, given)._keep(given)


class RawModule(_Remade):
    """CUDA source, or a file of source, PTX or a cubin, with its kernels and its variables.

    With `unchecked`, any array can stand for any pointer, whatever its dtype and its strides.
    """

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | os.PathLike[str] | None = None,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
        jitify: bool = False,
        unchecked: bool = False,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("a module takes either `code` or `path`")
        if backend not in ("nvrtc", "nvcc"):
            raise ValueError(f"`backend` must be 'nvrtc' or 'nvcc', not {backend!r}")
        given = dict(
            code=code,
            path=None if path is None else os.path.abspath(path),
            options=_options(options),
            backend=backend,
            translate_cucomplex=translate_cucomplex,
            enable_cooperative_groups=enable_cooperative_groups,
            name_expressions=name_expressions,
            jitify=jitify,
            unchecked=unchecked,
        )
        self._keep(given)
        self._module = _core.Module(code or "", path, _options(options), bool(translate_cucomplex))
        for name in name_expressions or ():
            self._module.kernel(name, False)

    def get_function(self, name: str) -> "RawKernel":
        """The kernel that `name` means in C++, such as `scale` or `blur<float, 3>`."""
        return RawKernel.__new__(RawKernel)._of(self, name)

    def compile(self) -> None:
        """Compiles the module now, instead of at its first launch."""
        self._module.compile()

    def read_global(self, name: str, out: Any) -> Any:
        """Copies a `__device__` or `__constant__` variable on the device of `out` to that array."""
        self._module.copy_variable(name, out, False)
        return out

    def write_global(self, name: str, array: Any) -> None:
        """Copies an array to such a variable on its device."""
        self._module.copy_variable(name, array, True)


def _attribute(name: str) -> property:
    return property(lambda kernel: kernel.attributes[name])


class RawKernel:
    """A whole CUDA kernel, which is launched as `kernel(grid, block, arguments)`."""

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        *,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
        unchecked: bool = False,
    ) -> None:
        module = RawModule(
            code=code,
            options=options,
            backend=backend,
            translate_cucomplex=translate_cucomplex,
            enable_cooperative_groups=enable_cooperative_groups,
            jitify=jitify,
            unchecked=unchecked,
        )
        self._of(module, name)

    def _of(self, module: RawModule, name: str) -> Self:
        given = module._given
        self.module, self.name = module, name
        self.code, self.options, self.backend = given["code"], given["options"], given["backend"]
        self.enable_cooperative_groups = bool(given["enable_cooperative_groups"])
        self._kernel = module._module.kernel(name, bool(given["unchecked"]))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.module.get_function, (self.name,)

    def __call__(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        args: Sequence[Any],
        *,
        shared_mem: int = 0,
        stream: Any = None,
    ) -> None:
        if not isinstance(args, (tuple, list)):
            raise TypeError("a raw kernel's arguments must be in a tuple, such as `(x,)`")
        is_cooperative = self.enable_cooperative_groups
        self._kernel.launch(grid, block, tuple(args), shared_mem, is_cooperative, stream)

    def compile(self) -> None:
        """Compiles the kernel now, instead of at its first launch."""
        self._kernel.attributes()

    @property
    def attributes(self) -> dict[str, int | None]:
        """What the compiled kernel needs. Without a GPU, some of that is unknown."""
        return self._kernel.attributes()

    max_threads_per_block = _attribute("max_threads_per_block")
    shared_size_bytes = _attribute("shared_size_bytes")
    const_size_bytes = _attribute("const_size_bytes")
    local_size_bytes = _attribute("local_size_bytes")
    num_regs = _attribute("num_regs")
    # CuPy needs this to be raised before a launch that asks for much. xp sees to that by itself.
    max_dynamic_shared_size_bytes = _attribute("max_dynamic_shared_size_bytes").setter(
        lambda kernel, size: None
    )
