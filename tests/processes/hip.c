// Stands in for AMD's HIP run time and for hiprtc, on top of whatever libcuda.so.1 and NVRTC are at hand: driver.c, or a real
// GPU's. It plays a card with wavefronts of 32, whose binaries are NVIDIA's. So it tries xp's back end for HIP, and not the
// code that hiprtc would make. hip/sys/tests.rs compares the bindings with the real header.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void* Handle;

static void* symbol(const char* library, const char* name) {
    void* const found = dlsym(dlopen(library, RTLD_NOW), name);
    if (!found) fprintf(stderr, "%s has no %s\n", library, name), abort();
    return found;
}
#define CALL(library, name) ({ static int (*function)(); function ? function : (function = symbol(library, #name)); })
#define CU(name) CALL("libcuda.so.1", name)
#define RTC(name) CALL(getenv("TEST_NVRTC"), name)

// HIP has a current device, where CUDA has a current context.
static __thread int current = -1;
int hipSetDevice(int device) {
    Handle context;
    CU(cuInit)(0);
    const int code = CU(cuDevicePrimaryCtxRetain)(&context, device);
    return code ? code : (current = device, CU(cuCtxSetCurrent)(context));
}
int hipGetDevice(int* device) { return current < 0 && hipSetDevice(0) ? 101 : (*device = current, 0); }
int hipGetDeviceCount(int* count) { return CU(cuInit)(0) ? 100 : CU(cuDeviceGetCount)(count); }
int hipRuntimeGetVersion(int* version) { *version = 60300000; return 0; }

int hipDeviceGetAttribute(int* value, int which, int device) {
    enum { L2 = 19, PROCESSORS = 63, SHARED = 74, WARP = 87 };
    if (which == SHARED || which == WARP) return *value = which == WARP ? 32 : 48 << 10, 0;
    return which == L2 || which == PROCESSORS ? CU(cuDeviceGetAttribute)(value, which == L2 ? 38 : 16, device) : 1;
}
int hipGetDevicePropertiesR0600(char* properties, int device) {
    const char* const architecture = getenv("TEST_ARCHITECTURE");
    memset(properties, 0, 1472);
    strcpy(properties, "A stand-in"), strcpy(properties + 1160, architecture ? architecture : "gfx1100:xnack-");
    return 0;
}
int hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    Handle context;
    CU(cuDevicePrimaryCtxRetain)(&context, peer);
    return CU(cuCtxEnablePeerAccess)(context, flags);
}

// These have the same parameters in both, all of which are passed in registers.
#define SAME(name, other) \
    int name(Handle a, Handle b, Handle c, Handle d) { return other(a, b, c, d); }
SAME(hipDrvGetErrorString, CU(cuGetErrorString)) SAME(hipDeviceCanAccessPeer, CU(cuDeviceCanAccessPeer))
SAME(hipThreadExchangeStreamCaptureMode, CU(cuThreadExchangeStreamCaptureMode)) SAME(hipDeviceSynchronize, CU(cuCtxSynchronize))
SAME(hipMemGetInfo, CU(cuMemGetInfo_v2)) SAME(hipMalloc, CU(cuMemAlloc_v2)) SAME(hipFree, CU(cuMemFree_v2))
SAME(hipHostFree, CU(cuMemFreeHost)) SAME(hipMemsetAsync, CU(cuMemsetD8Async))
SAME(hipStreamCreateWithFlags, CU(cuStreamCreate)) SAME(hipStreamDestroy, CU(cuStreamDestroy_v2))
SAME(hipStreamQuery, CU(cuStreamQuery)) SAME(hipStreamSynchronize, CU(cuStreamSynchronize))
SAME(hipStreamWaitEvent, CU(cuStreamWaitEvent)) SAME(hipStreamIsCapturing, CU(cuStreamIsCapturing))
SAME(hipEventCreateWithFlags, CU(cuEventCreate)) SAME(hipEventDestroy, CU(cuEventDestroy_v2))
SAME(hipEventRecord, CU(cuEventRecord)) SAME(hipEventQuery, CU(cuEventQuery))
SAME(hipEventSynchronize, CU(cuEventSynchronize)) SAME(hipEventElapsedTime, CU(cuEventElapsedTime))
SAME(hipModuleUnload, CU(cuModuleUnload)) SAME(hipModuleGetFunction, CU(cuModuleGetFunction))
SAME(hipModuleGetGlobal, CU(cuModuleGetGlobal_v2)) SAME(hipFuncGetAttribute, CU(cuFuncGetAttribute))
SAME(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, CU(cuOccupancyMaxActiveBlocksPerMultiprocessor))

// It insists on the flags for portable, mapped and coherent pages, and on the default kind of copy.
int hipHostMalloc(Handle* memory, size_t size, unsigned flags) { return flags == 0x40000003 ? CU(cuMemHostAlloc)(memory, size, 3) : 1; }
int hipMemcpyAsync(Handle to, Handle from, size_t size, int kind, Handle stream) {
    return kind == 4 ? CU(cuMemcpyAsync)(to, from, size, stream) : 1;
}
int hipModuleLoadData(Handle* module, Handle image) { return CU(cuModuleLoadDataEx)(module, image, 0, NULL, NULL); }

static int launch(Handle function, const unsigned* sizes, Handle stream, Handle params, unsigned is_cooperative) {
    struct { uint64_t id; unsigned value[16]; } cooperative = {2, {1}};
    struct { unsigned sizes[7]; Handle stream, attributes; unsigned count; } config = {{0}, stream, &cooperative, is_cooperative};
    memcpy(config.sizes, sizes, sizeof config.sizes);
    return CU(cuLaunchKernelEx)(&config, function, params, NULL);
}
#define LAUNCH(name, is_cooperative)                                                                                      \
    int name(Handle function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth,        \
             unsigned shared, Handle stream, Handle params) {                                                             \
        return launch(function, (unsigned[]){x, y, z, width, height, depth, shared}, stream, params, is_cooperative);     \
    }
LAUNCH(hipModuleLaunchKernel, 0) LAUNCH(hipModuleLaunchCooperativeKernel, 1)

SAME(hiprtcVersion, RTC(nvrtcVersion)) SAME(hiprtcDestroyProgram, RTC(nvrtcDestroyProgram))
SAME(hiprtcAddNameExpression, RTC(nvrtcAddNameExpression)) SAME(hiprtcGetLoweredName, RTC(nvrtcGetLoweredName))
SAME(hiprtcGetProgramLogSize, RTC(nvrtcGetProgramLogSize)) SAME(hiprtcGetProgramLog, RTC(nvrtcGetProgramLog))
SAME(hiprtcGetCodeSize, RTC(nvrtcGetCUBINSize)) SAME(hiprtcGetCode, RTC(nvrtcGetCUBIN))
int hiprtcCreateProgram(Handle program, Handle source, Handle name, int count, Handle texts, Handle names) {
    return RTC(nvrtcCreateProgram)(program, source, name, count, texts, names);
}

// Of clang's options only the standard is kept. So the header that gives AMD's compiler CUDA's functions is left out.
int hiprtcCompileProgram(Handle program, int count, const char** given) {
    const char* const target = getenv("TEST_NVRTC_TARGET");
    const char* options[] = {target ? target : "-arch=sm_90", "-default-device", "-std=c++17", "--no-cache"};
    for (int k = 0; k < count; ++k) {
        if (!strncmp(given[k], "-std=", 5)) options[2] = given[k];
    }
    int major, minor;
    RTC(nvrtcVersion)(&major, &minor);
    // Some copies of NVRTC find this part of themselves only if it is loaded already.
    char builtins[4096];
    const char* const path = getenv("TEST_NVRTC");
    snprintf(builtins, sizeof builtins, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(strrchr(path, '/') - path), path, major, minor);
    dlopen(builtins, RTLD_NOW);
    // From 12.9 on, NVRTC would reach for the driver's cache, which driver.c does not have.
    return RTC(nvrtcCompileProgram)(program, 100 * major + minor >= 1209 ? 4 : 3, options);
}
