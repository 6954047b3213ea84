// The neighbours of an element (src/fuse/neighbours.rs). A value that has some is a function of a place, which is called once
// for each of them.
#pragma once
#include <xp/rust/types.cuh>

namespace rs { namespace neighbours {

// The numbers are those of `Boundary::parts` in xp-ir.
enum Boundary : u32 { reflect, mirror, nearest, wrap, constant };

// Where an element lies along the axes that its kernel takes steps on.
template <class Index_, int Axes> struct Place {
    typedef Index_ Index;
    Index along[Axes], extents[Axes];
    // Whether the schedule knows that no step from here leaves an axis.
    bool is_inside;
};

// A step along an axis of at least two elements. Unless it IsFar, it is shorter than the axis.
template <int Axis, i64 Offset, bool IsFar> struct Step {
    // Moves the place, which stays on the axis. Returns whether the step has gone beyond an end.
    template <class Place> static XP_FN bool take(Place& place, u32 boundary) {
        typedef typename Place::Index Index;
        const Index to = place.along[Axis] += Index(Offset), extent = place.extents[Axis];
        if (place.is_inside) return false;
        Index folded;
        if constexpr (IsFar) {
            const Index period = boundary == wrap ? extent : boundary == reflect ? 2 * extent : 2 * extent - 2;
            const Index turn = (to % period + period) % period;
            folded = turn < extent ? turn : period - turn - (boundary == reflect);
        } else if constexpr (Offset < 0) {
            folded = boundary == wrap ? to + extent : -to - (boundary == reflect);
        } else {
            folded = boundary == wrap ? to - extent : 2 * extent - 2 - to + (boundary == reflect);
        }
        const bool folds = (boundary == reflect) | (boundary == mirror) | (boundary == wrap);
        const bool is_beyond = Offset < 0 ? to < 0 : to >= extent;
        place.along[Axis] = !is_beyond ? to : folds ? folded : Offset < 0 ? 0 : extent - 1;
        return is_beyond;
    }
};

// A step along an axis of one element, which always goes beyond an end.
struct Off {
    template <class Place> static XP_FN bool take(Place&, u32) { return true; }
};

template <class... Steps, class Value, class Place, class T>
XP_FN T of(const Value& value, Place place, u32 boundary, T fill) {
    const bool is_beyond = (Steps::take(place, boundary) | ... | false);
    const T found = value(place);
    return (boundary == constant) & is_beyond ? fill : found;
}

} }
