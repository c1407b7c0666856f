/* Stand-ins for PyTorch's libc10 and libc10_cuda, with the real names of the two reports. */
#ifndef GT_TESTS_POOLS_C10_H
#define GT_TESTS_POOLS_C10_H

#include <stddef.h>
#include <stdint.h>

struct device {
    int8_t type, index;
};

void report_usage(
    void *address, int64_t change, size_t used, size_t reserved,
    struct device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_refusal(int64_t bytes, size_t used, size_t reserved, struct device device) __asm__(
    "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");
/* The sum of what the two were told, to show that they still hear of everything. */
int64_t reported_bytes(void);

/* Each block has a segment of its own, a multiple of 2 MiB, which is kept when it is freed. */
void *cache_allocate(size_t bytes);
void cache_free(void *address);
void cache_empty(void);
void cache_limit(size_t bytes);

#endif
