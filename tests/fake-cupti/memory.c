/* The driver's allocations, copies and memsets. They wait as the real ones were measured to. Only
 * addresses are handed out: no memory lies behind them, pinned memory included. */
#include "tests/fake-cupti/fake.h"

#include <pthread.h>
#include <stdlib.h>

#define TRACED(...) FAKE_TRACED(DRIVER, __VA_ARGS__)
#define KIND(name) CUPTI_ACTIVITY_MEMORY_KIND_##name

enum {
    ALIGNMENT = 512,
    BYTES_PER_NS = 20,
    COPY_NS = 2000,
    STAGED_BYTES = 1 << 20
};

struct fake_block {
    uint64_t start, bytes;
    unsigned kind;
    bool pooled;
    CUcontext context;
    struct fake_block *next;
    bool stream_ordered;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fake_block *blocks;
static uint64_t used[FAKE_DEVICES];

static bool on_device(unsigned kind)
{
    return kind == KIND(DEVICE) || kind == KIND(ARRAY);
}

uint64_t fake_used_bytes(int device)
{
    unsigned flags;
    int active;
    cuDevicePrimaryCtxGetState(device, &flags, &active);
    pthread_mutex_lock(&lock);
    uint64_t bytes = used[device];
    pthread_mutex_unlock(&lock);
    return bytes + fake_charged_bytes(device) + (active ? (uint64_t)FAKE_CONTEXT_MIB << 20 : 0);
}

/* `*address` is 0 for the stand-in to choose. It follows the newest live block, so that a freed
 * address is soon handed out again. */
static CUresult add(void *address, uint64_t bytes, unsigned kind, bool pooled)
{
    static uint64_t highest = UINT64_C(0x200000000000);
    uint64_t *start = address;
    CUcontext context = fake_context();
    if (!bytes)
        return CUDA_SUCCESS;
    if (bytes + (on_device(kind) ? fake_used_bytes(context->device) : 0) > (uint64_t)FAKE_MEMORY_MIB
                                                                               << 20)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct fake_block *block = malloc(sizeof *block);
    pthread_mutex_lock(&lock);
    if (!*start) {
        const struct fake_block *top = blocks;
        while (top && top->start >> 44 != highest >> 44)
            top = top->next;
        *start = top ? (top->start + top->bytes + ALIGNMENT - 1) & -(uint64_t)ALIGNMENT : highest;
    }
    *block = (struct fake_block){*start, bytes, kind, pooled, context, blocks, false};
    blocks = block;
    used[context->device] += on_device(kind) ? bytes : 0;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUresult allocate(void *address, uint64_t bytes, unsigned kind, bool pooled)
{
    uint64_t start = 0;
    if (!pooled)
        fake_unsafe_call();
    CUresult result = add(&start, bytes, kind, pooled);
    __builtin_memcpy(address, &start, sizeof start);
    return result;
}

static void unlink_block(struct fake_block **link)
{
    struct fake_block *block = *link;
    used[block->context->device] -= on_device(block->kind) ? block->bytes : 0;
    if (block->stream_ordered)
        fake_pool_change(block->context->device, -(int64_t)block->bytes, false);
    *link = block->next;
    free(block);
}

static struct fake_block **find(uint64_t address)
{
    struct fake_block **link = &blocks;
    while (*link && address - (*link)->start >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

static struct fake_block block_at(uint64_t address)
{
    pthread_mutex_lock(&lock);
    const struct fake_block *found = *find(address);
    struct fake_block block = found ? *found : (struct fake_block){.kind = KIND(PAGEABLE)};
    pthread_mutex_unlock(&lock);
    return block;
}

static CUresult release(uint64_t address, bool waits)
{
    struct fake_block block = block_at(address);
    if (!address || block.start != address)
        return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    if (waits && !block.pooled)
        fake_wait_for_device();
    pthread_mutex_lock(&lock);
    unlink_block(find(address));
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

void fake_free_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct fake_block **link = &blocks; *link;)
        if ((*link)->context == context && !(*link)->pooled)
            unlink_block(link);
        else
            link = &(*link)->next;
    pthread_mutex_unlock(&lock);
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    TRACED(cuMemAlloc_v2, allocate(dptr, bytesize, KIND(DEVICE), false), dptr, bytesize);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned ElementSizeBytes)
{
    *pPitch = (WidthInBytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    TRACED(cuMemAllocPitch_v2, allocate(dptr, *pPitch * Height, KIND(DEVICE), false), dptr, pPitch,
           WidthInBytes, Height, ElementSizeBytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    TRACED(cuMemAllocManaged, allocate(dptr, bytesize, KIND(MANAGED), false), dptr, bytesize,
           flags);
}

static CUresult allocate_from_pool(CUdeviceptr *address, uint64_t bytes)
{
    if (!fake_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = allocate(address, bytes, KIND(DEVICE), true);
    pthread_mutex_lock(&lock);
    struct fake_block *block = *find(*address);
    if (block) {
        block->stream_ordered = true;
        fake_pool_change(block->context->device, (int64_t)bytes, false);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    TRACED(cuMemAllocAsync, allocate_from_pool(dptr, bytesize), dptr, bytesize, hStream);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    TRACED(cuMemHostAlloc, allocate((void *)pp, bytesize, KIND(PINNED), false), pp, bytesize,
           Flags);
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags)
{
    TRACED(cuMemHostRegister_v2, add(&(uint64_t){(uintptr_t)p}, bytesize, KIND(PINNED), false), p,
           bytesize, Flags);
}

/* Only of floats. */
CUresult cuArray3DCreate_v2(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    size_t bytes = pAllocateArray->Width * pAllocateArray->Height * sizeof(float);
    TRACED(cuArray3DCreate_v2, allocate((void *)pHandle, bytes, KIND(ARRAY), false), pHandle,
           pAllocateArray);
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    TRACED(cuMemFree_v2, release(dptr, true), dptr);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    TRACED(cuMemFreeAsync, release(dptr, false), dptr, hStream);
}

CUresult cuMemFreeHost(void *p)
{
    TRACED(cuMemFreeHost, release((uintptr_t)p, true), p);
}

CUresult cuMemHostUnregister(void *p)
{
    TRACED(cuMemHostUnregister, release((uintptr_t)p, true), p);
}

CUresult cuArrayDestroy(CUarray hArray)
{
    TRACED(cuArrayDestroy, release((uintptr_t)hArray, true), hArray);
}

/* The stand-in charges physical memory until it is released, mapped or not. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    TRACED(cuMemCreate, allocate(handle, size, KIND(DEVICE), true), handle, size, prop, flags);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    TRACED(cuMemRelease, release(handle, false), handle);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    TRACED(cuMemMap, CUDA_SUCCESS, ptr, size, offset, handle, flags);
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    TRACED(cuMemUnmap, CUDA_SUCCESS, ptr, size);
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
    *total = (size_t)FAKE_MEMORY_MIB << 20;
    TRACED(cuMemGetInfo_v2, (*free = *total - fake_used_bytes(fake_context()->device), 0), free,
           total);
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    struct fake_block block = block_at(ptr);
    for (unsigned i = 0; i < numAttributes; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)data[i] = block.kind == KIND(PAGEABLE) ? 0
                                   : block.kind == KIND(PINNED) ? CU_MEMORYTYPE_HOST
                                                                : CU_MEMORYTYPE_DEVICE;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)data[i] = block.context ? block.context->device : -2;
        else
            *(uint64_t *)data[i] =
                attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? block.bytes : block.start;
    TRACED(cuPointerGetAttributes, CUDA_SUCCESS, numAttributes, attributes, data, ptr);
}

static CUresult copy(uint64_t to, uint64_t from, size_t bytes, CUstream stream, bool is_async)
{
    unsigned source = block_at(from).kind, target = block_at(to).kind;
    int64_t end =
        fake_submit(stream, (struct fake_op){.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                             .duration_ns = COPY_NS + (int64_t)bytes / BYTES_PER_NS,
                                             .bytes = bytes,
                                             .source = source,
                                             .target = target});
    bool waits =
        is_async ? target == KIND(PAGEABLE) || (source == KIND(PAGEABLE) && bytes > STAGED_BYTES)
                 : !on_device(source) || !on_device(target);
    return fake_wait_until(waits ? end : 0);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    TRACED(cuMemcpy, copy(dst, src, ByteCount, NULL, false), dst, src, ByteCount);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    TRACED(cuMemcpyAsync, copy(dst, src, ByteCount, hStream, true), dst, src, ByteCount, hStream);
}

static CUresult set(uint64_t address, size_t bytes, CUstream stream, bool is_async)
{
    if (!fake_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    unsigned target = block_at(address).kind;
    int64_t end = fake_submit(stream, (struct fake_op){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                                       .duration_ns = COPY_NS,
                                                       .bytes = bytes,
                                                       .target = target});
    return fake_wait_until(!is_async && target == KIND(PINNED) ? end : 0);
}

CUresult cuMemsetD8_v2(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    TRACED(cuMemsetD8_v2, set(dstDevice, N, NULL, false), dstDevice, uc, N);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    TRACED(cuMemsetD8Async, set(dstDevice, N, hStream, true), dstDevice, uc, N, hStream);
}

#if CUDA_VERSION >= 13000
CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                               unsigned flags, CUstream hStream)
{
    TRACED(cuMemPrefetchAsync_v2, CUDA_SUCCESS, devPtr, count, location, flags, hStream);
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                        CUmemLocation location)
{
    TRACED(cuMemAdvise_v2, CUDA_SUCCESS, devPtr, count, advice, location);
}
#else
CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUdevice dstDevice, CUstream hStream)
{
    TRACED(cuMemPrefetchAsync, CUDA_SUCCESS, devPtr, count, dstDevice, hStream);
}

CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUdevice device)
{
    TRACED(cuMemAdvise, CUDA_SUCCESS, devPtr, count, advice, device);
}
#endif
