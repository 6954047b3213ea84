// A body that takes neighbours, and has a faster form for the elements whose neighbours all lie within the array.
#pragma once
#include <xp/base.cuh>

namespace xp {

// Along each axis of the loop, so many elements at either end need the general form.
template <class General, class Inner, long long... Margins> struct Stencil {
    General general;
    Inner inner;

    template <class... Elements> XP_FN void operator()(Elements&&... at) const { general(at...); }

    static XP_FN long long margin(int axis) {
        constexpr long long all[] = {Margins...};
        return all[axis];
    }

    // Whether `count` elements from `first` on keep clear of both margins.
    template <class Index> static XP_FN bool is_inside(int axis, Index first, int count, unsigned long long extent) {
        const Index own = margin(axis);
        return own == 0 || (first >= own && own + count <= Index(extent) - first);
    }
};

template <long long... Margins, class General, class Inner>
XP_FN Stencil<General, Inner, Margins...> with_margins(General general, Inner inner) { return {general, inner}; }

template <class Body> constexpr bool has_margins = false;
template <class General, class Inner, long long... Margins>
constexpr bool has_margins<Stencil<General, Inner, Margins...>> = true;

}  // namespace xp
