// Makes a function of floats give the same bits wherever it is called, for a fused function that computes a value in
// several places. A GPU does that by itself.
//
// On the host, the compiler calls a vector form from glibc's libmvec in some loops and the scalar function in others, and
// the two round differently. So the scalar functions and the narrower vector forms are defined here, for this module
// alone. Each fills the widest vector with copies of its arguments, and calls the widest form.
#pragma once

#if defined(XP_HOST) && defined(__x86_64__) && !defined(__clang__) && XP_GLIBC >= 22

// The stack is aligned for the call. `leave` clears the upper halves of the registers, unless the result is there.
#define XP_FORWARD(name, widen, widest, leave) \
    ".p2align 4\n" name ":\n" widen "sub $8, %rsp\ncall " widest "@PLT\nadd $8, %rsp\n" leave "ret\n"

#define XP_TO_YMM "vinsertf128 $1, %xmm0, %ymm0, %ymm0\nvinsertf128 $1, %xmm1, %ymm1, %ymm1\n"
#define XP_TO_ZMM "vinsertf64x4 $1, %ymm0, %zmm0, %zmm0\nvinsertf64x4 $1, %ymm1, %zmm1, %zmm1\n"

// The names of a vector form end in `form`. Its vectors of 128, 256 and 512 bits have the lanes x, y and z.
#if defined(__AVX512F__)
#define XP_FORMS(name, form, kind, x, y, z)                                                                      \
    XP_FORWARD(name, "vbroadcast" #kind " %xmm0, %zmm0\nvbroadcast" #kind " %xmm1, %zmm1\n", "_ZGVeN" z form, "vzeroupper\n") \
    XP_FORWARD("_ZGVbN" x form, XP_TO_YMM XP_TO_ZMM, "_ZGVeN" z form, "vzeroupper\n")                            \
    XP_FORWARD("_ZGVdN" y form, XP_TO_ZMM, "_ZGVeN" z form, "")
#elif defined(__AVX2__)
#define XP_FORMS(name, form, kind, x, y, z)                                                                      \
    XP_FORWARD(name, "vbroadcast" #kind " %xmm0, %ymm0\nvbroadcast" #kind " %xmm1, %ymm1\n", "_ZGVdN" y form, "vzeroupper\n") \
    XP_FORWARD("_ZGVbN" x form, XP_TO_YMM, "_ZGVdN" y form, "vzeroupper\n")
#else
// glibc's forms for AVX alone call those for 128 bits.
#define XP_FILL_ss "shufps $0, %xmm0, %xmm0\nshufps $0, %xmm1, %xmm1\n"
#define XP_FILL_sd "unpcklpd %xmm0, %xmm0\nunpcklpd %xmm1, %xmm1\n"
#define XP_FORMS(name, form, kind, x, y, z) XP_FORWARD(name, XP_FILL_##kind, "_ZGVbN" x form, "")
#endif

#define XP_REPEATABLE(name, arguments)                             \
    asm(".pushsection .text\n"                                     \
        XP_FORMS(#name "f", arguments "_" #name "f", ss, "4", "8", "16") \
        XP_FORMS(#name, arguments "_" #name, sd, "2", "4", "8")    \
        ".popsection");

// These are the functions that host/math.h declares vector forms of.
XP_REPEATABLE(exp, "v") XP_REPEATABLE(log, "v") XP_REPEATABLE(sin, "v") XP_REPEATABLE(cos, "v") XP_REPEATABLE(pow, "vv")
#if XP_GLIBC >= 35
XP_REPEATABLE(exp2, "v") XP_REPEATABLE(expm1, "v") XP_REPEATABLE(log2, "v") XP_REPEATABLE(log10, "v")
XP_REPEATABLE(log1p, "v") XP_REPEATABLE(tan, "v") XP_REPEATABLE(asin, "v") XP_REPEATABLE(acos, "v")
XP_REPEATABLE(atan, "v") XP_REPEATABLE(sinh, "v") XP_REPEATABLE(cosh, "v") XP_REPEATABLE(tanh, "v")
XP_REPEATABLE(asinh, "v") XP_REPEATABLE(acosh, "v") XP_REPEATABLE(atanh, "v") XP_REPEATABLE(erf, "v")
XP_REPEATABLE(erfc, "v") XP_REPEATABLE(cbrt, "v") XP_REPEATABLE(atan2, "vv") XP_REPEATABLE(hypot, "vv")
#endif

#endif
