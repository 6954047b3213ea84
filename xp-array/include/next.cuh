// The neighbour of a float of any width, towards another one.
namespace op {

template <class T> XP_FN T next_after(T from, T to) {
    typedef Pick<sizeof(T) == 2, unsigned short, Pick<sizeof(T) == 4, unsigned, unsigned long long>> Bits;
    if (from == to || to != to) return to;
    if (from != from) return from;
    Bits bits;
    memcpy(&bits, &from, sizeof bits);
    if (from == T()) bits = Bits(to < from) << (8 * sizeof bits - 1) | 1;
    else bits += (from < to) == (from > T()) ? 1 : -1;
    memcpy(&from, &bits, sizeof bits);
    return from;
}

}  // namespace op
