// Has the compiler describe a kernel's parameters, or a variable, as numbers that the host reads
// out of the loaded module (src/front/raw/signature.rs). It goes ahead of the user's source, so it
// declares nothing outside `xp::` that the toolkit does not.
#pragma once

#ifdef XP_STANDS_IN
namespace xp {
struct Binary16;
struct Brain16;
namespace portable {
template <class Format> struct Half;
template <class Format> struct Half2;
}
}
#else
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
#endif
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace xp {

struct Binary16;
struct Brain16;
struct E4M3;
struct E5M2;
template <class Format> class Half;
template <class T, int Rank> class View;

namespace signature {

typedef unsigned long long Word;
enum Form : Word { value, pointer, view, carray, contiguous_carray };
enum Family : Word { other, boolean, signed_integer, unsigned_integer, either_sign, real, brain, complex, e4m3, e5m2 };

// What a T is made of: numbers of one family and size, or else something `other`.
template <Family F, Word Size> struct MadeOf { static constexpr Word family = F, size = Size; };
template <class T, class = void> struct Parts : MadeOf<other, 0> {};

template <bool> struct If {};
template <> struct If<true> { typedef void Then; };
template <class T> struct IsEnum { static constexpr bool value = __is_enum(T); };

template <class T> struct Parts<T, typename If<IsEnum<T>::value>::Then> : Parts<__underlying_type(T)> {};
template <class T, size_t N> struct Parts<T[N]> : Parts<T> {};
template <class T> struct Parts<T*> : MadeOf<either_sign, sizeof(T*)> {};
// Any library's complex type.
template <class T>
struct Parts<T, typename If<sizeof(((T*)0)->imag()) * 2 == sizeof(T)>::Then> : MadeOf<complex, sizeof(T)> {};

#define XP_PARTS(T, family, size) template <> struct Parts<T> : MadeOf<family, size> {};
#define XP_NUMBER(T, name, family)                                            \
    XP_PARTS(T, family, sizeof(T)) XP_PARTS(name##1, family, sizeof(T))       \
    XP_PARTS(name##2, family, sizeof(T)) XP_PARTS(name##3, family, sizeof(T)) \
    XP_PARTS(name##4, family, sizeof(T))
#define XP_INTEGER(T, name) \
    XP_NUMBER(signed T, name, signed_integer) XP_NUMBER(unsigned T, u##name, unsigned_integer)
XP_PARTS(bool, boolean, 1) XP_PARTS(char, either_sign, 1)
XP_INTEGER(char, char) XP_INTEGER(short, short) XP_INTEGER(int, int)
XP_INTEGER(long, long) XP_INTEGER(long long, longlong)
XP_NUMBER(float, float, real) XP_NUMBER(double, double, real)
XP_PARTS(Half<E4M3>, e4m3, 1) XP_PARTS(__nv_fp8_e4m3, e4m3, 1)
XP_PARTS(Half<E5M2>, e5m2, 1) XP_PARTS(__nv_fp8_e5m2, e5m2, 1)
XP_PARTS(Half<Binary16>, real, 2) XP_PARTS(Half<Brain16>, brain, 2)
#ifdef XP_STANDS_IN
XP_PARTS(portable::Half<Binary16>, real, 2) XP_PARTS(portable::Half2<Binary16>, real, 2)
XP_PARTS(portable::Half<Brain16>, brain, 2) XP_PARTS(portable::Half2<Brain16>, brain, 2)
#else
XP_PARTS(__half, real, 2) XP_PARTS(__half2, real, 2)
XP_PARTS(__nv_bfloat16, brain, 2) XP_PARTS(__nv_bfloat162, brain, 2)
#endif
#undef XP_PARTS
#undef XP_NUMBER
#undef XP_INTEGER

// `void` and incomplete types count as bytes.
template <class T, class = void> struct Extent { static constexpr Word size = 1, alignment = 1; };
template <class T> struct Extent<T, typename If<sizeof(T[1]) != 0>::Then> {
    static constexpr Word size = sizeof(T), alignment = alignof(T);
};

template <class T> struct Bare { typedef T Type; static constexpr Word constant = 0; };
template <class T> struct Bare<const T> { typedef T Type; static constexpr Word constant = 1; };
template <class T> struct Bare<volatile T> : Bare<T> {};
template <class T> struct Bare<const volatile T> : Bare<const T> {};

struct Item { Word form, rank, constant, family, part_size, size, alignment; };

template <class T> __device__ constexpr Item item(Form form, Word rank = 0) {
    typedef typename Bare<T>::Type Type;
    return {form, rank, Bare<T>::constant, Parts<Type>::family, Parts<Type>::size,
            Extent<Type>::size, Extent<Type>::alignment};
}

template <class T, class = void> struct Param { static constexpr Item described = item<T>(value); };
template <class T> struct Param<T*> { static constexpr Item described = item<T>(pointer); };
template <class T, int Rank> struct Param<View<T, Rank>> {
    static constexpr Item described = item<T>(view, Rank);
};
template <class T> struct Param<T, typename If<sizeof(typename T::xp_element) != 0>::Then> {
    static constexpr Item described =
        item<typename T::xp_element>(T::c_contiguous ? contiguous_carray : carray, T::ndim);
};

// The spare item is there because an array cannot be empty.
template <Word Count> struct Description { Word is_kernel, count; Item items[Count + 1]; };

template <class Address> struct Of;
template <class T> struct Of<T*> {
    static __device__ constexpr Description<1> make() { return {0, 1, {item<T>(value)}}; }
};
template <class... T> struct Of<void (*)(T...)> {
    static __device__ constexpr Description<sizeof...(T)> make() {
        return {1, sizeof...(T), {Param<T>::described...}};
    }
};
template <class... T> struct Of<void (*)(T...) noexcept> : Of<void (*)(T...)> {};

}  // namespace signature
}  // namespace xp

template <class Address> __device__ constexpr auto _xp_describe() { return xp::signature::Of<Address>::make(); }

#ifdef XP_HOST
#define XP_NAME(number, ...)                                              \
    auto _xp_signature_##number = _xp_describe<decltype(&__VA_ARGS__)>(); \
    XP_EXPORT(_xp_signature_##number, _xp_signature_##number)             \
    XP_EXPORT(_xp_name_##number, __VA_ARGS__)
#elif defined(XP_HIP)
// Nothing on the device reads the variable, so the compiler is told to keep it. hiprtc takes the address too, but an error
// about that would not say which name is at fault.
#define XP_NAME(number, ...)                                                                                              \
    extern "C" { __device__ __attribute__((used)) auto _xp_signature_##number = _xp_describe<decltype(&__VA_ARGS__)>(); } \
    static __device__ auto* const _xp_address_##number = &__VA_ARGS__;
#else
#define XP_NAME(number, ...) \
    extern "C" { __device__ auto _xp_signature_##number = _xp_describe<decltype(&__VA_ARGS__)>(); }
#endif
