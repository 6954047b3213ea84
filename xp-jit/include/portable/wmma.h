// Stands in for the toolkit's mma.h. Fragments have as many elements as on a GPU from sm_80 on, and an accumulator of 16 by 16
// has them in the same places. CUDA promises neither. The shapes of less than a byte are missing.
#pragma once
#include <portable/bf16.h>

namespace nvcuda { namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };

// Rounds to 10 bits of fraction, away from zero at a tie.
inline float __float_to_tf32(float x) { return x != x ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu); }

} }

namespace xp { namespace portable { namespace matrices {

using namespace nvcuda::wmma;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <class T> struct Stored { typedef T Type; };
template <> struct Stored<precision::tf32> { typedef float Type; };

// The number that a product takes for an element. Of a TF32, it ignores the low bits.
template <class T, class Element> auto number(Element x) {
    if constexpr (same<T, precision::tf32>) return __uint_as_float(__float_as_uint(x) & ~0x1fffu);
    else if constexpr (sizeof(Element) == 1) return (int)x;
    else if constexpr (sizeof(Element) == 2) return (float)x;
    else return x;
}

template <class Use, int M, int N, int K, class T> struct Spread {
    static constexpr bool is_total = same<Use, accumulator>;
    static constexpr int rows = same<Use, matrix_b> ? K : M, columns = same<Use, matrix_a> ? K : N;
    // A lane has so many different elements. A factor of halves repeats them.
    static constexpr int own = rows * columns / 32, count = !is_total && same<T, __half> ? 16 : own;
    static_assert(K == 16 ? M * N == 256 && M >= 8 && N >= 8 : M == 2 * K && N == M && (K == 8 || K == 4),
                  "the shapes are 16x16x16, 32x8x16 and 8x32x16; for tf32 16x16x8; and for double 8x8x4");

    // Where one of a lane's elements lies, counted along the rows.
    static int place(int lane, int at) {
        if (is_total && M == 16) return (lane / 4 + at / 2 % 2 * 8) * 16 + lane % 4 * 2 + at % 2 + at / 4 * 8;
        return lane * own + at % own;
    }

    template <class Element> static Element& in_memory(Element* first, unsigned stride, bool by_rows, int at) {
        const int row = place(lane(), at) / columns, column = place(lane(), at) % columns;
        return first[by_rows ? (size_t)row * stride + column : (size_t)column * stride + row];
    }
};

template <class Element> void expect_aligned(const Element* first, unsigned stride, const char* file, unsigned line) {
    if (((size_t)first | stride * sizeof(Element)) % 16 != 0) {
        native::fail("misaligned access to a matrix, whose address and stride must be multiples of 16 bytes", file, line);
    }
}

} } }

namespace nvcuda { namespace wmma {

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    typedef xp::portable::matrices::Spread<Use, M, N, K, T> Spread;
    typedef T element_type;
    typedef typename xp::portable::matrices::Stored<T>::Type storage_element_type;
    static constexpr int num_elements = Spread::count, num_storage_elements = num_elements;

    storage_element_type x[num_elements];
};

template <class Fragment> void fill_fragment(Fragment& to, const typename Fragment::storage_element_type& value) {
    for (auto& element : to.x) element = value;
}

template <class Fragment>
void load_matrix_sync(Fragment& to, const typename Fragment::storage_element_type* first, unsigned stride, layout_t layout, XP_CALLER) {
    xp::portable::matrices::expect_aligned(first, stride, file, line);
    __syncwarp();
    for (int at = 0; at < to.num_elements; ++at) to.x[at] = Fragment::Spread::in_memory(first, stride, layout == mem_row_major, at);
    __syncwarp();
}

template <class Use, int M, int N, int K, class T, class Layout>
void load_matrix_sync(fragment<Use, M, N, K, T, Layout>& to, const typename xp::portable::matrices::Stored<T>::Type* first,
                      unsigned stride, XP_CALLER) {
    static_assert(!xp::portable::matrices::same<Use, accumulator>, "an accumulator needs the layout as an argument");
    load_matrix_sync(to, first, stride, xp::portable::matrices::same<Layout, row_major> ? mem_row_major : mem_col_major, file, line);
}

template <int M, int N, int K, class T>
void store_matrix_sync(T* first, const fragment<accumulator, M, N, K, T>& from, unsigned stride, layout_t layout, XP_CALLER) {
    typedef typename fragment<accumulator, M, N, K, T>::Spread Spread;
    xp::portable::matrices::expect_aligned(first, stride, file, line);
    __syncwarp();
    for (int at = 0; at < from.num_elements; ++at) Spread::in_memory(first, stride, layout == mem_row_major, at) = from.x[at];
    __syncwarp();
}

template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
void mma_sync(fragment<accumulator, M, N, K, D>& d, const fragment<matrix_a, M, N, K, T, LayoutA>& a,
              const fragment<matrix_b, M, N, K, T, LayoutB>& b, const fragment<accumulator, M, N, K, C>& c,
              bool saturates = false, XP_CALLER) {
    using namespace xp::portable;
#ifdef XP_HOST
    // Each lane reads the others' factors where they lie, while those lanes wait.
    const auto lefts = xp::host::meet_warp(&a), rights = xp::host::meet_warp(&b);
    if (lefts.met != ~0u) xp::host::fail("a matrix product needs all 32 lanes of its warp", file, line);
    const auto element = [](const auto& own, const xp::host::WarpValues& all, int place) {
        constexpr int count = Referent<decltype(own)>::type::Spread::own;
        return matrices::number<T>(((decltype(&own))all.values[place / count])->x[place % count]);
    };
#else
    // The lane that has an element does not know which one is wanted, so it sends them all.
    const unsigned lefts = ~0u, rights = ~0u;
    const auto element = [](const auto& own, unsigned lanes, int place) {
        constexpr int count = Referent<decltype(own)>::type::Spread::own;
        auto found = own.x[0];
        for (int at = 0; at < count; ++at) {
            const auto sent = shuffle(lanes, own.x[at], place / count, true);
            if (at == place % count) found = sent;
        }
        return matrices::number<T>(found);
    };
#endif
    for (int at = 0; at < d.num_elements; ++at) {
        const int place = fragment<accumulator, M, N, K, D>::Spread::place(lane(), at);
        decltype(element(a, lefts, 0)) sum = 0;
        for (int k = 0; k < K; ++k) sum += element(a, lefts, place / N * K + k) * element(b, rights, k * N + place % N);
        if constexpr (sizeof(typename matrices::Stored<T>::Type) == 1) {
            const long long exact = (long long)sum + c.x[at];
            d.x[at] = saturates ? max(min(exact, 0x7fffffffll), -0x80000000ll) : exact;
        } else {
            d.x[at] = sum + (decltype(sum))c.x[at];
        }
    }
    __syncwarp();
}

} }
