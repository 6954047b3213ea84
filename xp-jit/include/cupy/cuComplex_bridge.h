// The names of <cuComplex.h>, for complex<T>. `RawModule::translate_cucomplex` puts this header in
// that one's place.
#pragma once
#include <xp/complex.cuh>

#define cuFloatComplex thrust::complex<float>
#define cuDoubleComplex thrust::complex<double>
#define cuComplex cuFloatComplex

#define make_cuFloatComplex cuFloatComplex
#define make_cuDoubleComplex cuDoubleComplex
#define make_cuComplex cuFloatComplex
#define cuComplexDoubleToFloat cuFloatComplex
#define cuComplexFloatToDouble cuDoubleComplex

#define cuCreal thrust::real
#define cuCimag thrust::imag
#define cuConj thrust::conj
#define cuCabs thrust::abs
#define cuCadd(z, w) ((z) + (w))
#define cuCsub(z, w) ((z) - (w))
#define cuCmul(z, w) ((z) * (w))
#define cuCdiv(z, w) ((z) / (w))
#define cuCfma(z, w, sum) ((z) * (w) + (sum))

#define cuCrealf cuCreal
#define cuCimagf cuCimag
#define cuConjf cuConj
#define cuCabsf cuCabs
#define cuCaddf cuCadd
#define cuCsubf cuCsub
#define cuCmulf cuCmul
#define cuCdivf cuCdiv
#define cuCfmaf cuCfma
