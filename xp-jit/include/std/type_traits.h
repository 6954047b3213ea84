// The commonly used part of <type_traits>.
#pragma once
#include <std/core/traits.h>
#include <std/cstddef.h>

namespace std {

template <bool Value> using bool_constant = integral_constant<bool, Value>;
template <class...> using void_t = void;

template <bool If, class First, class Second> using conditional_t = typename conditional<If, First, Second>::type;
template <bool If, class T = void> using enable_if_t = typename enable_if<If, T>::type;
template <class First, class Second> constexpr bool is_same_v = is_same<First, Second>::value;
template <class Base, class Derived> constexpr bool is_base_of_v = is_base_of<Base, Derived>::value;
template <class From, class To> constexpr bool is_convertible_v = is_convertible<From, To>::value;

#define XP_TYPE(name) template <class T> using name##_t = typename name<T>::type;
#define XP_VALUE(name) template <class T> constexpr auto name##_v = name<T>::value;
#define XP_CHANGE(name, ...) template <class T> struct name { typedef __VA_ARGS__ type; }; XP_TYPE(name)
#define XP_REMOVE(name, Pattern) template <class T> struct name<Pattern> { typedef T type; };
#define XP_TEST(name, ...) template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; XP_VALUE(name)

XP_TYPE(remove_cv) XP_TYPE(remove_reference) XP_TYPE(remove_pointer) XP_TYPE(add_const)
XP_TYPE(add_volatile) XP_TYPE(add_cv) XP_TYPE(add_lvalue_reference) XP_TYPE(make_signed)
XP_TYPE(make_unsigned) XP_TYPE(result_of)
XP_VALUE(is_floating_point) XP_VALUE(is_integral) XP_VALUE(is_signed) XP_VALUE(is_unsigned)
XP_VALUE(is_enum) XP_VALUE(is_pointer) XP_VALUE(is_volatile) XP_VALUE(is_lvalue_reference)
XP_VALUE(is_array) XP_VALUE(is_function) XP_VALUE(alignment_of)

XP_CHANGE(remove_const, T) XP_REMOVE(remove_const, const T)
XP_CHANGE(remove_volatile, T) XP_REMOVE(remove_volatile, volatile T)
XP_CHANGE(remove_extent, T) XP_REMOVE(remove_extent, T[])
template <class T, size_t Length> struct remove_extent<T[Length]> { typedef T type; };
XP_CHANGE(remove_cvref, remove_cv_t<remove_reference_t<T>>)
XP_CHANGE(add_pointer, remove_reference_t<T>*)
XP_CHANGE(type_identity, T)

XP_TEST(is_void, __xp_among<T, void>)
XP_TEST(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
XP_TEST(is_const, !is_same_v<T, remove_const_t<T>>)
XP_TEST(is_reference, !is_same_v<T, remove_reference_t<T>>)
XP_TEST(is_class, __is_class(T))
XP_TEST(is_empty, __is_empty(T))
XP_TEST(is_trivially_copyable, __is_trivially_copyable(T))
XP_TEST(is_scalar, is_arithmetic_v<T> || is_enum_v<T> || is_pointer_v<T>)
XP_TEST(negation, !T::value)

XP_CHANGE(decay, conditional_t<is_array_v<remove_reference_t<T>> || is_function_v<remove_reference_t<T>>,
                               remove_extent_t<remove_reference_t<T>>*, remove_cvref_t<T>>)
XP_CHANGE(underlying_type, __underlying_type(T))

#undef XP_TYPE
#undef XP_VALUE
#undef XP_CHANGE
#undef XP_REMOVE
#undef XP_TEST

template <class... Test> struct conjunction : bool_constant<(Test::value && ...)> {};
template <class... Test> struct disjunction : bool_constant<(Test::value || ...)> {};
template <class... Test> constexpr bool conjunction_v = conjunction<Test...>::value;
template <class... Test> constexpr bool disjunction_v = disjunction<Test...>::value;

template <class First, class... Rest> struct common_type { typedef decay_t<First> type; };
template <class First, class Second, class... Rest>
struct common_type<First, Second, Rest...> : common_type<decltype(true ? declval<First>() : declval<Second>()), Rest...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;

}  // namespace std
