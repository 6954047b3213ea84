// The kernel's side of the race detector, xp-device/src/backend/host/races. With XP_WATCHED the compiler has -fsanitize=thread,
// and so calls a function before each access to memory. Those functions are defined here, in the place of its own library.
#pragma once

namespace xp { namespace host {

// Mirrors the enum in races/mod.rs.
enum Event : unsigned {
    plain_read, plain_write, volatile_read, volatile_write, read_atomically, write_atomically, exchange_atomically,
    copy_begun, copies_committed, copies_awaited, fenced, fenced_in_block
};

} }

#ifdef XP_WATCHED
// The compiler does not look at such a function's accesses. It is never inlined, so that it can tell its caller's place.
#define XP_UNWATCHED __attribute__((no_sanitize("thread"), noinline))

extern "C" {
// The host sets this when it loads the library.
__attribute__((visibility("default"))) void (*_xp_watcher)(xp::host::Event, const volatile void* at, size_t bytes, const void* caller);
// From this variable's address, the host finds those of the `__shared__` ones.
thread_local char _xp_origin;
__attribute__((visibility("default"))) XP_UNWATCHED char* _xp_find_origin() { return &_xp_origin; }
}

#define XP_TELL(event, at, bytes) (_xp_watcher ? _xp_watcher(xp::host::event, at, bytes, __builtin_return_address(0)) : (void)0)

#define XP_HOOK(name, event, bytes, ...) extern "C" XP_UNWATCHED void __tsan_##name(void* at, ##__VA_ARGS__) { XP_TELL(event, at, bytes); }
#define XP_HOOKS(prefix, bytes)                                                                              \
    XP_HOOK(prefix##read##bytes, plain_read, bytes) XP_HOOK(prefix##write##bytes, plain_write, bytes)        \
    XP_HOOK(prefix##volatile_read##bytes, volatile_read, bytes) XP_HOOK(prefix##volatile_write##bytes, volatile_write, bytes)
XP_HOOKS(, 1) XP_HOOKS(, 2) XP_HOOKS(, 4) XP_HOOKS(, 8) XP_HOOKS(, 16)
XP_HOOK(read_range, plain_read, bytes, long bytes) XP_HOOK(write_range, plain_write, bytes, long bytes)
extern "C" XP_UNWATCHED void __tsan_init() {}
extern "C" XP_UNWATCHED void __tsan_vptr_update(void*, void*) {}

#ifdef __clang__
XP_HOOKS(unaligned_, 2) XP_HOOKS(unaligned_, 4) XP_HOOKS(unaligned_, 8) XP_HOOKS(unaligned_, 16)
extern "C" XP_UNWATCHED void __tsan_vptr_read(void*) {}
extern "C" XP_UNWATCHED void* __tsan_memset(void* to, int byte, size_t bytes) {
    return XP_TELL(plain_write, to, bytes), __builtin_memset(to, byte, bytes);
}
extern "C" XP_UNWATCHED void* __tsan_memmove(void* to, const void* from, size_t bytes) {
    return XP_TELL(plain_read, from, bytes), XP_TELL(plain_write, to, bytes), __builtin_memmove(to, from, bytes);
}
extern "C" void* __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__tsan_memmove")));
// Unlike g++, clang++ still replaces the atomics in a function that is only `no_sanitize`.
#undef XP_UNWATCHED
#define XP_UNWATCHED __attribute__((disable_sanitizer_instrumentation, noinline))
#endif
#undef XP_HOOKS
#undef XP_HOOK

#else
#define XP_UNWATCHED
#define XP_TELL(event, at, bytes) ((void)0)
#endif

namespace xp { namespace host {

XP_UNWATCHED inline void tell(Event event, const void* at = nullptr, size_t count = 0) {
#ifdef XP_WATCHED
    if (_xp_watcher) _xp_watcher(event, at, count, nullptr);
#endif
}

// atomics.h defines this, for the sources that name an atomic function.
template <class T, class Change> XP_UNWATCHED T update(T* at, Change change);

// A copy that a GPU would only begin. It has zeros after the bytes that are `given`.
XP_UNWATCHED inline void copy_async(void* to, const void* from, size_t bytes, size_t given) {
    XP_TELL(plain_read, from, given), XP_TELL(copy_begun, to, bytes);
    __builtin_memset((char*)__builtin_memcpy(to, from, given) + given, 0, bytes - given);
}

} }
