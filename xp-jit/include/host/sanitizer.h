// A misaligned access ruins a GPU's context, and x86 lets most of them pass. The compiler's
// -fsanitize=alignment finds them, and calls this in place of its own library.
#pragma once

namespace xp { namespace host {

struct Access {
    const char* file;
    unsigned line, column;
    const struct { unsigned short kind, detail; char name[1]; }* type;
    unsigned char log_alignment;
};

int format(char* text, size_t room, const char* pattern, ...) __asm__("snprintf");

} }

#ifdef XP_CHECKS_ALIGNMENT
extern "C" [[noreturn]] void __ubsan_handle_type_mismatch_v1_abort(void* data, void* address) {
    const auto& access = *(const xp::host::Access*)data;
    const size_t alignment = (size_t)1 << access.log_alignment;
    char message[400];
    xp::host::format(message, sizeof message,
                     "misaligned access to %s, %zu bytes past a multiple of %zu", access.type->name,
                     (size_t)address % alignment, alignment);
    xp::host::fail(message, access.file, access.line);
}
#endif

// See GCC_FLAGS in compile/host/mod.rs.
extern "C" [[noreturn]] void __ubsan_handle_builtin_unreachable(void* data) {
    const auto& place = *(const xp::host::Access*)data;
    xp::host::fail("code that was declared unreachable was reached", place.file, place.line);
}
