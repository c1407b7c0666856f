/* What the driver charges beside allocations: code, kernel stacks, CUPTI's buffers, and what each
 * device's stream-ordered pool has reserved. */
#include "tests/fake-cupti/fake.h"

#include <pthread.h>

enum {
    POOL_GRANULE = 32 << 20,
    DEFAULT_STACK = 1024,
    RESIDENT_THREADS = 132 * 2048
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUmemPoolHandle_st {
    uint64_t used, reserved;
} pools[FAKE_DEVICES];
static _Atomic int64_t charges[FAKE_DEVICES], extra_stack[FAKE_DEVICES];

void fake_charge(int device, int64_t bytes)
{
    charges[device] += bytes;
}

void fake_set_stack(uint64_t bytes)
{
    extra_stack[fake_context()->device] = (int64_t)bytes - DEFAULT_STACK;
}

void fake_reset_charges(int device)
{
    charges[device] = extra_stack[device] = 0;
}

uint64_t fake_charged_bytes(int device)
{
    pthread_mutex_lock(&lock);
    uint64_t idle = pools[device].reserved - pools[device].used;
    pthread_mutex_unlock(&lock);
    return idle + (uint64_t)(charges[device] + extra_stack[device] * RESIDENT_THREADS);
}

void fake_pool_change(int device, int64_t bytes, bool trims)
{
    pthread_mutex_lock(&lock);
    struct CUmemPoolHandle_st *pool = &pools[device];
    pool->used += (uint64_t)bytes;
    if (trims || pool->used > pool->reserved)
        pool->reserved = (pool->used + POOL_GRANULE - 1) / POOL_GRANULE * POOL_GRANULE;
    pthread_mutex_unlock(&lock);
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
    if (limit != CU_LIMIT_STACK_SIZE || !fake_context())
        return CUDA_ERROR_INVALID_VALUE;
    *pvalue = (size_t)(DEFAULT_STACK + extra_stack[fake_context()->device]);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    *pool = &pools[dev];
    fake_unsafe_call();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    return cuDeviceGetMemPool(pool_out, dev);
}

/* Graphs are charged nothing. */
CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value)
{
    (void)device, (void)attr;
    *(cuuint64_t *)value = 0;
    fake_unsafe_call();
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    pthread_mutex_lock(&lock);
    *(cuuint64_t *)value = attr == CU_MEMPOOL_ATTR_USED_MEM_CURRENT ? pool->used : pool->reserved;
    pthread_mutex_unlock(&lock);
    fake_unsafe_call();
    return CUDA_SUCCESS;
}
