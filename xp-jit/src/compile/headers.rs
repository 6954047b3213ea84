//! The headers that xp ships, built into the library.

use xp_cache::Key;

use super::lazy::Lazy;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../include/", $name)))),*]
    };
}

/// A schedule lies beside its engine's plan and source, and is included as `xp/ENGINE/FILE`.
macro_rules! schedules {
    ($($engine:literal: $($file:literal),+;)*) => {
        &[$($((
            concat!("xp/", $engine, "/", $file),
            include_str!(concat!("../engine/", $engine, "/schedules/", $file)),
        ),)+)*]
    };
}

macro_rules! aliases {
    ($($($name:literal)|+ => $file:literal,)*) => {
        &[$($(($name, concat!("#include <", $file, ">\n")),)+)*]
    };
}

/// A name, as `#include` spells it, and the text.
pub(super) type Header = (&'static str, &'static str);

const COMMON: &[Header] = embed![
    "xp/prelude.cuh",
    "xp/base.cuh",
    "xp/float_limits.cuh",
    "xp/helpers.cuh",
    "xp/atomic_update.cuh",
    "xp/atomics.cuh",
    "xp/byte_formats.cuh",
    "xp/carray.cuh",
    "xp/complex.cuh",
    "xp/complex_math.cuh",
    "xp/digamma.cuh",
    "xp/float16.cuh",
    "xp/float8.cuh",
    "xp/guard.cuh",
    "xp/half_formats.cuh",
    "xp/record.cuh",
    "xp/scaled.cuh",
    "xp/signature.cuh",
    "xp/sums.cuh",
    "xp/view.cuh",
    "xp/warp.cuh",
    "xp/walk/bundle.cuh",
    "xp/walk/lanes.cuh",
    "xp/walk/margins.cuh",
    "xp/walk/operand.cuh",
    "xp/walk/row.cuh",
    "xp/walk/sides.cuh",
    "xp/walk/tiling.cuh",
    "xp/rust/atomics.cuh",
    "xp/rust/bins.cuh",
    "xp/rust/carry.cuh",
    "xp/rust/complex.cuh",
    "xp/rust/gpu.cuh",
    "xp/rust/integers.cuh",
    "xp/rust/looped.cuh",
    "xp/rust/messages.cuh",
    "xp/rust/mma/copies.cuh",
    "xp/rust/mma/fragments.cuh",
    "xp/rust/mma/product.cuh",
    "xp/rust/neighbours.cuh",
    "xp/rust/numbers.cuh",
    "xp/rust/operators.cuh",
    "xp/rust/quotient.cuh",
    "xp/rust/reducers.cuh",
    "xp/rust/repeatable.cuh",
    "xp/rust/report.cuh",
    "xp/rust/tuples.cuh",
    "xp/rust/types.cuh",
    "std/climits.h",
    "std/cmath.h",
    "std/cstddef.h",
    "std/cstdint.h",
    "std/limits.h",
    "std/tuple.h",
    "std/type_traits.h",
    "std/utility.h",
    "std/core/integer_limits.h",
    "std/core/integers.h",
    "std/core/pair.h",
    "std/core/traits.h",
    "std/core/tuple.h",
    "cupy/atomics.cuh",
    "cupy/bfloat16.cuh",
    "cupy/carray.cuh",
    "cupy/cuComplex_bridge.h",
    "cupy/cuda_workaround.h",
    "cupy/float16.cuh",
    "cupy/math_constants.h",
];

const SCHEDULES: &[Header] = schedules! {
    "map": "lanes.cuh", "loops.cuh", "pairs.cuh", "plain.cuh", "shifts.cuh", "single.cuh", "sweeps.cuh", "tiles.cuh";
    "reduce": "arrival.cuh", "fold.cuh", "pairs.cuh", "pixels.cuh", "strips.cuh", "team.cuh", "teams.cuh";
    "rows": "cached.cuh", "cluster.cuh", "exchange.cuh", "held.cuh", "sheets.cuh", "staged.cuh", "staging.cuh";
    "scan": "chunks.cuh", "columns.cuh", "course.cuh", "ladder.cuh", "look_back.cuh", "tiles.cuh";
};

/// The names that the C++ standard and CuPy have for the common headers.
const COMMON_ALIASES: &[Header] = aliases! {
    "cassert" | "assert.h" | "cstddef" | "stddef.h" | "cstdio" | "stdio.h" => "std/cstddef.h",
    "cstdlib" | "stdlib.h" | "cstring" | "string.h" | "initializer_list" => "std/cstddef.h",
    "climits" | "limits.h" | "cfloat" | "float.h" => "std/climits.h",
    "cmath" | "math.h" => "std/cmath.h",
    "cstdint" | "stdint.h" => "std/cstdint.h",
    "limits" => "std/limits.h",
    "tuple" => "std/tuple.h",
    "type_traits" => "std/type_traits.h",
    "utility" | "algorithm" => "std/utility.h",
    "cupy/complex.cuh" | "cupy/complex/complex.h" => "xp/complex.cuh",
};

/// CUDA's built-in functions and the toolkit's headers, as far as the host and AMD's GPUs share them.
const PORTABLE: &[Header] = embed![
    "portable/array.h",
    "portable/bf16.h",
    "portable/bit.h",
    "portable/constants.h",
    "portable/conversions.h",
    "portable/cucomplex.h",
    "portable/fp16.h",
    "portable/fp8.h",
    "portable/groups.h",
    "portable/halves.h",
    "portable/hints.h",
    "portable/integers.h",
    "portable/language.h",
    "portable/libcudacxx.h",
    "portable/libcudacxx_math.h",
    "portable/matches.h",
    "portable/new.h",
    "portable/norms.h",
    "portable/packed.h",
    "portable/pipeline.h",
    "portable/reals.h",
    "portable/textures.h",
    "portable/vector_atomics.h",
    "portable/vectors.h",
    "portable/warps.h",
    "portable/wmma.h",
];

const HOST: &[Header] = embed![
    "host/atomics.h",
    "host/cuda.h",
    "host/entry.h",
    "host/math.h",
    "host/memory.h",
    "host/races.h",
    "host/rounding.h",
    "host/sanitizer.h",
    "host/special.h",
    "host/threads.h",
    "host/wave.h",
];

const HIP: &[Header] = embed![
    "hip/atomics.h",
    "hip/cuda.h",
    "hip/library.h",
    "hip/math.h",
    "hip/rounding.h",
    "hip/threads.h",
    "hip/wave.h",
];

/// Stand-ins for the toolkit's headers.
const PORTABLE_ALIASES: &[Header] = aliases! {
    "cuda.h" | "cuda_runtime.h" | "cuda_runtime_api.h" | "vector_types.h" => "portable/language.h",
    "device_functions.h" | "device_launch_parameters.h" | "vector_functions.h" => "portable/language.h",
    "cuda_fp16.h" => "portable/fp16.h",
    "cuda_bf16.h" => "portable/bf16.h",
    "cuda_fp8.h" => "portable/fp8.h",
    "cooperative_groups.h" | "cooperative_groups/reduce.h" => "portable/groups.h",
    "cooperative_groups/scan.h" => "portable/groups.h",
    "mma.h" => "portable/wmma.h",
    "cuda_pipeline.h" | "cuda_pipeline_primitives.h" => "portable/pipeline.h",
    "cuComplex.h" => "portable/cucomplex.h",
    "math_constants.h" => "portable/constants.h",
    "cuda/std/cstdint" | "cuda/std/cstddef" | "cuda/std/climits" => "portable/libcudacxx.h",
    "cuda/std/limits" | "cuda/std/type_traits" | "cuda/std/utility" => "portable/libcudacxx.h",
    "cuda/std/cassert" | "cuda/std/initializer_list" | "cuda/std/tuple" => "portable/libcudacxx.h",
    "cuda/std/cfloat" | "cuda/std/cmath" => "portable/libcudacxx_math.h",
    "cuda/std/array" => "portable/array.h",
    "cuda/std/bit" => "portable/bit.h",
};

/// The headers that every compiler gets. NVRTC needs no others.
pub(super) fn for_gpu() -> impl Iterator<Item = &'static Header> {
    COMMON.iter().chain(SCHEDULES).chain(COMMON_ALIASES)
}

pub(super) fn for_host() -> impl Iterator<Item = &'static Header> {
    for_gpu().chain(PORTABLE).chain(PORTABLE_ALIASES).chain(HOST)
}

pub(super) fn for_hip() -> impl Iterator<Item = &'static Header> {
    for_gpu().chain(PORTABLE).chain(PORTABLE_ALIASES).chain(HIP)
}

/// Whether the header only includes another, under a second name.
pub(super) fn is_alias(header: &Header) -> bool {
    COMMON_ALIASES.iter().chain(PORTABLE_ALIASES).any(|alias| alias.0 == header.0)
}

/// Whether some device gets a header of this name from xp.
pub(super) fn is_shipped(name: &str) -> bool {
    for_host().chain(HIP).any(|header| header.0 == name)
}

pub(super) fn digest() -> &'static Key {
    static DIGEST: Lazy<Key> =
        Lazy::new(|| Key::of(for_host().chain(HIP).flat_map(|&(name, text)| [name, text])));
    &DIGEST
}
