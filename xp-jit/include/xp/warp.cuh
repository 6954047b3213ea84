// What the schedules do with a whole warp of `warp_size` lanes. All its lanes call these together, except `ends_first_thread`.
#pragma once
#include <xp/base.cuh>

namespace xp { namespace warp {

#ifdef XP_PTX
// The word of another lane, whose number is taken modulo the warp's size.
XP_FN unsigned from_lane(unsigned word, int lane) { return __shfl_sync(~0u, word, lane); }
// The word of the lane whose number differs in the bits of `flip`.
XP_FN unsigned across(unsigned word, int flip) { return __shfl_xor_sync(~0u, word, flip); }
// The word of the lane that is `distance` further on. It is of no use if there is no such lane.
XP_FN unsigned from_later(unsigned word, unsigned distance) { return __shfl_down_sync(~0u, word, distance); }
XP_FN int any(int vote) { return __any_sync(~0u, vote); }
XP_FN void sync() { __syncwarp(); }
#else
constexpr native::Lanes all = ~0ull >> (64 - warp_size);

XP_FN unsigned from_lane(unsigned word, int lane) { return native::permute(all, word, lane & (warp_size - 1)); }
XP_FN unsigned across(unsigned word, int flip) { return from_lane(word, native::lane_in_wave() ^ flip); }
XP_FN unsigned from_later(unsigned word, unsigned distance) { return from_lane(word, native::lane_in_wave() + distance); }
XP_FN int any(int vote) { return native::ballot(all, vote) != 0; }
XP_FN void sync() { native::synchronize(all); }
#endif

// Where `end_thread` ends a whole warp, one lane may have to act for another that is not running. `before_any_may_end` lets all
// lanes see what the block's first thread has written. `ends_first_thread` tells one thread that it is about to end that thread.
#ifdef XP_HIP
XP_FN void before_any_may_end() { sync(); }
XP_FN bool ends_first_thread() { return threadIdx.x == __builtin_ctzll(native::active_lanes()); }
#else
XP_FN void before_any_may_end() {}
XP_FN bool ends_first_thread() { return threadIdx.x == 0; }
#endif

} }
