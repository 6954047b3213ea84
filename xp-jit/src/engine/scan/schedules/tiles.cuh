// The main GPU schedule, which reads and writes each element once. A block holds a tile of positions in
// Columns columns. Each warp has a stretch of it, as Runs runs, in which each slot has Width positions.
//
// A total never reaches past the start of a row. No flags travel: where rows start follows from the
// positions. Threads past the last position or column repeat it, and write nothing.
#pragma once
#include <xp/scan/look_back.cuh>
#include <xp/walk/lanes.cuh>

namespace xp {

// Has the cache fetch the inputs of a block that will start soon, so that memory stays busy while blocks
// wait for each other. Each thread names the first of Held elements.
template <int Columns, int Held, int Threads, class Course, class Index, class Inputs>
XP_FN void fetch_ahead(const Course& course, Index strips, const Inputs& inputs) {
#ifdef XP_PTX
    unsigned processors;
    asm("mov.u32 %0, %%nsmid;" : "=r"(processors));
    const Index block = blockIdx.x + processors, tile = block / strips;
    const Index column = (block - tile * strips) * Columns + threadIdx.x * Held % Columns;
    const Index position = tile * (Threads * Held / Columns) + threadIdx.x * Held / Columns;
    if (column >= course.columns() || position >= course.positions()) return;
    const auto point = course.line(column).at(position);
    const auto fetch = [&](const auto& operand) XP_INLINE {
        if constexpr (!is_same<decltype(operand.data), Counter>::value) {
            asm volatile("prefetch.L2 [%0];" ::"l"(operand.data + operand.offset(point)));
        }
    };
    inputs([&](const auto&... each) XP_INLINE { (fetch(each), ...); });
#endif
}

template <int Columns, int Width, int Runs, int Threads, class Course, class Body, class Inputs, class All>
XP_FN void tiles(const Course& course, const Ledger& ledger, const Body& body, Inputs inputs, All all) {
    await_stream();
    typedef typename Course::Index Index;
    typedef typename Body::_xp_type T;
    constexpr bool Exclusive = Body::_xp_has_identity;
    constexpr int Slots = Seat<Columns>::slots, Warps = Threads / warp_size;
    constexpr Index Run = Slots * Width, Stretch = Runs * Run, Tile = Warps * Stretch;

    const Seat<Columns> seat;
    const Index strips = Columns < warp_size ? 1 : (course.columns() + Columns - 1) / Columns;
    const Index tile = blockIdx.x / strips, strip = blockIdx.x - tile * strips;
    const Index column = strip * Columns + seat.column, start = tile * Tile;
    const Index stretch = start + seat.warp * Stretch, own = stretch + seat.slot * Width;
    const auto line = course.line(min(column, course.columns() - 1));
    const bool in_vectors = Width > 1 && stretch + Stretch <= course.positions();
    const auto each_run = [](auto work) XP_INLINE {
#pragma unroll
        for (int run = 0; run < Runs; ++run) work(run);
    };
    const auto each_lane = [](auto work) XP_INLINE {
#pragma unroll
        for (int lane = 0; lane < Width; ++lane) work(lane);
    };
    // Hands `work` each lane of a run with its elements.
    const auto with_vectors = [&](const auto& operands, int run, auto work) XP_INLINE {
        operands([&](const auto&... operand) XP_INLINE {
            [&](auto&&... held) XP_INLINE {
                const Index first = own + run * Run;
                (held.load(0, line, first), ...);
                each_lane([&](int lane) XP_INLINE { work(lane, held.get(0, lane, line, first)...); });
                (held.store(0, line, first), ...);
            }(lanes_of<Width>(operand)...);
        });
    };

    Room<T> values[Runs][Width];
    if (in_vectors) each_run([&](int run) XP_INLINE {
        if constexpr (Width > 1) with_vectors(inputs, run, [&](int lane, auto&&... at) XP_INLINE {
            values[run][lane].value = body._xp_map(at...);
        });
    });
    else each_run([&](int run) XP_INLINE {
        each_lane([&](int lane) XP_INLINE {
            values[run][lane].value = map_at(body, inputs, line.at(min(own + run * Run + lane, course.positions() - 1)));
        });
    });

    if (ledger.tiles > 0) fetch_ahead<Columns, Width * Runs, Threads>(course, strips, inputs);

    // Scans the stretch. In an exclusive scan each value then moves on by one position.
    Room<T> carried;
    each_run([&](int run) XP_INLINE {
        const Index first = own + run * Run, reach = course.depth(first + Width - 1);
        Room<T>* const cell = values[run];
        each_lane([&](int lane) XP_INLINE {
            if (lane > 0 && course.depth(first + lane) > 0) cell[lane].value = body._xp_reduce(cell[lane - 1].value, cell[lane].value);
        });
        T total = cell[Width - 1].value;
#pragma unroll
        for (int apart = 1; apart < Slots; apart *= 2) {
            const T earlier = Words<T>(total).from_lane(seat.lane - apart * Columns);
            if (seat.slot >= apart && reach >= apart * Width) total = body._xp_reduce(earlier, total);
        }
        if (run > 0 && reach >= (seat.slot + 1) * Width) total = body._xp_reduce(carried.value, total);
        // Slot 0 gets the total of the whole run, which is what it needs in the next.
        const T passed = Slots > 1 ? Words<T>(total).from_lane((seat.lane + warp_size - Columns) % warp_size) : total;
        const T previous = run > 0 && seat.slot == 0 ? carried.value : passed;
        carried.value = Slots > 1 ? Words<T>(passed).from_lane(seat.column) : total;
        cell[Width - 1].value = total;
        each_lane([&](int lane) XP_INLINE {
            if (lane < Width - 1 && (run > 0 || seat.slot > 0) && course.depth(first + lane) > lane) {
                cell[lane].value = body._xp_reduce(previous, cell[lane].value);
            }
        });
        if constexpr (Exclusive) each_lane([&](int back) XP_INLINE {
            const int lane = Width - 1 - back;
            cell[lane].value = lane > 0 ? cell[lane - 1].value : previous;
        });
    });

    __shared__ Words<T> of_warps[Warps][Columns];
    if (seat.slot == 0) of_warps[seat.warp][seat.column] = carried.value;
    __syncthreads();
    Room<T> total, before, earlier_tiles;
#pragma unroll
    for (int warp = 0; warp < Warps; ++warp) {
        if (warp > 0 && warp == seat.warp) before.value = total.value;
        const T next = of_warps[warp][seat.column].value();
        const bool goes_on = warp > 0 && course.depth(start + (warp + 1) * Stretch - 1) >= Stretch;
        total.value = goes_on ? body._xp_reduce(total.value, next) : next;
    }
    const Standing<Index> standing = {tile, strip, strips, (start - course.depth(start)) / Tile,
                                      course.depth(start + Tile - 1) >= Tile};
    look_back<Columns, Warps>(ledger, standing, body, total.value, earlier_tiles);
    if (course.depth(stretch) > seat.warp * Stretch) {
        before.value = seat.warp > 0 ? body._xp_reduce(earlier_tiles.value, before.value) : earlier_tiles.value;
    }

    const auto result = [&](int run, int lane) XP_INLINE -> T {
        const Index offset = seat.slot * Width + run * Run + lane, depth = course.depth(stretch + offset);
        if constexpr (Exclusive) {
            if (depth == 0) return body._xp_identity();
            if (offset == 0) return before.value;
        }
        return depth > offset ? body._xp_reduce(before.value, values[run][lane].value) : values[run][lane].value;
    };
    if (in_vectors) each_run([&](int run) XP_INLINE {
        if constexpr (Width > 1) with_vectors(all, run, [&](int lane, auto&&... at) XP_INLINE {
            body._xp_post(result(run, lane), at...);
        });
    });
    else if (column < course.columns()) each_run([&](int run) XP_INLINE {
        each_lane([&](int lane) XP_INLINE {
            const Index position = own + run * Run + lane;
            if (position < course.positions()) post_at(body, all, line.at(position), result(run, lane));
        });
    });
}

}  // namespace xp
