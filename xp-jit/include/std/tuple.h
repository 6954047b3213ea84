// The commonly used part of <tuple>.
#pragma once
#include <std/core/tuple.h>
#include <std/utility.h>

namespace std {

template <class... T> constexpr tuple<T&...> tie(T&... place) { return {place...}; }

template <class Tuple> constexpr size_t tuple_size_v = tuple_size<Tuple>::value;
template <size_t Position, class Tuple> using tuple_element_t = typename tuple_element<Position, Tuple>::type;

}  // namespace std
