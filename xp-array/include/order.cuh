// Orders in which a NaN is neither less nor greater than anything, but is every extreme.
namespace op {

// Complex numbers would be ordered by their real parts alone, even beside an imaginary NaN.
template <class A, class B> XP_FN bool ordered(A a, B b) {
    if constexpr (is_complex<A> || is_complex<B>) return a == a && b == b;
    else return true;
}

// Here and below, `|` in place of `||` leaves no branch to keep a CPU's loop from being vectorised.
template <class T> XP_FN T greater(T a, T b) { return (a < b && ordered(a, b)) | (b != b) ? b : a; }
template <class T> XP_FN T lesser(T a, T b) { return (b < a && ordered(a, b)) | (b != b) ? b : a; }

template <class T, class Index> struct Candidate {
    T value;
    Index at;
};

template <bool Greatest, class T> XP_FN bool beats(T a, T b) {
    return ((Greatest ? b < a : a < b) && ordered(a, b)) | (a != a && b == b);
}

template <bool Greatest, class C> XP_FN C first_extreme(C a, C b) {
    const bool second = beats<Greatest>(b.value, a.value) | (!beats<Greatest>(a.value, b.value) && b.at < a.at);
    return {second ? b.value : a.value, second ? b.at : a.at};
}

// g++ vectorises no loop over such structs. So on the CPU a small value and its position become one integer, which is
// greater for the better candidate.
#ifdef XP_HOST
template <class T, class Index> constexpr bool has_key = sizeof(T) <= 4 && sizeof(Index) == 4;
#else
template <class T, class Index> constexpr bool has_key = false;
#endif
template <class T, class Index> using Best = Pick<has_key<T, Index>, long long, Candidate<T, Index>>;

template <bool Greatest, class T, class Index> XP_FN Best<T, Index> candidate(T value, Index at) {
    if constexpr (!has_key<T, Index>) {
        return {value, at};
    } else {
        int rank;
        if constexpr (is_whole<T>) {
            rank = (int(value) ^ (xp::is_same<T, unsigned>::value ? 1u << 31 : 0)) ^ (Greatest ? 0 : -1);
        } else {
            const int bits = __float_as_int(float(value)), size = bits & 0x7fffffff;
            rank = size > 0x7f800000 ? 0x7fffffff : (bits < 0) == Greatest ? -size : size;
        }
        return (long long)rank << 32 | ~unsigned(at);
    }
}

template <bool Greatest> XP_FN long long first_extreme(long long a, long long b) { return a < b ? b : a; }

template <class C> XP_FN auto position(C best) { return best.at; }
XP_FN unsigned position(long long best) { return ~unsigned(best); }

}  // namespace op
