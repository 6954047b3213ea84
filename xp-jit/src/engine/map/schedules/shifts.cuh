// The GPU schedule for stencils, whose inputs are shifted views of one array, or whose body takes neighbours. A thread
// takes a patch of Depth by Height elements in the two axes before the last. Each view is read through the first of its family,
// at a constant shift, so the compiler sees which loads are the same and makes them once.
#pragma once
#include <xp/prelude.cuh>
#include <xp/walk/margins.cuh>
#include <xp/walk/operand.cuh>

namespace xp {

// An operand whose elements lie so far from those of `base`, along the last three axes.
template <class Operand, int Planes, int Rows, int Columns> struct Shifted { Operand base; };

// The two have the same strides, but may differ in the types of their elements. Known has the last three strides, or -1
// for one that the compiler is not to know.
template <int Planes, int Rows, int Columns, int... Known, class Base, class Operand>
XP_FN Shifted<Operand, Planes, Rows, Columns> shifted(const Base& base, const Operand&) {
    Shifted<Operand, Planes, Rows, Columns> view;
    if constexpr (Operand::in_memory) view.base.data = (decltype(Operand::data))base.data;
    else view.base.data = base.data;
    constexpr int rank = sizeof base.strides / sizeof base.strides[0];
#pragma unroll
    for (int k = 0; k < rank; ++k) view.base.strides[k] = base.strides[k];
    long long* last = view.base.strides + rank - 3;
    ((*last = Known < 0 ? *last : Known, ++last), ...);
    return view;
}

// Blocks are counted along all axes, and `extents` are those of the last three.
template <class Index, int Rank> struct Patching {
    Space<Index, Rank> blocks;
    unsigned long long extents[3];
};

template <class Given, int Depth, int Height> struct Patch;
template <class Operand, int Planes, int Rows, int Columns, int Depth, int Height>
struct Patch<Shifted<Operand, Planes, Rows, Columns>, Depth, Height> {
    const Operand& base;
    typename Operand::Value values[Depth][Height];

    template <class Index, int Rank> XP_FN decltype(auto) element(const Point<Index, Rank>& corner, int plane, int row) const {
        const long long away = (plane + Planes) * base.strides[Rank - 3] + (row + Rows) * base.strides[Rank - 2];
        if constexpr (Operand::in_memory) return (base.data + base.offset(corner) + away)[Columns];
        else return base.data[base.offset(corner) + typename Point<Index, Rank>::Offset(away)];
    }

    template <class Point> XP_FN void store(const Point& corner, int plane, int row) {
        if constexpr (Operand::writes) element(corner, plane, row) = values[plane][row];
    }
};

// Nothing is stored until the end, so that the body's own loads can all be made early.
template <int Depth, int Height, class Point, class Body, class... Patches>
XP_FN void run_patch(const Point& corner, const Body& body, Patches&&... patches) {
    const auto each = [&](auto visit) XP_INLINE {
#pragma unroll
        for (int at = 0; at < Depth * Height; ++at) visit(at / Height, at % Height);
    };
    each([&](int plane, int row) XP_INLINE { ((patches.values[plane][row] = patches.element(corner, plane, row)), ...); });
    each([&](int plane, int row) XP_INLINE { body(patches.values[plane][row]...); });
    each([&](int plane, int row) XP_INLINE { (patches.store(corner, plane, row), ...); });
}

// A block's threads are Width along the last axis, and the rest along the one before.
template <int Depth, int Height, int Width, int Threads, class Index, int Rank, class Body, class... Operands>
XP_FN void shifts(const Patching<Index, Rank>& patching, Body body, const Operands&... operands) {
    await_stream();
    Point<Index, Rank> corner = patching.blocks.at(blockIdx.x);
    const Index plane = corner.along[Rank - 3] *= Depth;
    const Index row = corner.along[Rank - 2] = (corner.along[Rank - 2] * (Threads / Width) + threadIdx.x / Width) * Height;
    const Index column = corner.along[Rank - 1] = corner.along[Rank - 1] * Width + threadIdx.x % Width;
    const Index planes = patching.extents[0], rows = patching.extents[1];
    if (row >= rows || column >= (Index)patching.extents[2]) return;
    // A patch that the far edge cuts off goes one element at a time.
    if (plane + Depth > planes || row + Height > rows) {
#pragma unroll 1
        for (int at = 0; at < Depth * Height; ++at) {
            corner.along[Rank - 3] = plane + at / Height, corner.along[Rank - 2] = row + at % Height;
            if (corner.along[Rank - 3] >= planes || corner.along[Rank - 2] >= rows) continue;
            run_patch<1, 1>(corner, body, Patch<Operands, 1, 1>{operands.base}...);
        }
        return;
    }
    if constexpr (has_margins<Body>) {
        // A warp's threads all choose alike.
        bool is_inside = Body::is_inside(Rank - 3, plane, Depth, planes) && Body::is_inside(Rank - 2, row, Height, rows) &&
                         Body::is_inside(Rank - 1, column & -Index(warp_size), warp_size, patching.extents[2]);
#pragma unroll
        for (int k = 0; k < Rank - 3; ++k) is_inside &= Body::is_inside(k, corner.along[k], 1, patching.blocks.axes[k].extent);
        if (is_inside) return run_patch<Depth, Height>(corner, body.inner, Patch<Operands, Depth, Height>{operands.base}...);
    }
    run_patch<Depth, Height>(corner, body, Patch<Operands, Depth, Height>{operands.base}...);
}

}  // namespace xp
