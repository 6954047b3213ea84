// What the products of gpu.cu and cpu.cu share. T is the type of the elements.
#include <xp/view.cuh>

typedef op::Ring<T> Sum;

// Where one tile ends and the next begins; src/sparse/schedule.rs makes these. If that is within a row,
// the row reaches from `first_tile` to `last_tile`. Otherwise both are zero.
struct alignas(16) Boundary {
    unsigned row, entry, first_tile, last_tile;

    XP_FN bool cuts() const { return last_tile != 0; }
};

// Any byte but zero is a true bool.
template <class Element> XP_FN Sum widened(const Element& value) {
    if constexpr (xp::is_same<Element, bool>::value) return (const unsigned char&)value != 0;
    else return Sum(value);
}
