// The loop of compare-and-swap from which the atomics that CUDA lacks are made.
#pragma once
#include <xp/base.cuh>

namespace xp {

// Replaces *word with change(*word) and returns what it held.
template <class Word, class Change> XP_FN Word atomic_update(Word* word, Change change) {
    Word seen = *(volatile Word*)word;
    for (;;) {
        const Word wanted = change(seen);
        const Word found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
        if (found == seen) return seen;
        seen = found;
    }
}

}  // namespace xp
