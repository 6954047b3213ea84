// The methods of slices and arrays, of views, and of options. `index` is the operator, and gives a place.
#pragma once
#include <xp/rust/iterators.cuh>

namespace rs {

namespace seq {

template <class T> XP_FN Slice<T> all(Slice<T> slice) { return slice; }
template <class T, usize Len> XP_FN Slice<T> all(Array<T, Len>& array) { return array; }

#define XP_METHOD template <class S> XP_FN
XP_METHOD usize len(Site, S&& items) { return all(items).len; }
XP_METHOD Bool is_empty(Site, S&& items) { return all(items).len == 0; }
XP_METHOD auto as_slice(Site, S&& items) { return all(items); }
XP_METHOD auto as_mut_slice(Site, S&& items) { return all(items); }
XP_METHOD auto iter(Site, S&& items) { return iterate(all(items)); }
XP_METHOD auto iter_mut(Site, S&& items) { return iterate(all(items)); }

// An index is a position, or else one of these.
XP_FN usize within(usize at, usize) { return at; }
XP_FN Range<usize> within(Range<usize> part, usize) { return part; }
XP_FN Range<usize> within(Inclusive<usize> part, usize) { return {part.start, part.end + (part.end != ~0ull)}; }
XP_FN Range<usize> within(From<usize> part, usize len) { return {part.start, len}; }
XP_FN Range<usize> within(UpTo<usize> part, usize) { return {0, part.end}; }
XP_FN Range<usize> within(Through<usize> part, usize len) { return within(range_inclusive(0ull, part.end), len); }
XP_FN Range<usize> within(All, usize len) { return {0, len}; }

XP_FN bool fits(usize at, usize len) { return at < len; }
XP_FN bool fits(Range<usize> part, usize len) { return part.start <= part.end && part.end <= len; }

template <class T> XP_FN Ref<T> pick(Slice<T> slice, usize at) { return slice.items[at]; }
template <class T> XP_FN Slice<T> pick(Slice<T> slice, Range<usize> part) {
    return {slice.items + part.start, part.end - part.start};
}

#define XP_INDEXED template <class S, class At> XP_FN
XP_INDEXED auto get_unchecked(Site, S&& items, At at) { return pick(all(items), within(at, all(items).len)); }
XP_INDEXED auto get_unchecked_mut(Site site, S&& items, At at) { return get_unchecked(site, items, at); }

XP_INDEXED auto get(Site site, S&& items, At at) {
    typedef Option<decltype(get_unchecked(site, items, at))> Found;
    const usize len = all(items).len;
    return fits(within(at, len), len) ? Found{true, get_unchecked(site, items, at)} : Found{};
}
XP_INDEXED auto get_mut(Site site, S&& items, At at) { return get(site, items, at); }

XP_INDEXED decltype(auto) index(Site site, S&& items, At at) {
    const usize len = all(items).len;
    const auto wanted = within(at, len);
    if constexpr (Kind<At>::integer) require(site, fits(wanted, len), bad_index, wanted, len);
    else require(site, fits(wanted, len), bad_range, wanted.start, wanted.end, len);
    return *pick(all(items), wanted);
}
#undef XP_INDEXED

XP_METHOD auto split_at(Site site, S&& items, usize at) {
    typedef decltype(all(items)) Part;
    return Tuple<Part, Part>{index(site, items, range_to(at)), index(site, items, range_from(at))};
}
XP_METHOD auto split_at_mut(Site site, S&& items, usize at) { return split_at(site, items, at); }

XP_METHOD Unit swap(Site site, S&& items, usize first, usize second) {
    auto &one = index(site, items, first), &other = index(site, items, second);
    const auto kept = one;
    one = other, other = kept;
    return {};
}

template <class S, class T> XP_FN Unit fill(Site, S&& items, T value) {
    for (usize at = 0; at < all(items).len; ++at) items.items[at] = value;
    return {};
}

template <class S, class Source> XP_FN Unit copy_from_slice(Site site, S&& items, Source source) {
    const decltype(all(items)) to = all(items), from = source;
    require(site, to.len == from.len, other_length, from.len, to.len);
    for (usize at = 0; at < to.len; ++at) to.items[at] = from.items[at];
    return {};
}
#undef XP_METHOD

}  // namespace seq

namespace view {

#define XP_METHOD template <class T, usize Rank> XP_FN
XP_METHOD Array<usize, Rank> shape(Site, const View<T, Rank>& view) { return view.shape; }

XP_METHOD usize len(Site, const View<T, Rank>& view) {
    usize product = 1;
    for (usize axis = 0; axis != Rank; ++axis) product *= view.shape.items[axis];
    return product;
}
XP_METHOD Bool is_empty(Site site, const View<T, Rank>& view) { return len(site, view) == 0; }

XP_METHOD Ref<T> get_unchecked(Site, const View<T, Rank>& view, Array<usize, Rank> at) {
    isize offset = 0;
#pragma unroll
    for (usize axis = 0; axis != Rank; ++axis) offset += isize(at.items[axis]) * view.strides.items[axis];
    return view.first[offset];
}
XP_METHOD Ref<T> get_unchecked_mut(Site site, const View<T, Rank>& view, Array<usize, Rank> at) {
    return get_unchecked(site, view, at);
}

XP_METHOD T& index(Site site, const View<T, Rank>& view, Array<usize, Rank> at) {
#pragma unroll
    for (usize axis = 0; axis != Rank; ++axis) {
        const usize extent = view.shape.items[axis];
        require(site, at.items[axis] < extent, bad_axis_index, at.items[axis], extent, axis);
    }
    return *get_unchecked(site, view, at);
}
#undef XP_METHOD
template <class T> XP_FN T& index(Site site, const View<T, 1>& view, usize at) {
    return index(site, view, Array<usize, 1>{{at}});
}

}  // namespace view

namespace option {

template <class T> XP_FN Bool is_some(Site, Option<T> option) { return option.some; }
template <class T> XP_FN Bool is_none(Site, Option<T> option) { return !option.some; }
template <class T> XP_FN T unwrap(Site site, Option<T> option) { return require(site, option.some, no_value), option.value; }
template <class T, class Other> XP_FN T unwrap_or(Site, Option<T> option, Other other) {
    return option.some ? option.value : T(other);
}
template <class T> XP_FN Option<T> copied(Site, Option<Ref<T>> option) {
    return option.some ? Option<T>{true, *option.value} : Option<T>{};
}

}  // namespace option

}  // namespace rs
