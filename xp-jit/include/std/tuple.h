// The commonly used part of <tuple>.
#pragma once
#include <std/utility.h>

namespace std {

template <size_t K, class T> struct __xp_item { T value; };

template <class Positions, class... T> struct __xp_items;
template <size_t... K, class... T>
struct __xp_items<index_sequence<K...>, T...> : __xp_item<K, T>... {
    constexpr __xp_items() : __xp_item<K, T>()... {}
    constexpr __xp_items(int, const T&... value) : __xp_item<K, T>{value}... {}
    template <class... U> constexpr void assign(const __xp_items<index_sequence<K...>, U...>& other) {
        ((__xp_item<K, T>::value = static_cast<const __xp_item<K, U>&>(other).value), ...);
    }
};

template <class... T>
struct tuple : __xp_items<make_index_sequence<sizeof...(T)>, T...> {
    tuple() = default;
    template <class = void> constexpr tuple(const T&... value) : tuple::__xp_items(0, value...) {}
    template <class... U> constexpr tuple& operator=(const tuple<U...>& other) {
        this->assign(other);
        return *this;
    }
};

template <size_t K, class T> constexpr T& get(__xp_item<K, T>& item) { return item.value; }
template <size_t K, class T> constexpr T&& get(__xp_item<K, T>&& item) { return static_cast<T&&>(item.value); }
template <size_t K, class T> constexpr const T& get(const __xp_item<K, T>& item) { return item.value; }
template <size_t K, class A, class B> constexpr const auto& get(const pair<A, B>& both) {
    if constexpr (K == 0) return both.first;
    else return both.second;
}

template <class... T> constexpr tuple<T...> make_tuple(T... value) { return {value...}; }
template <class... T> constexpr tuple<T&...> tie(T&... place) { return {place...}; }

template <class Tuple> struct tuple_size;
template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class Tuple> struct tuple_size<const Tuple> : tuple_size<Tuple> {};

template <size_t K, class T> type_identity<T> __xp_type_at(const __xp_item<K, T>&);
template <size_t K, class Tuple> struct tuple_element : decltype(__xp_type_at<K>(declval<Tuple>())) {};
template <size_t K, class Tuple> struct tuple_element<K, const Tuple> {
    typedef const typename tuple_element<K, Tuple>::type type;
};

}  // namespace std
