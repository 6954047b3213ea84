// Stands in for NVIDIA's driver, as far as choosing a device goes: it has one GPU, and runs nothing.
#include <stdlib.h>

static int setting(const char* name) { return atoi(getenv(name)); }

int cuDriverGetVersion(int* version) { *version = setting("TEST_DRIVER"); return 0; }
int cuInit() { return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGet(int* device) { *device = 0; return 0; }
int cuDeviceGetAttribute(int* value, int which) {
    enum { MAJOR = 75, MINOR = 76 };
    *value = which == MAJOR ? setting("TEST_ARCH") / 10 : which == MINOR ? setting("TEST_ARCH") % 10 : 1;
    return 0;
}
int cuMemHostAlloc(void** memory, size_t size) { *memory = aligned_alloc(4096, (size + 4095) & ~4095); return 0; }
int cuMemPoolSetAttribute() { return 0; }

#define GIVES_HANDLE(name) int name(void** handle) { *handle = (void*)64; return 0; }
GIVES_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_HANDLE(cuCtxGetCurrent)
GIVES_HANDLE(cuMemPoolCreate)
GIVES_HANDLE(cuStreamCreate)
