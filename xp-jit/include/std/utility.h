// The commonly used parts of <utility> and <algorithm>.
#pragma once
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

template <class First, class Second>
struct pair {
    First first;
    Second second;
    constexpr pair() : first(), second() {}
    constexpr pair(const First& first, const Second& second) : first(first), second(second) {}
};
template <class First, class Second> constexpr pair<First, Second> make_pair(First a, Second b) { return {a, b}; }

template <class T, T... Values>
struct integer_sequence {
    static constexpr size_t size() { return sizeof...(Values); }
};
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <size_t Count, size_t... Tail>
struct __xp_count : __xp_count<Count - 1, Count - 1, Tail...> {};
template <size_t... All> struct __xp_count<0, All...> { typedef index_sequence<All...> type; };
template <size_t Count> using make_index_sequence = typename __xp_count<Count>::type;

}  // namespace std
