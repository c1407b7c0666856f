#include "tests/pools/c10.h"

#include <cuda_runtime_api.h>

enum {
    SEGMENTS = 256,
    GRANULE = 2 << 20
};

static struct segment {
    void *address;
    size_t bytes, used;
} segments[SEGMENTS];
static size_t used, reserved, limit = SIZE_MAX;

static struct device device(void)
{
    int index;
    cudaGetDevice(&index);
    return (struct device){1, (int8_t)index};
}

static struct segment *segment_for(size_t bytes)
{
    struct segment *unused = NULL;
    for (struct segment *segment = segments; segment < segments + SEGMENTS; segment++) {
        if (segment->bytes >= bytes && !segment->used)
            return segment;
        unused = segment->bytes ? unused : segment;
    }
    bytes = (bytes + GRANULE - 1) / GRANULE * GRANULE;
    if (!unused || reserved + bytes > limit || cudaMalloc(&unused->address, bytes) != cudaSuccess)
        return NULL;
    reserved += unused->bytes = bytes;
    return unused;
}

void *cache_allocate(size_t bytes)
{
    struct device current = device();
    struct segment *segment = segment_for(bytes);
    if (!segment) {
        cache_empty();
        segment = segment_for(bytes);
    }
    if (!segment) {
        report_refusal((int64_t)bytes, used, reserved, current);
        return NULL;
    }
    used += segment->used = bytes;
    report_usage(segment->address, (int64_t)bytes, used, reserved, current);
    return segment->address;
}

void cache_free(void *address)
{
    for (struct segment *segment = segments; segment < segments + SEGMENTS; segment++)
        if (segment->used && segment->address == address) {
            used -= segment->used;
            report_usage(address, -(int64_t)segment->used, used, reserved, device());
            segment->used = 0;
        }
}

void cache_empty(void)
{
    for (struct segment *segment = segments; segment < segments + SEGMENTS; segment++)
        if (segment->bytes && !segment->used) {
            cudaFree(segment->address);
            reserved -= segment->bytes;
            segment->bytes = 0;
        }
}

void cache_limit(size_t bytes)
{
    limit = bytes;
}
