// <cstdint> and <stdint.h>.
#pragma once
#include <std/core/integers.h>
#include <std/cstddef.h>

#define XP_TWINS(name) using ::name##_t; using ::u##name##_t;
#define XP_WIDTH(bits) XP_TWINS(int##bits) XP_TWINS(int_least##bits) XP_TWINS(int_fast##bits)
namespace std {
XP_WIDTH(8) XP_WIDTH(16) XP_WIDTH(32) XP_WIDTH(64) XP_TWINS(intptr) XP_TWINS(intmax)
}
#undef XP_WIDTH
#undef XP_TWINS
