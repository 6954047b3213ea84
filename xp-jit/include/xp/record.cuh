// Where a kernel reports a failed check to the host. It mirrors the struct in xp-device/src/checks/record.rs.
//
// A check that fails goes through a function that is not inlined, and has `report_failure` in its name. The
// host looks for that name in a binary (xp-device's backend/cuda/device.rs), to learn whether any check is left in it.
#pragma once

namespace xp {

struct Record {
    enum : unsigned { empty, claimed, written };
    unsigned state;
    unsigned site;
    unsigned block[3], thread[3];
    unsigned long long payload[32];
    alignas(16) char sink[256];
    // Null, or a number whose change tells later work on the GPU that some check has failed.
    volatile unsigned* alarm;

    // Only the first failure is kept. What the words mean is up to the site.
    __device__ __forceinline__ void report(unsigned site, const unsigned long long* words, int count) volatile {
        if (state != empty || atomicCAS((unsigned*)&state, empty, claimed) != empty) return;
        this->site = site;
        for (int k = 0; k < count; ++k) payload[k] = words[k];
        block[0] = blockIdx.x, block[1] = blockIdx.y, block[2] = blockIdx.z;
        thread[0] = threadIdx.x, thread[1] = threadIdx.y, thread[2] = threadIdx.z;
        if (volatile unsigned* const count = alarm) *count = *count + 1;
        __threadfence_system();
        state = written;
    }
};

}  // namespace xp
