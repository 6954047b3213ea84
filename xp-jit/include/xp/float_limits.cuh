// The limits of float and double that a snippet has, and that <cupy/complex.cuh> brings.
#pragma once

#define FLT_MIN 1.17549435082228750797e-38f
#define FLT_MAX 3.40282346638528859812e+38f
#define FLT_EPSILON 1.1920928955078125e-7f
#define FLT_MAX_EXP 128
#define FLT_MANT_DIG 24
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
#define DBL_MAX_EXP 1024
#define DBL_MANT_DIG 53
