// The GPU schedule for narrow elements whose last axis has a few Channels, which fill no vector. A thread takes Width pixels at a
// time, which do fill whole vectors. It reduces the channels of each pixel; or with Across, all pixels of each channel.
#pragma once
#include <xp/reduce/teams.cuh>

namespace xp {

// A space whose elements are counted by a flat position, and all lie in one channel.
template <class Index> struct Channel {
    Index number;
    XP_FN Point<Index, 2> at(Index flat) const { return {flat, {flat, number}}; }
};

// One input's elements, of Width pixels from `first` on.
template <class Operand, int Channels, int Width> struct Pixels : Lanes<Operand, Width, Channels> {
    template <class Index> XP_FN Pixels(const Operand& operand, Index first) : Lanes<Operand, Width, Channels>(operand) {
#pragma unroll
        for (int k = 0; k < Channels; ++k) {
            if constexpr (Operand::walk == dense) {
                this->load(k, Channel<Index>{0}, first * Channels + k * Width);
            } else {
#pragma unroll
                for (int pixel = 0; pixel < Width; ++pixel) of(pixel, k) = this->element(Channel<Index>{Index(k)}, first + pixel);
            }
        }
    }

    XP_FN auto& of(int pixel, int channel) {
        const int at = pixel * Channels + channel;
        return this->values[at / Width][at % Width];
    }
};

template <int Channels, int Width, class Operand, class Index>
XP_FN Pixels<Operand, Channels, Width> pixels_of(const Operand& operand, Index first) { return {operand, first}; }

// Hands `add` each element of Width pixels as the body has mapped it, after the numbers of its pixel and its channel.
template <int Channels, int Width, class Index, class Body, class Inputs, class Add>
XP_FN void map_pixels(Index first, const Body& body, const Inputs& inputs, Add add) {
    inputs([&](const auto&... operand) XP_INLINE {
        [&](auto&&... held) XP_INLINE {
#pragma unroll
            for (int at = 0; at < Width * Channels; ++at) {
                add(at / Channels, at % Channels, body._xp_map(held.of(at / Channels, at % Channels)...));
            }
        }(pixels_of<Channels, Width>(operand, first)...);
    });
}

template <int Channels, int Width, class Index, class Body, class Inputs, class... Outputs>
XP_FN void reduce_each_pixel(Index first, const Body& body, const Inputs& inputs, Outputs&&... outputs) {
    Totals<Body, Width> totals;
    totals.clear(body);
    map_pixels<Channels, Width>(first, body, inputs, [&](int pixel, int, const auto& value) XP_INLINE { totals.of[pixel].add(body, value); });
    const Channel<Index> space{0};
    (outputs.load(0, space, first), ...);
#pragma unroll
    for (int pixel = 0; pixel < Width; ++pixel) body._xp_post(totals.of[pixel].room.value, outputs.get(0, pixel, space, first)...);
    (outputs.store(0, space, first), ...);
}

template <int Channels, int Width, int Threads, class Loop, class Body, class Inputs, class Outputs>
XP_FN void pixels(const Loop& loop, const Seating& seating, const Scratch& scratch, const Body& body, Inputs inputs, Outputs outputs) {
    await_stream();
    typedef typename Loop::Index Index;
    // The pixels after the last whole vectors are taken one by one.
    const Index count = loop.outer.size, end = count / Width * Width;
    if constexpr (Loop::across) {
        const unsigned shares = scratch.shares<Total<Body>>();
        if (blockIdx.y >= shares) return;
        owe_arrival(scratch, shares);
        Member<Channels, 1, 1, across_blocks, Threads, Loop, Body> me(loop, seating, body);
        const auto add = [&](int, int channel, const auto& value) XP_INLINE { me.totals.of[channel].add(body, value); };
        const Index thread = (Index)blockIdx.y * Threads + threadIdx.x;
#pragma unroll 1
        for (Index first = thread * Width; first < end; first += (Index)shares * Threads * Width) {
            map_pixels<Channels, Width>(first, body, inputs, add);
        }
        if (end + thread < count) map_pixels<Channels, 1>(end + thread, body, inputs, add);
        combine_team<Threads>(seating, me.lane, body, me.totals);
        if (shares > 1 && !me.gather(scratch, shares)) return;
        if (me.lane == 0) outputs([&](const auto&... list) XP_INLINE { me.finish(list...); });
    } else {
        owe_arrival(scratch, 0);
        const Index thread = (Index)blockIdx.x * Threads + threadIdx.x;
        outputs([&](const auto&... list) XP_INLINE {
            if (thread < count / Width) reduce_each_pixel<Channels, Width>(thread * Width, body, inputs, lanes_of<Width>(list)...);
            if (end + thread < count) reduce_each_pixel<Channels, 1>(end + thread, body, inputs, lanes_of<1>(list)...);
        });
    }
}

}  // namespace xp
