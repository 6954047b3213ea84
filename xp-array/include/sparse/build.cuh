// For the kernels that make a sparse matrix and its schedule.
namespace op {

// The first of 0 to count - 1 that has `reached` something, as all later ones have; or else count.
template <class Test> XP_FN unsigned first_that(unsigned count, Test reached) {
    unsigned low = 0, high = count;
    while (low < high) {
        const unsigned middle = low + (high - low) / 2;
        if (reached(middle)) high = middle;
        else low = middle + 1;
    }
    return low;
}

// Of some sorted triplets: how many positions begin among them, and the sum of those at the last.
template <class S> struct Merged {
    S sum;
    unsigned positions;

    XP_FN Merged then(const Merged& later) const {
        return {later.positions ? later.sum : S(sum + later.sum), positions + later.positions};
    }
};

}  // namespace op
