// The order of sorts, in which NaNs come last and are equal, and searches in that order.
namespace op {

template <class T> XP_FN bool sorts_before(T a, T b) { return (a < b) | ((b != b) & (a == a)); }

// How many of the sorted elements come before the value; with `is_right`, also those that are equal to it.
// The number of rounds depends only on the length, so the threads of a warp stay together.
template <class T> XP_FN long long place_among(const T* sorted, size_t len, T value, bool is_right) {
    const auto passes = [&](T own) { return is_right ? !sorts_before(value, own) : sorts_before(own, value); };
    const T* first = sorted;
    for (size_t left = len; left > 1; left -= left / 2) first += passes(first[left / 2 - 1]) ? left / 2 : 0;
    return first - sorted + (len > 0 && passes(*first));
}

// What an element adds to a partition's two counts: the low half counts those before the pivot, and the high half
// those that are equal to it.
template <class T> XP_FN unsigned long long side_of(T x, T pivot) {
    return sorts_before(x, pivot) ? 1 : sorts_before(pivot, x) ? 0 : 1ull << 32;
}

// Where an element goes, given its own side, the counts of the elements before it, and those of its whole row.
XP_FN size_t partitioned_place(size_t at, unsigned long long side, unsigned long long earlier, unsigned long long all) {
    const size_t less = unsigned(earlier), equal = earlier >> 32;
    return side == 1 ? less : unsigned(all) + (side ? equal : (all >> 32) + at - less - equal);
}

}  // namespace op
