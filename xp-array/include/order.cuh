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

}  // namespace op
