// xp::View<T, Rank>: a raw kernel's parameter that takes any array or view of that rank.
//
//     __global__ void twice(xp::View<const float, 2> x, xp::View<float, 2> y) {
//         const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
//         if (column < x.shape(1)) y(row, column) = 2 * x(row, column);
//     }
//
// Every index is checked, unless XP_CHECK=0. The host fills the struct in (src/front/raw/marshal.rs).
#pragma once
#include <xp/guard.cuh>

namespace xp {

template <class T, int Rank>
class View {
    static_assert(Rank >= 1, "pass a 0-d array as a pointer");

public:
    static constexpr int rank = Rank;

    __device__ ptrdiff_t size() const { return size_; }
    __device__ ptrdiff_t shape(int axis) const { return *along(shape_, axis); }
    // In elements. It may be zero or negative.
    __device__ ptrdiff_t stride(int axis) const { return *along(strides_, axis); }
    // The element at index zero.
    __device__ T* data() const { return data_; }

    // By an index for each axis.
    template <class... Index> __device__ __forceinline__ T& operator()(Index... index) const {
        static_assert(sizeof...(Index) == Rank, "a view takes one index for each of its axes");
        return *at({(ptrdiff_t)index...});
    }

    // By position in C order.
    __device__ __forceinline__ T& operator[](ptrdiff_t position) const { return *nth(position); }

    // What `&view[size()]` gives: where a further step along the first axis would lead.
    __device__ T* xp_end() const { return data_ + (size_ ? shape_[0] * strides_[0] : 0); }

private:
    __device__ __forceinline__ const ptrdiff_t* along(const ptrdiff_t* values, int axis) const {
        XP_CHECK(ptrdiff_t, axis, Rank, Guard::axes)
        return values + axis;
    }

    __device__ __forceinline__ T* at(const ptrdiff_t (&index)[Rank]) const {
        ptrdiff_t offset = 0;
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis) {
            XP_CHECK(T, index[axis], shape_[axis], axis)
            offset += index[axis] * strides_[axis];
        }
        return data_ + offset;
    }

    __device__ __forceinline__ T* nth(ptrdiff_t position) const {
        XP_CHECK(T, position, size_, Guard::position)
        ptrdiff_t offset = 0;
#pragma unroll
        for (int axis = Rank - 1; axis > 0; --axis) {
            offset += (size_t)position % shape_[axis] * strides_[axis];
            position = (size_t)position / shape_[axis];
        }
        return data_ + offset + position * strides_[0];
    }

    T* data_;
    ptrdiff_t size_, shape_[Rank], strides_[Rank];
    XP_GUARD
};

}  // namespace xp
