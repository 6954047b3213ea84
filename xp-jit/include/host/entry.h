// What a library shows to xp-device/src/backend/host/module.rs: an Export for each kernel and variable.
#pragma once

namespace xp { namespace host {

// A constant, so that no code has to be compiled to fill it in.
template <class T>
struct Export {
    T* address;
    size_t size;  // 0 for a kernel
};

// The host's copy may be less aligned than its type asks for.
template <class T>
struct Argument {
    alignas(T) char bytes[sizeof(T)];
    __forceinline__ explicit Argument(const void* from) { __builtin_memcpy(bytes, from, sizeof bytes); }
    __forceinline__ T& get() { return *(T*)bytes; }
};

// By halves, so that no number of parameters reaches the compiler's limit on nested templates.
template <size_t... K> struct Positions {
    typedef Positions<K..., (sizeof...(K) + K)...> Twice;
    typedef Positions<K..., sizeof...(K)> OneMore;
};
template <size_t Count, bool IsOdd = Count % 2> struct UpTo { typedef typename UpTo<Count / 2>::Type::Twice Type; };
template <size_t Count> struct UpTo<Count, true> { typedef typename UpTo<Count - 1>::Type::OneMore Type; };
template <> struct UpTo<0> { typedef Positions<> Type; };

template <auto Kernel, class... Params, size_t... K>
__forceinline__ void call(void (*)(Params...), void* const* params, Positions<K...>) {
    Kernel(Argument<Params>(params[K]).get()...);
}

template <auto Kernel, size_t Count> void run_thread(void* const* params, const Thread* thread) {
    become(thread);
#ifndef __OPTIMIZE__
    outermost_frame = __builtin_frame_address(0);
#endif
    call<Kernel>(Kernel, params, typename UpTo<Count>::Type());
    flush_subnormals(false);
}

typedef void Entry(void* const* params, const Thread* thread);

template <auto Kernel, class... Params> constexpr Export<Entry> exported(void (*)(Params...), int) {
    return {&run_thread<Kernel, sizeof...(Params)>, 0};
}
template <auto, class T> constexpr Export<T> exported(T* variable, long) { return {variable, sizeof(T)}; }

} }

template <auto Address> constexpr auto _xp_export() { return xp::host::exported<Address>(Address, 0); }

#define XP_EXPORT(symbol, ...)                                                                     \
    extern "C" {                                                                                   \
    __attribute__((__visibility__("default"))) auto _xp_export_##symbol = _xp_export<&__VA_ARGS__>(); \
    }
