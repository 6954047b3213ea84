// The commonly used parts of <utility> and <algorithm>.
#pragma once
#include <std/core/pair.h>
#include <std/type_traits.h>

namespace std {

template <class T> constexpr void swap(T& a, T& b) {
    T held = a;
    a = b;
    b = held;
}

template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& value, const T& low, const T& high) {
    return value < low ? low : high < value ? high : value;
}

}  // namespace std
