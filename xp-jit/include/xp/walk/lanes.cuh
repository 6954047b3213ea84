// How a GPU thread holds Runs runs of Width consecutive elements in its registers. A `space` turns a
// position into a Point.
#pragma once
#include <xp/walk/operand.cuh>

namespace xp {

template <int Bytes> struct Word { struct type { uint4 parts[Bytes / 16]; }; };
template <> struct Word<1> { typedef unsigned char type; };
template <> struct Word<2> { typedef unsigned short type; };
template <> struct Word<4> { typedef unsigned type; };
template <> struct Word<8> { typedef uint2 type; };
template <> struct Word<16> { typedef uint4 type; };

// One operand's elements, as one thread holds them.
template <class Operand, int Width, int Runs>
struct Lanes {
    typedef typename Operand::Value Value;
    static constexpr bool vector =
        Width > 1 && Operand::in_memory && (Operand::walk == dense || Operand::walk == rows);

    const Operand& operand;
    Value values[Runs][Width];

    XP_FN explicit Lanes(const Operand& operand) : operand(operand) {}

    template <class Space, class Index>
    XP_FN decltype(auto) element(const Space& space, Index flat) const {
        return operand.data[operand.offset(space.at(flat))];
    }

    // How many elements lie between a point and the next aligned vector, if vectors are used.
    template <class Point> XP_FN unsigned before_vector(const Point& point) const {
        if constexpr (vector) return -((size_t)operand.data / sizeof(Value) + operand.offset(point)) % Width;
        else return 0;
    }

    template <class Space, class Index> XP_FN void load(int run, const Space& space, Index first) {
        if constexpr (vector) {
            const auto word = *(const typename Word<sizeof values[0]>::type*)&element(space, first);
            memcpy(values[run], &word, sizeof word);
        } else if constexpr (is_same<decltype(Operand::data), Counter>::value &&
                             (Operand::walk == dense || Operand::walk == counted)) {
            // The compiler then knows each count's low bits and its sign, and that the lanes have the other bits in common.
            const Index start = Index(element(space, first)) & Index(-1) / 2 & -Index(Width);
#pragma unroll
            for (int lane = 0; lane < Width; ++lane) values[run][lane] = start | lane;
        } else if constexpr (Operand::walk != in_place) {
#pragma unroll
            for (int lane = 0; lane < Width; ++lane) {
                values[run][lane] = element(space, Operand::walk == splat ? first : first + lane);
            }
        }
    }

    // Has the L2 cache fetch a vector that will be loaded soon.
    template <class Space, class Index> XP_FN void foresee(const Space& space, Index first) const {
#ifdef XP_PTX
        if constexpr (vector) asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(&element(space, first))));
#endif
    }

    template <class Space, class Index>
    XP_FN decltype(auto) get(int run, int lane, const Space& space, Index first) {
        if constexpr (Operand::walk == in_place) return element(space, first + lane);
        else return (values[run][lane]);
    }

    template <class Space, class Index> XP_FN void store(int run, const Space& space, Index first) {
        if constexpr (Operand::writes && vector) {
            typename Word<sizeof values[0]>::type word;
            memcpy(&word, values[run], sizeof word);
            *(decltype(word)*)&element(space, first) = word;
        } else if constexpr (Operand::writes && Operand::walk != in_place) {
#pragma unroll
            for (int lane = 0; lane < Width; ++lane) element(space, first + lane) = values[run][lane];
        }
    }
};

template <int Width, class Operand> XP_FN Lanes<Operand, Width, 1> lanes_of(const Operand& operand) {
    return Lanes<Operand, Width, 1>(operand);
}

}  // namespace xp
