// The types of `raw` parameters and of `_ind`, with the names, members and layouts that CuPy's have.
#pragma once
#include <xp/base.cuh>
#include <xp/guard.cuh>

// Indexers, and arrays without axes, keep CuPy's layouts in a raw module, whose host may fill them in by hand.
#if defined(XP_CHECKED) && defined(XP_SNIPPET)
#define XP_SNIPPETS_GUARD xp::Guard guard_ = {}; public: XP_FN xp::Guard xp_guard() const { return guard_; }
#else
#define XP_SNIPPETS_GUARD
#endif

template <class T, int Rank, bool Contiguous = false, bool Narrow = false>
class CArray {
public:
    static constexpr int ndim = Rank;
    static constexpr bool c_contiguous = Contiguous;
    typedef T xp_element;
    typedef typename xp::conditional<Narrow, int, ptrdiff_t>::type index_t;

    CArray() = default;

    // Strides are in bytes.
    template <class Extent, class Stride>
    XP_FN CArray(T* data, const Extent* shape, const Stride* strides) : CArray(data, shape) {
        for (int axis = 0; axis < Rank; ++axis) strides_[axis] = strides[axis];
    }

    template <class Extent>
    XP_FN CArray(T* data, const Extent* shape) : data_(data), size_(1) {
        XP_NO_GUARD
        for (int axis = Rank - 1; axis >= 0; --axis) {
            shape_[axis] = shape[axis];
            strides_[axis] = size_ * (ptrdiff_t)sizeof(T);
            size_ *= shape[axis];
        }
    }

    template <class Extent, class Stride>
    XP_FN CArray(T* data, std::initializer_list<Extent> shape, std::initializer_list<Stride> strides)
        : CArray(data, shape.begin(), strides.begin()) {}

    template <class Extent>
    XP_FN CArray(T* data, std::initializer_list<Extent> shape) : CArray(data, shape.begin()) {}

    XP_FN ptrdiff_t size() const { return size_; }
    XP_FN const ptrdiff_t* shape() const { return shape_; }
    XP_FN const ptrdiff_t* strides() const { return strides_; }

    XP_FN T& operator[](ptrdiff_t flat) { return *at(flat); }
    XP_FN const T& operator[](ptrdiff_t flat) const { return *at(flat); }

    template <class Int> XP_FN T& operator[](const Int (&index)[Rank]) { return *at(index); }
    template <class Int> XP_FN const T& operator[](const Int (&index)[Rank]) const {
        return *at(index);
    }

    // What `&x[size()]` gives: where a further step along the first axis would lead.
    XP_FN T* xp_end() const {
        return Contiguous || !size_ ? data_ + size_ : (T*)((char*)data_ + shape_[0] * strides_[0]);
    }

private:
    // The first axis takes whatever is left of the position.
    XP_FN T* at(ptrdiff_t flat) const {
        XP_CHECK(T, flat, size_, xp::Guard::position)
        if (Contiguous) return data_ + flat;
        typedef typename xp::conditional<Narrow, unsigned, size_t>::type Unsigned;
        index_t index[Rank];
        Unsigned rest = flat;
#pragma unroll
        for (int axis = Rank - 1; axis > 0; --axis) {
            index[axis] = rest % (Unsigned)shape_[axis];
            rest /= (Unsigned)shape_[axis];
        }
        index[0] = rest;
        return at(index);
    }

    template <class Int> XP_FN T* at(const Int (&index)[Rank]) const {
        index_t bytes = 0;
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis) {
            XP_CHECK(T, index[axis], shape_[axis], axis)
            bytes += (index_t)index[axis] * (index_t)strides_[axis];
        }
        return (T*)((char*)data_ + bytes);
    }

    T* data_;
    ptrdiff_t size_;
    ptrdiff_t shape_[Rank];
    ptrdiff_t strides_[Rank];
    XP_GUARD
};

// With no axes, every index names the one element.
template <class T, bool Contiguous, bool Narrow>
class CArray<T, 0, Contiguous, Narrow> {
public:
    static constexpr int ndim = 0;
    static constexpr bool c_contiguous = Contiguous;
    typedef T xp_element;
    typedef typename xp::conditional<Narrow, int, ptrdiff_t>::type index_t;

    CArray() = default;
    template <class... Ignored>
    XP_FN explicit CArray(T* data, const Ignored&...) : data_(data), size_(1) {}

    XP_FN ptrdiff_t size() const { return size_; }
    XP_FN const ptrdiff_t* shape() const { return nullptr; }
    XP_FN const ptrdiff_t* strides() const { return nullptr; }

    template <class Index> XP_FN T& operator[](const Index&) { return *data_; }
    template <class Index> XP_FN const T& operator[](const Index&) const { return *data_; }
    XP_FN T* xp_end() const { return data_ + 1; }

private:
    T* data_;
    ptrdiff_t size_;
    XP_SNIPPETS_GUARD
};

template <int Rank, bool Narrow = false>
class CIndexer {
public:
    static constexpr int ndim = Rank;
    typedef ptrdiff_t index_t[Rank];

    CIndexer() = default;

    template <class Extent> XP_FN explicit CIndexer(const Extent* shape) : size_(1) {
        for (int axis = 0; axis < Rank; ++axis) {
            size_ *= shape_[axis] = shape[axis];
            index_[axis] = 0;
        }
    }

    template <class Extent, class Int>
    XP_FN CIndexer(const Extent* shape, const Int* index) : CIndexer(shape) {
        for (int axis = 0; axis < Rank; ++axis) index_[axis] = index[axis];
    }

    XP_FN ptrdiff_t size() const { return size_; }
    XP_FN const index_t& get() const { return index_; }

    XP_FN void set(ptrdiff_t flat) {
        typedef typename xp::conditional<Narrow, unsigned, size_t>::type Unsigned;
        Unsigned rest = flat;
#pragma unroll
        for (int axis = Rank - 1; axis > 0; --axis) {
            index_[axis] = rest % (Unsigned)shape_[axis];
            rest /= (Unsigned)shape_[axis];
        }
        index_[0] = Rank == 1 ? flat : (ptrdiff_t)rest;
    }

private:
    ptrdiff_t size_;
    ptrdiff_t shape_[Rank];
    ptrdiff_t index_[Rank];
    XP_SNIPPETS_GUARD
};

template <bool Narrow>
class CIndexer<0, Narrow> {
public:
    static constexpr int ndim = 0;

    XP_FN ptrdiff_t size() const { return size_; }
    XP_FN const ptrdiff_t* get() const { return nullptr; }
    XP_FN void set(ptrdiff_t) {}

private:
    ptrdiff_t size_;
    XP_SNIPPETS_GUARD
};
