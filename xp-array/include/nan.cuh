// Reductions that pass over NaNs. It builds on order.cuh and sums.cuh.
namespace op {

// A total, and the number of elements in it. A thread adds far fewer than 2^24 in a row, and the rest is a tree, so a
// float counts as accurately as it adds.
template <class Total, class Count> struct Counted {
    Total total;
    Count count;

    Counted() = default;
    Counted(const Counted&) = default;
    XP_FN Counted(Total total, Count count) : total(total), count(count) {}
    XP_FN void operator=(const Counted& other) { total = other.total, count = other.count; }
    XP_FN Counted operator+(const Counted& other) const { return {total + other.total, count + other.count}; }
};

template <class S> XP_FN Counted<xp::Sums<S>, S> counted(S x) { return {xp::Sums<S>(x == x ? x : 0), S(x == x)}; }

template <class S> XP_FN Counted<xp::Squares<S>, S> counted_square(S x, S mean) {
    return {xp::Squares<S>::of(x == x ? x : 0, x == x ? mean : 0), S(x == x)};
}

// With no degrees of freedom left, a variance is NaN.
template <class S> XP_FN S freedom(S count, S ddof) { return count > ddof ? count - ddof : S(CUDART_NAN); }

template <bool Greatest, class T> XP_FN bool beats_or_replaces(T a, T b) { return (Greatest ? b < a : a < b) | ((b != b) & (a == a)); }

template <bool Greatest, class T> XP_FN T extreme_number(T a, T b) { return beats_or_replaces<Greatest>(b, a) ? b : a; }

template <bool Greatest, class C> XP_FN C first_extreme_number(C a, C b) {
    const bool second = beats_or_replaces<Greatest>(b.value, a.value) | (!beats_or_replaces<Greatest>(a.value, b.value) && b.at < a.at);
    return {second ? b.value : a.value, second ? b.at : a.at};
}

}  // namespace op
