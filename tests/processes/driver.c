// Stands in for NVIDIA's driver. Its GPUs' memory is the host's, all work is done at once, and kernels
// compute nothing. The variables that begin with `test_` let a test steer it, and see what it was asked.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int test_has_pools = 1, test_is_busy, test_is_capturing, test_launch_code;
int test_enabled_peers, test_waits, test_stream_waits;
int test_modules, test_allocations, test_peers_with_access, test_unrelaxed_calls;

typedef void* Handle;
static Handle new_handle(void) { static uintptr_t last = 64; return (Handle)__sync_add_and_fetch(&last, 64); }
static __thread unsigned capture_mode;

// Counts a call that would ruin a capture in the global mode.
static int hazard(void) { test_unrelaxed_calls += capture_mode != 2; return 0; }

#define SUCCEEDS(name) int name() { return 0; }
#define HAZARD(name) int name() { return hazard(); }
#define MAKES_HANDLE(name) int name(Handle* handle) { *handle = new_handle(); return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuGraphAddDependencies_v2) SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuGraphRetainUserObject)
HAZARD(cuEventSynchronize) HAZARD(cuMemPoolTrimTo)
MAKES_HANDLE(cuMemPoolCreate) MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate)
MAKES_HANDLE(cuModuleGetFunction) MAKES_HANDLE(cuUserObjectCreate)
MAKES_HANDLE(cuGraphAddMemsetNode) MAKES_HANDLE(cuGraphAddMemcpyNode)

int cuDriverGetVersion(int* version) { *version = 13000; return 0; }
int cuGetErrorString(int code, const char** text) { *text = "as the test wished"; return 0; }
int cuDeviceGetCount(int* count) { *count = 3; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceCanAccessPeer(int* can, int device, int peer) { *can = device != 1 && peer != 1; return 0; }
int cuCtxEnablePeerAccess() { return test_enabled_peers++ ? 704 : 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { *free = 1 << 29, *total = 1 << 30; return 0; }
int cuDevicePrimaryCtxRetain(Handle* context) { *context = (Handle)8; return 0; }
int cuCtxGetCurrent(Handle* context) { *context = (Handle)8; return 0; }
int cuDeviceGetAttribute(int* value, int which) {
    enum { MAJOR = 75, MINOR = 76, HAS_POOLS = 115 };
    *value = which == MAJOR ? 9 : which == MINOR ? 0 : which == HAS_POOLS ? test_has_pools : 1;
    return 0;
}
int cuThreadExchangeStreamCaptureMode(unsigned* mode) {
    const unsigned old = capture_mode;
    capture_mode = *mode, *mode = old;
    return 0;
}

static int allocate(void** memory, size_t size) {
    if (size > 1 << 30) return 2;
    __sync_add_and_fetch(&test_allocations, 1);
    *memory = calloc(size, 1);
    return hazard();
}
static int release(void* memory) { __sync_sub_and_fetch(&test_allocations, 1); free(memory); return hazard(); }
int cuMemAlloc_v2(void** memory, size_t size) { return allocate(memory, size); }
int cuMemFree_v2(void* memory) { return release(memory); }
int cuMemAllocFromPoolAsync(void** memory, size_t size) { return test_has_pools ? allocate(memory, size) : 801; }
int cuMemFreeAsync(void* memory) { return test_has_pools ? release(memory) : 801; }
int cuMemHostAlloc(void** memory, size_t size) { *memory = malloc(size); return hazard(); }
int cuMemFreeHost(void* memory) { free(memory); return hazard(); }
int cuMemPoolGetAttribute(Handle pool, int which, uint64_t* value) { *value = 0; return 0; }
int cuMemPoolSetAccess(Handle pool, const int* grant) { test_peers_with_access |= 1 << grant[1]; return 0; }
int cuMemcpyAsync(void* to, const void* from, size_t size) { memmove(to, from, size); return 0; }
int cuMemsetD8Async(void* to, unsigned char value, size_t size) { memset(to, value, size); return 0; }

int cuStreamSynchronize() { return ++test_waits, hazard(); }
int cuStreamWaitEvent() { return ++test_stream_waits, 0; }
int cuStreamQuery() { return hazard() + (test_is_busy ? 600 : 0); }
int cuEventQuery() { return cuStreamQuery(); }
// The stream with the handle 16 is the one that another library captures.
int cuStreamIsCapturing(Handle stream, unsigned* status) { *status = test_is_capturing && stream == (Handle)16; return 0; }
int cuStreamGetCaptureInfo_v2(Handle stream, unsigned* status) { return cuStreamIsCapturing(stream, status); }

int cuModuleLoadDataEx(Handle* module) { __sync_add_and_fetch(&test_modules, 1); *module = new_handle(); return hazard(); }
int cuModuleUnload() { __sync_sub_and_fetch(&test_modules, 1); return hazard(); }
int cuFuncGetAttribute(int* value, int which) { *value = which == 0 ? 1024 : 0; return 0; }

// A Rust kernel's parameter is its record, its first site, its log, and then its arguments. If the first of
// those is BAD, its first check fails.
typedef struct { uint32_t* record; uint32_t site; } Failure;
static Failure failure_of(uint64_t* const* params) {
    const Failure none = {0}, own = {(uint32_t*)params[0][0], (uint32_t)params[0][1]};
    return params[0][3] == 0xbad0bad0bad0bad0 ? own : none;
}
static int report(Failure failure) {
    if (failure.record) failure.record[1] = failure.site, failure.record[0] = 2;
    return 0;
}
int cuLaunchKernelEx(Handle config, Handle function, uint64_t* const* params) {
    return test_launch_code ? test_launch_code : report(failure_of(params));
}

// A graph is the failure of one of its kernels, if any has one.
typedef struct { Handle function; unsigned sizes[7]; uint64_t* const* params; } KernelNode;
int cuGraphCreate(Failure** graph) { *graph = calloc(1, sizeof **graph); return 0; }
int cuGraphAddKernelNode(Handle* node, Failure* graph, Handle after, size_t count, const KernelNode* kernel) {
    if (!graph->record) *graph = failure_of(kernel->params);
    *node = new_handle();
    return 0;
}
int cuGraphInstantiateWithFlags(Failure** compiled, Failure* graph) { *compiled = graph; return 0; }
int cuGraphLaunch(Failure* compiled) { return report(*compiled); }
