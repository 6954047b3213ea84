// The traits that <cupy/cuda_workaround.h> has. The headers in this folder put nothing into `std::`
// that CuPy does not; those in the folder above add the rest.
#pragma once
#include <xp/base.cuh>

namespace xp {

template <class T> struct Is { typedef T type; };
template <class T> Is<T&> as_lvalue(int);
template <class T> Is<T> as_lvalue(...);

}  // namespace xp

namespace std {

template <class T, T Value>
struct integral_constant {
    typedef T value_type;
    typedef integral_constant type;
    static constexpr T value = Value;
    constexpr operator T() const { return Value; }
    constexpr T operator()() const { return Value; }
};
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;

template <class T> T&& declval() noexcept;

using xp::conditional;
using xp::enable_if;

template <class First, class Second>
struct is_same : integral_constant<bool, xp::is_same<First, Second>::value> {};

#define XP_CHANGE(name, ...) template <class T> struct name { typedef __VA_ARGS__ type; };
#define XP_REMOVE(name, Pattern) template <class T> struct name<Pattern> { typedef T type; };
#define XP_TEST(name, ...) template <class T> struct name : integral_constant<bool, (__VA_ARGS__)> {};

XP_CHANGE(remove_cv, T)
XP_REMOVE(remove_cv, const T) XP_REMOVE(remove_cv, volatile T) XP_REMOVE(remove_cv, const volatile T)
XP_CHANGE(remove_reference, T) XP_REMOVE(remove_reference, T&) XP_REMOVE(remove_reference, T&&)
XP_CHANGE(remove_pointer, T) XP_REMOVE(remove_pointer, T*) XP_REMOVE(remove_pointer, T* const)
XP_REMOVE(remove_pointer, T* volatile) XP_REMOVE(remove_pointer, T* const volatile)
XP_CHANGE(add_const, const T)
XP_CHANGE(add_volatile, volatile T)
XP_CHANGE(add_cv, const volatile T)
template <class T> struct add_lvalue_reference : decltype(xp::as_lvalue<T>(0)) {};

template <class T, class... Any>
constexpr bool __xp_among = (xp::is_same<typename remove_cv<T>::type, Any>::value || ...);

XP_TEST(is_floating_point, __xp_among<T, float, double, long double>)
XP_TEST(is_integral, __xp_among<T, bool, char, signed char, unsigned char, short, unsigned short, int,
                                unsigned, long, unsigned long, long long, unsigned long long, wchar_t,
                                char16_t, char32_t>)
XP_TEST(is_signed, is_floating_point<T>::value ||
                       __xp_among<T, char, signed char, short, int, long, long long, wchar_t>)
XP_TEST(is_unsigned, is_integral<T>::value && !is_signed<T>::value)
XP_TEST(is_enum, __is_enum(T))
XP_TEST(is_pointer, !xp::is_same<T, typename remove_pointer<T>::type>::value)
XP_TEST(is_volatile, false)
template <class T> struct is_volatile<volatile T> : true_type {};
XP_TEST(is_lvalue_reference, false)
template <class T> struct is_lvalue_reference<T&> : true_type {};
XP_TEST(is_array, false)
template <class T> struct is_array<T[]> : true_type {};
template <class T, size_t Length> struct is_array<T[Length]> : true_type {};
// Only functions and references cannot be made volatile.
XP_TEST(is_function, !is_volatile<volatile T>::value && xp::is_same<T, typename remove_reference<T>::type>::value)

template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};

XP_CHANGE(make_signed, T)
XP_CHANGE(make_unsigned, T)
#define XP_TWINS(T)                                                        \
    template <> struct make_signed<unsigned T> { typedef signed T type; }; \
    template <> struct make_unsigned<signed T> { typedef unsigned T type; };
XP_TWINS(char) XP_TWINS(short) XP_TWINS(int) XP_TWINS(long) XP_TWINS(long long)
template <> struct make_signed<char> { typedef signed char type; };
template <> struct make_unsigned<char> { typedef unsigned char type; };
#define XP_KEEP(name, qualifiers) \
    template <class T> struct name<qualifiers T> { typedef qualifiers typename name<T>::type type; };
XP_KEEP(make_signed, const) XP_KEEP(make_signed, volatile) XP_KEEP(make_signed, const volatile)
XP_KEEP(make_unsigned, const) XP_KEEP(make_unsigned, volatile) XP_KEEP(make_unsigned, const volatile)

#undef XP_KEEP
#undef XP_TWINS
#undef XP_CHANGE
#undef XP_REMOVE
#undef XP_TEST

template <class Base, class Derived> struct is_base_of : integral_constant<bool, __is_base_of(Base, Derived)> {};

template <class From, class To, class = void>
struct is_convertible : integral_constant<bool, __xp_among<From, void> && __xp_among<To, void>> {};
template <class From, class To>
struct is_convertible<From, To, decltype(declval<void (*)(To)>()(declval<From>()))> : true_type {};

template <class Call> struct result_of;
template <class Callee, class... Argument>
struct result_of<Callee(Argument...)> { typedef decltype(declval<Callee>()(declval<Argument>()...)) type; };

}  // namespace std
