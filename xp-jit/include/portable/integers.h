// CUDA's integer functions.
#pragma once

#define XP_ORDER(A, B, Common)                                                     \
    __forceinline__ Common min(A a, B b) { return (Common)b < (Common)a ? b : a; } \
    __forceinline__ Common max(A a, B b) { return (Common)b > (Common)a ? b : a; }
#define XP_INTEGER(T)                            \
    XP_ORDER(T, T, T)                            \
    XP_ORDER(unsigned T, unsigned T, unsigned T) \
    XP_ORDER(T, unsigned T, unsigned T)          \
    XP_ORDER(unsigned T, T, unsigned T)          \
    __forceinline__ T abs(T a) { return a < 0 ? -a : a; }
XP_INTEGER(int)
XP_INTEGER(long)
XP_INTEGER(long long)
#undef XP_INTEGER
#undef XP_ORDER

inline long labs(long a) { return abs(a); }
inline long long llabs(long long a) { return abs(a); }
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
    x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
    x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
    x = (x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }

inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + abs((long long)a - b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + abs((long long)a - b); }

namespace xp { namespace portable {

inline unsigned long long joined(unsigned low, unsigned high) {
    return (unsigned long long)high << 32 | low;
}

template <class Part> unsigned dot_bytes(unsigned a, unsigned b, unsigned sum) {
    for (int at = 0; at < 32; at += 8) sum += Part(a >> at) * Part(b >> at);
    return sum;
}

} }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned picked = 0;
    for (int k = 0; k < 4; ++k) {
        picked |= (xp::portable::joined(low, high) >> 8 * (selector >> 4 * k & 7) & 0xff) << 8 * k;
    }
    return picked;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return xp::portable::joined(low, high) << min(by, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
    return xp::portable::joined(low, high) >> min(by, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_lc(low, high, by & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_rc(low, high, by & 31);
}

inline int __dp4a(int a, int b, int sum) { return xp::portable::dot_bytes<signed char>(a, b, sum); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    return xp::portable::dot_bytes<unsigned char>(a, b, sum);
}
