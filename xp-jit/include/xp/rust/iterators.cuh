// Ranges and iterators. One that is not empty has `next`. Those that can be reversed also have
// `next_back`, `last`, which is one less than the length, and the two `skip`s, which may empty them.
#pragma once
#include <xp/rust/tuples.cuh>

namespace rs {

template <class T> struct Range {
    T start, end;

    XP_FN bool more() const { return start < end; }
    XP_FN u64 last() const { return u64(end) - u64(start) - 1; }
    XP_FN T next() { return start++; }
    XP_FN T next_back() { return --end; }
    XP_FN void skip(u64 count) { start = more() && count <= last() ? on::add(start, T(count)) : end; }
    XP_FN void skip_back(u64 count) { end = more() && count <= last() ? on::sub(end, T(count)) : start; }
    XP_FN bool has(T value) const { return le(start, value) && lt(value, end); }
};

template <class T> struct Inclusive {
    T start, end;
    bool done;

    XP_FN bool more() const { return !done && start <= end; }
    XP_FN u64 last() const { return u64(end) - u64(start); }
    XP_FN T next() {
        const T first = start;
        return skip(1), first;
    }
    XP_FN T next_back() {
        const T final = end;
        return skip_back(1), final;
    }
    XP_FN void skip(u64 count) { done = !more() || count > last(), start = on::add(start, T(count)); }
    XP_FN void skip_back(u64 count) { done = !more() || count > last(), end = on::sub(end, T(count)); }
    XP_FN bool has(T value) const { return le(start, value) && le(value, end); }
};

template <class T> struct From {
    T start;

    XP_FN bool more() const { return true; }
    XP_FN T next() {
        const T first = start;
        return skip(1), first;
    }
    XP_FN void skip(u64 count) { start = on::add(start, T(count)); }
    XP_FN bool has(T value) const { return le(start, value); }
};

template <class T> struct UpTo { T end; };
template <class T> struct Through { T end; };
struct All {};

template <class T> XP_FN Range<T> range(T start, T end) { return {start, end}; }
template <class T> XP_FN Inclusive<T> range_inclusive(T start, T end) { return {start, end, false}; }
template <class T> XP_FN From<T> range_from(T start) { return {start}; }
template <class T> XP_FN UpTo<T> range_to(T end) { return {end}; }
template <class T> XP_FN Through<T> range_to_inclusive(T end) { return {end}; }
XP_FN All range_full() { return {}; }

// The items of an array, or references to those of a slice.
template <class Source> struct Items : Range<usize> {
    Source source;

    XP_FN auto item(usize at) { return bind(source.items[at], source); }
    XP_FN auto next() { return item(Range::next()); }
    XP_FN auto next_back() { return item(Range::next_back()); }
};

template <class Inner> struct Reversed {
    Inner inner;

    XP_FN bool more() const { return inner.more(); }
    XP_FN u64 last() const { return inner.last(); }
    XP_FN auto next() { return inner.next_back(); }
    XP_FN auto next_back() { return inner.next(); }
    XP_FN void skip(u64 count) { inner.skip_back(count); }
    XP_FN void skip_back(u64 count) { inner.skip(count); }
};

template <class Inner> struct Stepped {
    Inner inner;
    u64 step;

    XP_FN bool more() const { return inner.more(); }
    XP_FN u64 last() const { return inner.last() / step; }
    XP_FN auto next() {
        Inner first = inner;
        return inner.skip(step), first.next();
    }
    XP_FN auto next_back() { return skip_back(0), inner.next_back(); }
    XP_FN void skip(u64 count) {
        if (__umul64hi(count, step)) inner.skip(~0ull), inner.skip(1);
        else inner.skip(count * step);
    }
    XP_FN void skip_back(u64 count) {
        if (!more()) return;
        if (count > last()) inner.skip_back(inner.last()), inner.skip_back(1);
        else inner.skip_back(inner.last() % step + count * step);
    }
};

template <class Inner> struct Copied : Inner {
    XP_FN auto next() { return *Inner::next(); }
    XP_FN auto next_back() { return *Inner::next_back(); }
};

template <class First, class Second> struct Zipped {
    First first;
    Second second;

    XP_FN bool more() const { return first.more() && second.more(); }
    XP_FN auto next() {
        return Tuple<decltype(first.next()), decltype(second.next())>{first.next(), second.next()};
    }
};

// `IntoIterator`
template <class T> XP_FN T iterate(T iterator) { return iterator; }
template <class T> XP_FN Items<Slice<T>> iterate(Slice<T> slice) { return {{0, slice.len}, slice}; }
template <class T, usize Len> XP_FN Items<Array<T, Len>> iterate(Array<T, Len> array) { return {{0, Len}, array}; }
template <class T, usize Len> XP_FN auto iterate(Ref<Array<T, Len>> array) { return iterate(Slice<T>(array)); }

namespace iter {

#define XP_METHOD template <class T> XP_FN
XP_METHOD Reversed<T> rev(Site, T inner) { return {inner}; }
XP_METHOD Copied<T> copied(Site, T inner) { return {inner}; }
XP_METHOD T clone(Site, T inner) { return inner; }
XP_METHOD T skip(Site, T inner, usize count) { return inner.skip(count), inner; }
XP_METHOD Zipped<From<usize>, T> enumerate(Site, T inner) { return {{0}, inner}; }
XP_METHOD Stepped<T> step_by(Site site, T inner, usize step) {
    require(site, step != 0, zero_step);
    return {inner, step};
}
template <class T, class Other> XP_FN auto zip(Site, T first, Other second) {
    return Zipped<T, decltype(iterate(second))>{first, iterate(second)};
}
template <class T, class Value> XP_FN Bool contains(Site, T range, Value value) { return range.has(own(value)); }
#undef XP_METHOD

}  // namespace iter

}  // namespace rs
