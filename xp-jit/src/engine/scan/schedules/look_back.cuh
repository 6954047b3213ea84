// How a block learns the total of the tiles before its own, within one launch.
//
// Totals are published for each tile, for each group of Radix tiles, for each group of such groups, and
// so on. A tile reads less than one group at each level, and no entry waits for another of its own
// level. So there is no chain through the tiles, and the order of combination does not depend on timing.
// An entry covers only the row that its last position is in.
//
// A tile waits for lower ones only, and a GPU starts blocks in order.
#pragma once
#include <xp/scan/course.cuh>
#include <xp/warp.cuh>

namespace xp {

// A value of any type, as it travels between threads.
template <class T>
struct Words {
    static constexpr int count = (sizeof(T) + 3) / 4;
    unsigned of[count];

    Words() = default;
    XP_FN Words(const T& value) {
        of[count - 1] = 0;
        memcpy(of, &value, sizeof value);
    }
    XP_FN T value() const {
        Room<T> room;
        memcpy(&room.value, of, sizeof(T));
        return room.value;
    }

    // `lane` may be out of the warp; then the result is of no use.
    XP_FN T from_lane(int lane) {
#pragma unroll
        for (int k = 0; k < count; ++k) of[k] = warp::from_lane(of[k], lane);
        return value();
    }

    // Each word has a flag beside it, so that no fence is needed. The ledger begins as zeros.
    XP_FN void publish(volatile unsigned long long* entry) const {
#pragma unroll
        for (int k = 0; k < count; ++k) entry[k] = 1ull << 32 | of[k];
    }
    XP_FN void await(const volatile unsigned long long* entry) {
#pragma unroll
        for (int k = 0; k < count; ++k) {
            unsigned long long word;
            do word = entry[k];
            while (word == 0);
            of[k] = (unsigned)word;
        }
    }
};

// A warp's lanes are warp_size / Columns slots, each with a thread for every column.
template <int Columns>
struct Seat {
    static constexpr int slots = warp_size / Columns;
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    const int slot = lane / Columns, column = lane % Columns;
};

// A tile, in the terms of the ledger.
template <class Index>
struct Standing {
    Index tile, strip, strips;
    Index earliest;  // the tile in which its first row begins
    bool one_row;    // whether that row reaches its end
};

// Publishes the tile's `total`, and leaves that of the earlier tiles of its first row in `before`, if
// there are any. All of a block's threads call this, and all get their column's result.
template <int Columns, int Warps, class Index, class Body, class T>
XP_FN void look_back(const Ledger& ledger, const Standing<Index>& own, const Body& body, const T& total,
                     Room<T>& before) {
    constexpr int Slots = Seat<Columns>::slots, Radix = Slots * Warps;
    __shared__ Words<T> of_warps[Warps][Columns];
    const Seat<Columns> seat;
    const int slot = seat.warp * Slots + seat.slot;
    Index index = own.tile, earliest = own.earliest, level = 0;
    // Entries that shared a sector of the cache would hold up each other's writes while they are polled.
    constexpr int Stride = (Columns * Words<T>::count + 3) / 4 * 4;
    const auto entry = [&](Index at) XP_INLINE {
        const size_t number = (size_t)(level + at) * own.strips + own.strip;
        return (unsigned long long*)ledger.entries + number * Stride + seat.column * Words<T>::count;
    };
    bool found = false, ends_group = true;
#pragma unroll 1
    for (Index entries = ledger.tiles; ends_group ? entries > 0 : earliest < index;) {
        if (ends_group && slot == 0) {
            Words<T>(found && own.one_row ? body._xp_reduce(before.value, total) : total).publish(entry(index));
        }
        const Index first = max(index - index % Radix, earliest);
        const int count = index - first;
        if (count > 0) {
            if (seat.warp * Slots < count) {
                Words<T> words = {};
                if (slot < count) words.await(entry(first + slot));
#pragma unroll
                for (int apart = 1; apart < Slots; apart *= 2) {
                    const T later = Words<T>(words).from_lane(seat.lane + apart * Columns);
                    if (seat.slot % (2 * apart) == 0 && slot + apart < count) words = body._xp_reduce(words.value(), later);
                }
                if (seat.slot == 0) of_warps[seat.warp][seat.column] = words;
            }
            __syncthreads();
            for (int warp = (count - 1) / Slots; warp >= 0; --warp, found = true) {
                const T earlier = of_warps[warp][seat.column].value();
                before.value = found ? body._xp_reduce(earlier, before.value) : earlier;
            }
            __syncthreads();
        }
        ends_group = ends_group && index % Radix == Radix - 1;
        level += entries, entries /= Radix, index /= Radix, earliest /= Radix;
    }
}

}  // namespace xp
