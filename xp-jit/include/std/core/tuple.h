// Tuples, with what structured bindings need.
#pragma once
#include <std/core/pair.h>

// libcu++ declares these two for NVRTC, and not in the same way in every version.
#if defined(_XP_USES_CCCL) && !defined(XP_STANDS_IN) && __has_include(<cuda/std/tuple>)
#include <cuda/std/tuple>
#else
namespace std {
template <class... Tuple> struct tuple_size;
template <size_t Position, class... Tuple> struct tuple_element;
}
#endif

namespace std {

template <size_t Position, class T> struct __xp_item { T value; };

template <class Positions, class... T> struct __xp_items;
template <size_t... Position, class... T>
struct __xp_items<index_sequence<Position...>, T...> : __xp_item<Position, T>... {
    constexpr __xp_items() : __xp_item<Position, T>()... {}
    constexpr __xp_items(int, const T&... value) : __xp_item<Position, T>{value}... {}
    template <class... Other> constexpr __xp_items(const __xp_items<index_sequence<Position...>, Other...>& other)
        : __xp_item<Position, T>{static_cast<T>(static_cast<const __xp_item<Position, Other>&>(other).value)}... {}
    template <class... Other> constexpr void assign(const __xp_items<index_sequence<Position...>, Other...>& other) {
        ((__xp_item<Position, T>::value = static_cast<const __xp_item<Position, Other>&>(other).value), ...);
    }
};

template <class... T>
struct tuple : __xp_items<make_index_sequence<sizeof...(T)>, T...> {
    tuple() = default;
    template <class = void> constexpr tuple(const T&... value) : tuple::__xp_items(0, value...) {}
    template <class... Other> constexpr tuple(const tuple<Other...>& other) : tuple::__xp_items(other) {}
    template <class... Other> constexpr tuple& operator=(const tuple<Other...>& other) {
        this->assign(other);
        return *this;
    }
};

template <size_t Position, class T> constexpr T& get(__xp_item<Position, T>& item) { return item.value; }
template <size_t Position, class T> constexpr T&& get(__xp_item<Position, T>&& item) { return static_cast<T&&>(item.value); }
template <size_t Position, class T> constexpr const T& get(const __xp_item<Position, T>& item) { return item.value; }
template <size_t Position, class First, class Second> constexpr auto& get(pair<First, Second>& both) {
    if constexpr (Position == 0) return both.first;
    else return both.second;
}
template <size_t Position, class First, class Second> constexpr const auto& get(const pair<First, Second>& both) {
    return get<Position>(const_cast<pair<First, Second>&>(both));
}

template <class... T> constexpr tuple<T...> make_tuple(T... value) { return {value...}; }

template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class... T> struct tuple_size<const tuple<T...>> : tuple_size<tuple<T...>> {};

template <size_t Position, class T> xp::Is<T> __xp_type_at(const __xp_item<Position, T>&);
template <size_t Position, class... T>
struct tuple_element<Position, tuple<T...>> : decltype(__xp_type_at<Position>(declval<tuple<T...>>())) {};
template <size_t Position, class... T> struct tuple_element<Position, const tuple<T...>> {
    typedef const typename tuple_element<Position, tuple<T...>>::type type;
};

}  // namespace std
