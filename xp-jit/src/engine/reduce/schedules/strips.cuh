// The CPU schedule. A block is one thread, which takes a tile of the outputs and a share of their
// elements (fold.cuh). It folds runs of the last axis into a strip of totals, in loops that the
// compiler vectorises: with Across each total is an output's, and otherwise all are one's.
#pragma once
#include <xp/reduce/fold.cuh>
#include <xp/walk/row.cuh>

namespace xp {

// Stands among the operands of run_row for the position in the run.
struct Column {
    long long first;
    XP_FN long long get(long long column) const { return first + column; }
    XP_FN void store(long long) const {}
};

template <class Body, int Most>
struct Strip {
    typedef typename Body::_xp_type Value;
    const Body& body;
    long long filled = 0;
    alignas(64) Room<Value> totals[Most];

    XP_FN explicit Strip(const Body& body) : body(body) {}

    XP_FN void add(long long k, const Value& value) {
        totals[k].value = body._xp_reduce(totals[k].value, value);
    }

    template <bool Independent, class... Inputs, class Point>
    XP_FN void fold(long long width, const Point& point, const Inputs&... inputs) {
        const auto more = [&](long long k, auto&&... at) XP_INLINE { add(k, body._xp_map(at...)); };
        const auto first = [&](long long k, auto&&... at) XP_INLINE {
            totals[k].value = body._xp_map(at...);
        };
        long long begun = width;
        if (__builtin_expect(width > filled, false)) {
            if constexpr (Body::_xp_has_identity) {
                const Value identity = body._xp_identity();
                for (long long k = filled; k < width; ++k) totals[k].value = identity;
            } else {
                begun = filled;
                run_row<Independent>(
                    width - begun, first, Column{begun},
                    Row<Inputs>(inputs, inputs.offset(point) + inputs.step(0LL, begun))...);
            }
            filled = width;
        }
        run_row<Independent>(begun, more, Column{0}, Row<Inputs>(inputs, inputs.offset(point))...);
    }

    // Moves `width` totals of somebody else's in.
    XP_FN void absorb(const Room<Value>* theirs, long long width) {
        const long long both = min(width, filled);
        for (long long k = 0; k < both; ++k) add(k, theirs[k].value);
        for (long long k = both; k < width; ++k) totals[k].value = theirs[k].value;
        filled = max(filled, width);
    }

    XP_FN void collapse() {
        while (filled > 1) {
            const long long half = filled / 2, rest = filled - half;
#pragma GCC ivdep
            for (long long k = 0; k < half; ++k) add(k, totals[rest + k].value);
            filled = rest;
        }
    }
};

// Two strips, of which the second takes in the first now and then. So rounding errors grow slowly.
template <class Body, int Most>
struct Cascade {
    Strip<Body, Most> recent, older;
    int steps = 0;

    XP_FN explicit Cascade(const Body& body) : recent(body), older(body) {}

    // The strip for one more step.
    XP_FN Strip<Body, Most>& next() {
        if (++steps % 64 == 0) {
            older.absorb(recent.totals, recent.filled);
            recent.filled = 0;
        }
        return recent;
    }

    XP_FN Strip<Body, Most>& all() {
        recent.absorb(older.totals, older.filled);
        return recent;
    }
};

// How many totals a strip has.
template <class Loop, class Value> constexpr int strip_length() {
    constexpr size_t bytes = Loop::across ? 8192 : 512;
    // A few numbers side by side need a strip of several whole vectors.
    if (!Loop::across && sizeof(Value) > 8 && sizeof(Value) <= 32) return 128;
    return sizeof(Value) < bytes ? bytes / sizeof(Value) : 1;
}

// The length of the run from `place` on, which ends at `end` or where the last axis does.
template <class Loop> XP_FN auto run_at(const Loop& loop, typename Loop::Index place, typename Loop::Index end) {
    constexpr int last = sizeof loop.inner.axes / sizeof(Axis) - 1;
    return min(loop.inner.axes[last].extent - loop.inner.at(place).along[last], end - place);
}

// Folds elements `begin` to `end` of `width` outputs. Each has its total in the strip that is returned.
template <bool Independent, class Loop, class Index, class Body, int Most, class Inputs>
XP_FN Strip<Body, Most>& fold_outputs(const Loop& loop, Index output, Index width, Index begin, Index end,
                                      Cascade<Body, Most>& cascade, Inputs inputs) {
    for (Index k = begin; k < end;) {
        const Index run = Loop::across ? width : run_at(loop, k, min(end, k + Most));
        const auto point = loop.line(output, k).at(Loop::place(output, k));
        inputs([&](const auto&... list) XP_INLINE {
            cascade.next().template fold<Independent>(run, point, list...);
        });
        k += Loop::across ? 1 : run;
    }
    auto& strip = cascade.all();
    if (!Loop::across) strip.collapse();
    return strip;
}

template <bool Independent, class Loop, class Body, class Inputs, class Outputs>
XP_FN void strips(const Loop& loop, unsigned long long tile, const Scratch& scratch, const Body& body,
                  Inputs inputs, Outputs outputs) {
    typedef typename Body::_xp_type Value;
    typedef unsigned long long Index;
    constexpr int most = strip_length<Loop, Value>();
    const unsigned shares = scratch.shares<Value>();
    if (blockIdx.y >= shares) return;

    const auto each_run_of_outputs = [&](auto visit) XP_INLINE {
        const Index end = min((blockIdx.x + 1) * tile, loop.outputs());
        for (Index output = blockIdx.x * tile, width; output < end; output += width) {
            visit(output, width = Loop::across ? run_at(loop, output, min(end, output + most)) : 1);
        }
    };
    const auto post = [&](Index output, Index width, const Room<Value>* totals) XP_INLINE {
        const auto point = loop.line(output, 0).at(Loop::place(output, 0));
        const auto one = [&](long long k, auto&&... at) XP_INLINE { body._xp_post(totals[k].value, at...); };
        outputs([&](const auto&... list) XP_INLINE {
            run_row<Independent>(width, one, Column{0}, Row(list, list.offset(point))...);
        });
    };
    const auto partials = [&](unsigned share, Index output) XP_INLINE {
        return (Room<Value>*)scratch.partials + share * loop.outputs() + output;
    };

    const Index begin = (unsigned __int128)loop.length() * blockIdx.y / shares;
    const Index end = (unsigned __int128)loop.length() * (blockIdx.y + 1) / shares;
    each_run_of_outputs([&](Index output, Index width) XP_INLINE {
        Cascade<Body, most> cascade(body);
        auto& strip = fold_outputs<Independent>(loop, output, width, begin, end, cascade, inputs);
        if constexpr (Body::_xp_has_identity) {
            for (Index k = strip.filled; k < width; ++k) strip.totals[k].value = body._xp_identity();
        }
        if (shares == 1) post(output, width, strip.totals);
        else memcpy(partials(blockIdx.y, output), strip.totals, width * sizeof(Value));
    });
    if (shares == 1 || !scratch.arrives_last(shares)) return;
    each_run_of_outputs([&](Index output, Index width) XP_INLINE {
        Cascade<Body, most> cascade(body);
        for (unsigned share = 0; share < shares; ++share) cascade.next().absorb(partials(share, output), width);
        post(output, width, cascade.all().totals);
    });
}

}  // namespace xp
