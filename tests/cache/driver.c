// Stands in for NVIDIA's driver, as far as choosing a device goes: it runs nothing.
// It has a GPU of the architecture TEST_ARCH, and a second one if TEST_SECOND_ARCH is set.
#include <stdlib.h>

static int setting(const char* name) { return atoi(getenv(name)); }

int cuDriverGetVersion(int* version) { *version = setting("TEST_DRIVER"); return 0; }
int cuInit() { return 0; }
int cuDeviceGetCount(int* count) { *count = getenv("TEST_SECOND_ARCH") ? 2 : 1; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
    enum { MAJOR = 75, MINOR = 76 };
    int arch = setting(device == 0 ? "TEST_ARCH" : "TEST_SECOND_ARCH");
    *value = which == MAJOR ? arch / 10 : which == MINOR ? arch % 10 : 1;
    return 0;
}
int cuDeviceGetName() { return 0; }
int cuMemGetInfo_v2() { return 0; }
int cuMemHostAlloc(void** memory, size_t size) { *memory = aligned_alloc(4096, (size + 4095) & ~4095); return 0; }
int cuMemPoolSetAttribute() { return 0; }

#define GIVES_HANDLE(name) int name(void** handle) { *handle = (void*)64; return 0; }
GIVES_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_HANDLE(cuCtxGetCurrent)
GIVES_HANDLE(cuMemPoolCreate)
GIVES_HANDLE(cuStreamCreate)
