// Pairs and sequences of integers.
#pragma once
#include <std/core/traits.h>

namespace std {

template <class First, class Second>
struct pair {
    typedef First first_type;
    typedef Second second_type;
    First first;
    Second second;
    constexpr pair() : first(), second() {}
    constexpr pair(const First& first, const Second& second) : first(first), second(second) {}
    template <class OtherFirst, class OtherSecond>
    constexpr pair(const pair<OtherFirst, OtherSecond>& other) : first(other.first), second(other.second) {}
};
template <class First, class Second> constexpr pair<First, Second> make_pair(First a, Second b) { return {a, b}; }

#define XP_ORDER(op, ...)                \
    template <class First, class Second> \
    constexpr bool operator op(const pair<First, Second>& a, const pair<First, Second>& b) { return __VA_ARGS__; }
XP_ORDER(==, a.first == b.first && a.second == b.second)
XP_ORDER(<, a.first < b.first || (!(b.first < a.first) && a.second < b.second))
XP_ORDER(!=, !(a == b)) XP_ORDER(>, b < a) XP_ORDER(<=, !(b < a)) XP_ORDER(>=, !(a < b))
#undef XP_ORDER

template <class T, T... Values>
struct integer_sequence {
    typedef T value_type;
    static constexpr size_t size() { return sizeof...(Values); }
};
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <class T, size_t Count, size_t... Tail>
struct __xp_count : __xp_count<T, Count - 1, Count - 1, Tail...> {};
template <class T, size_t... All> struct __xp_count<T, 0, All...> { typedef integer_sequence<T, All...> type; };
template <class T, T Count> using make_integer_sequence = typename __xp_count<T, Count>::type;
template <size_t Count> using make_index_sequence = make_integer_sequence<size_t, Count>;

}  // namespace std
