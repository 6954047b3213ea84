// The commonly used part of <type_traits>.
#pragma once
#include <std/cstddef.h>
#include <xp/prelude.cuh>

namespace std {

template <class T, T Value>
struct integral_constant {
    typedef T value_type;
    typedef integral_constant type;
    static constexpr T value = Value;
    constexpr operator T() const { return Value; }
    constexpr T operator()() const { return Value; }
};
template <bool Value> using bool_constant = integral_constant<bool, Value>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;

template <class...> using void_t = void;
template <class T> T&& declval() noexcept;

using xp::conditional;
using xp::enable_if;
template <bool If, class First, class Second> using conditional_t = typename conditional<If, First, Second>::type;
template <bool If, class T = void> using enable_if_t = typename enable_if<If, T>::type;

template <class First, class Second> struct is_same : bool_constant<xp::is_same<First, Second>::value> {};
template <class First, class Second> constexpr bool is_same_v = is_same<First, Second>::value;

#define XP_CHANGE(name, ...)                                      \
    template <class T> struct name { typedef __VA_ARGS__ type; }; \
    template <class T> using name##_t = typename name<T>::type;
#define XP_REMOVE(name, Pattern) template <class T> struct name<Pattern> { typedef T type; };
#define XP_TEST(name, ...)                                            \
    template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; \
    template <class T> constexpr bool name##_v = name<T>::value;

XP_CHANGE(remove_const, T) XP_REMOVE(remove_const, const T)
XP_CHANGE(remove_volatile, T) XP_REMOVE(remove_volatile, volatile T)
XP_CHANGE(remove_reference, T) XP_REMOVE(remove_reference, T&) XP_REMOVE(remove_reference, T&&)
XP_CHANGE(remove_pointer, T) XP_REMOVE(remove_pointer, T*) XP_REMOVE(remove_pointer, T* const)
XP_CHANGE(remove_extent, T) XP_REMOVE(remove_extent, T[])
template <class T, size_t Length> struct remove_extent<T[Length]> { typedef T type; };
XP_CHANGE(remove_cv, remove_const_t<remove_volatile_t<T>>)
XP_CHANGE(remove_cvref, remove_cv_t<remove_reference_t<T>>)
XP_CHANGE(add_const, const T)
XP_CHANGE(add_pointer, remove_reference_t<T>*)
XP_CHANGE(type_identity, T)

template <class T, class... Any> constexpr bool __xp_among = (is_same_v<remove_cv_t<T>, Any> || ...);

XP_TEST(is_void, __xp_among<T, void>)
XP_TEST(is_floating_point, __xp_among<T, float, double, long double>)
XP_TEST(is_integral, __xp_among<T, bool, char, signed char, unsigned char, short, unsigned short, int,
                                unsigned, long, unsigned long, long long, unsigned long long>)
XP_TEST(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
XP_TEST(is_signed, is_floating_point_v<T> || __xp_among<T, char, signed char, short, int, long, long long>)
XP_TEST(is_unsigned, is_integral_v<T> && !is_signed_v<T>)
XP_TEST(is_const, !is_same_v<T, remove_const_t<T>>)
XP_TEST(is_pointer, !is_same_v<T, remove_pointer_t<T>>)
XP_TEST(is_reference, !is_same_v<T, remove_reference_t<T>>)
XP_TEST(is_array, !is_same_v<T, remove_extent_t<T>>)
XP_TEST(is_class, __is_class(T))
XP_TEST(is_enum, __is_enum(T))
XP_TEST(is_empty, __is_empty(T))
XP_TEST(is_trivially_copyable, __is_trivially_copyable(T))
XP_TEST(is_scalar, is_arithmetic_v<T> || is_enum_v<T> || is_pointer_v<T>)
XP_TEST(negation, !T::value)

XP_CHANGE(decay, conditional_t<is_array_v<remove_reference_t<T>>,
                               remove_extent_t<remove_reference_t<T>>*, remove_cvref_t<T>>)
XP_CHANGE(underlying_type, __underlying_type(T))
XP_CHANGE(make_signed, T)
XP_CHANGE(make_unsigned, T)
#define XP_TWINS(T)                                                        \
    template <> struct make_signed<unsigned T> { typedef signed T type; }; \
    template <> struct make_unsigned<signed T> { typedef unsigned T type; };
XP_TWINS(char) XP_TWINS(short) XP_TWINS(int) XP_TWINS(long) XP_TWINS(long long)

#undef XP_TWINS
#undef XP_CHANGE
#undef XP_REMOVE
#undef XP_TEST

template <class... Test> struct conjunction : bool_constant<(Test::value && ...)> {};
template <class... Test> struct disjunction : bool_constant<(Test::value || ...)> {};
template <class... Test> constexpr bool conjunction_v = conjunction<Test...>::value;
template <class... Test> constexpr bool disjunction_v = disjunction<Test...>::value;

template <class Base, class Derived> struct is_base_of : bool_constant<__is_base_of(Base, Derived)> {};
template <class Base, class Derived> constexpr bool is_base_of_v = is_base_of<Base, Derived>::value;

template <class From, class To, class = void> struct is_convertible : false_type {};
template <class From, class To>
struct is_convertible<From, To, decltype(declval<void (*)(To)>()(declval<From>()))> : true_type {};
template <class From, class To> constexpr bool is_convertible_v = is_convertible<From, To>::value;

template <class First, class... Rest> struct common_type { typedef decay_t<First> type; };
template <class First, class Second, class... Rest>
struct common_type<First, Second, Rest...> : common_type<decltype(true ? declval<First>() : declval<Second>()), Rest...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;

}  // namespace std
