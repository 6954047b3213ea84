// CUDA's functions on words that are packed with bytes or shorts.
#pragma once

namespace xp { namespace portable {

// Applies `operation` to each pair of the parts that two words are packed with.
template <class Part, class Operation> unsigned partwise(unsigned a, unsigned b, Operation operation) {
    constexpr int bits = 8 * sizeof(Part);
    unsigned packed = 0;
    for (int at = 0; at < 32; at += bits) {
        packed |= (operation(Part(a >> at), Part(b >> at)) & ((1u << bits) - 1)) << at;
    }
    return packed;
}

template <class Part> int clamped(int x) {
    constexpr int highest = (1 << (8 * sizeof(Part) - (Part(-1) < 0))) - 1;
    return min(max(x, (int)Part(~highest)), highest);
}

} }

#define XP_PARTWISE(name, P, result)                                                \
    inline unsigned __v##name(unsigned x, unsigned y) {                             \
        typedef P Part;                                                             \
        return xp::portable::partwise<Part>(x, y, [](int a, int b) { return result; }); \
    }
#define XP_COMPARE(name, P, op) \
    XP_PARTWISE(cmp##name, P, -(a op b)) XP_PARTWISE(set##name, P, a op b)
#define XP_SIGN(sign, n, P)                                         \
    XP_PARTWISE(add##sign##s##n, P, xp::portable::clamped<Part>(a + b)) \
    XP_PARTWISE(sub##sign##s##n, P, xp::portable::clamped<Part>(a - b)) \
    XP_PARTWISE(absdiff##sign##n, P, abs(a - b))                    \
    XP_PARTWISE(min##sign##n, P, min(a, b))                         \
    XP_PARTWISE(max##sign##n, P, max(a, b))                         \
    XP_COMPARE(lt##sign##n, P, <) XP_COMPARE(le##sign##n, P, <=)    \
    XP_COMPARE(gt##sign##n, P, >) XP_COMPARE(ge##sign##n, P, >=)
#define XP_PACKED(n, P)                                                       \
    XP_SIGN(s, n, signed P) XP_SIGN(u, n, unsigned P)                         \
    XP_PARTWISE(add##n, signed P, a + b) XP_PARTWISE(sub##n, signed P, a - b) \
    XP_PARTWISE(avgu##n, unsigned P, (a + b + 1) >> 1)                        \
    XP_PARTWISE(haddu##n, unsigned P, (a + b) >> 1)                           \
    XP_COMPARE(eq##n, signed P, ==) XP_COMPARE(ne##n, signed P, !=)           \
    inline unsigned __vneg##n(unsigned x) { return __vsub##n(0, x); }         \
    inline unsigned __vabs##n(unsigned x) { return __vabsdiffs##n(x, 0); }
XP_PACKED(2, short)
XP_PACKED(4, char)
#undef XP_PARTWISE
#undef XP_COMPARE
#undef XP_SIGN
#undef XP_PACKED

inline unsigned __vsadu4(unsigned x, unsigned y) { return __dp4a(__vabsdiffu4(x, y), 0x01010101u, 0u); }
inline unsigned __vsads4(unsigned x, unsigned y) { return __dp4a(__vabsdiffs4(x, y), 0x01010101u, 0u); }
