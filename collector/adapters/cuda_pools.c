/* What CUDA's stream-ordered pools have reserved, and the memory that it keeps for graphs. Pools
 * grow in allocations and shrink in synchronizations, so the driver is asked after those. */
#include "collector/adapters/pool.h"
#include "collector/adapters/readings.h"
#include "collector/inject/driver.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cuda_pool {
    struct gt_pool pool;
    CUmemoryPool handle;
    struct cuda_pool *next;
};

static struct {
    CUresult (*get_current)(CUmemoryPool *, CUdevice);
    CUresult (*get_default)(CUmemoryPool *, CUdevice);
    CUresult (*get_attribute)(CUmemoryPool, CUmemPool_attribute, void *);
    CUresult (*get_graph_attribute)(CUdevice, CUgraphMem_attribute, void *);
} driver;

/* Held while the driver is asked, so that no pool is destroyed meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cuda_pool *_Atomic pools;
static CUmemoryPool current[GT_ADAPTER_DEVICES];
static struct gt_pool graph_pools[GT_ADAPTER_DEVICES];
static atomic_bool has_graphs[GT_ADAPTER_DEVICES];

static void start(void)
{
#define RESOLVE(member, name) driver.member = (__typeof__(driver.member))gt_driver_function(name)
    RESOLVE(get_current, "cuDeviceGetMemPool");
    RESOLVE(get_default, "cuDeviceGetDefaultMemPool");
    RESOLVE(get_attribute, "cuMemPoolGetAttribute");
    RESOLVE(get_graph_attribute, "cuDeviceGetGraphMemAttribute");
}

static struct cuda_pool *find(CUmemoryPool handle)
{
    struct cuda_pool *known = pools;
    while (known && known->handle != handle)
        known = known->next;
    return known;
}

static void define(struct cuda_pool *known, int device, bool is_current, uint32_t stack)
{
    static unsigned made;
    CUmemoryPool default_pool = NULL;
    char name[32] = "CUDA's default pool";
    if (!known->pool.id && (driver.get_default(&default_pool, device) != CUDA_SUCCESS ||
                            default_pool != known->handle))
        snprintf(name, sizeof name, "CUDA pool %u", ++made);
    struct gt_wire_pool record = {.address = (uintptr_t)known->handle,
                                  .stack = stack,
                                  .device = device,
                                  .kind = GT_POOL_CUDA,
                                  .is_current = is_current};
    gt_pool_define(&known->pool, &record, name);
}

/* `handle` is NULL for the device's current pool. A pool on the host has device -1, and is only
 * remembered so as not to be taken for a GPU's. */
static void meet(CUmemoryPool handle, int device, uint32_t stack)
{
    bool is_current = !handle;
    if (is_current && driver.get_current(&handle, device) != CUDA_SUCCESS)
        return;
    struct cuda_pool *known = find(handle);
    if (known && (!is_current || current[device] == handle))
        return;
    if (!known && (known = calloc(1, sizeof *known))) {
        known->handle = handle;
        known->next = pools;
        pools = known;
    }
    if (known && device >= 0)
        define(known, device, is_current, stack);
    if (is_current)
        current[device] = handle;
}

static void update(struct gt_pool *pool, uint64_t used, uint64_t reserved)
{
    static int64_t totals[GT_ADAPTER_DEVICES], highs[GT_ADAPTER_DEVICES];
    int64_t total = totals[pool->device] += (int64_t)reserved - pool->reserved_bytes;
    gt_readings_pool_changed(pool->device, total > highs[pool->device]);
    if (total > highs[pool->device])
        highs[pool->device] = total;
    pool->used_bytes = (int64_t)used;
    pool->reserved_bytes = (int64_t)reserved;
    gt_pool_sample(pool);
}

static void forget(CUmemoryPool handle)
{
    struct cuda_pool *gone = find(handle), *previous = pools;
    if (!gone)
        return;
    while (previous != gone && previous->next != gone)
        previous = previous->next;
    if (previous == gone)
        pools = gone->next;
    else
        previous->next = gone->next;
    for (int device = 0; device < GT_ADAPTER_DEVICES; device++)
        current[device] = current[device] == handle ? NULL : current[device];
    if (gone->pool.id)
        update(&gone->pool, 0, 0);
    free(gone);
}

static void look_at_pools(bool refused)
{
    for (struct cuda_pool *known = pools; known; known = known->next) {
        cuuint64_t used, reserved;
        if (known->pool.id &&
            driver.get_attribute(known->handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved) ==
                CUDA_SUCCESS &&
            (refused || (int64_t)reserved != known->pool.reserved_bytes) &&
            driver.get_attribute(known->handle, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used) ==
                CUDA_SUCCESS)
            update(&known->pool, used, reserved);
    }
}

static void define_graph_pool(int device)
{
    struct gt_wire_pool record = {
        .address = GT_WIRE_GRAPH_POOL(device), .device = device, .kind = GT_POOL_CUDA};
    if (!graph_pools[device].id)
        gt_pool_define(&graph_pools[device], &record, GT_GRAPH_POOL_NAME);
}

static void look_at_graphs(int device)
{
    struct gt_pool *pool = &graph_pools[device];
    cuuint64_t used, reserved;
    if (driver.get_graph_attribute(device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved) !=
            CUDA_SUCCESS ||
        (int64_t)reserved == pool->reserved_bytes ||
        driver.get_graph_attribute(device, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used) !=
            CUDA_SUCCESS)
        return;
    define_graph_pool(device);
    update(pool, used, reserved);
}

static bool is_usable(void)
{
    return driver.get_current && driver.get_default && driver.get_attribute &&
           driver.get_graph_attribute;
}

static bool is_captured(const struct gt_hook_call *call)
{
    void *const *arguments = call->parameters;
    void *stream = arguments ? arguments[strstr(call->name, "FromPool") ? 3 : 2] : NULL;
    if (!stream && call->call->flags & GT_WIRE_PER_THREAD)
        stream = CU_STREAM_PER_THREAD;
    /* The legacy stream is never captured, and asking about it can spoil another's capture. */
    return stream && stream != CU_STREAM_LEGACY && gt_driver_is_capturing(stream);
}

static void before(const struct gt_hook_call *call)
{
    bool destroys = call->cause == GT_HOOK_POOL && call->parameters &&
                    strcmp(call->name, "cuMemPoolDestroy") == 0;
    bool adds_node = call->cause == GT_HOOK_POOL && strstr(call->name, "AllocNode");
    bool allocates = adds_node || (call->cause == GT_HOOK_ALLOCATE && strstr(call->name, "Async"));
    if (!destroys && !(allocates && is_usable() && gt_adapter_knows_device(call->device)))
        return;
    pthread_mutex_lock(&lock);
    if (destroys)
        forget(*(const CUmemoryPool *)call->parameters);
    else if (adds_node || is_captured(call))
        define_graph_pool(call->device);
    else
        meet((CUmemoryPool)call->call->handle, call->device, call->call->stack);
    pthread_mutex_unlock(&lock);
}

/* A pool of the program's own is met where it is made, which tells its device and its line. */
static void meet_new(const struct gt_hook_call *call)
{
    const struct {
        CUmemoryPool *pool;
        const CUmemPoolProps *properties;
    } *made = call->parameters;
    if (!made)
        return;
    CUmemLocation place = made->properties->location;
    bool on_gpu = place.type == CU_MEM_LOCATION_TYPE_DEVICE && gt_adapter_knows_device(place.id);
    meet(*made->pool, on_gpu ? place.id : -1, call->call->stack);
}

static void after(const struct gt_hook_call *call)
{
    if (!is_usable() || !call->name || call->cause == GT_HOOK_CONTEXT)
        return;
    bool has_device = gt_adapter_knows_device(call->device);
    if (has_device && call->cause == GT_HOOK_OBJECT && strstr(call->name, "Graph"))
        has_graphs[call->device] = true;
    bool makes = call->cause == GT_HOOK_POOL && call->result == CUDA_SUCCESS &&
                 strcmp(call->name, "cuMemPoolCreate") == 0;
    /* Most graphs have no memory of their own, and must not slow every synchronize. */
    bool graphs = has_device && has_graphs[call->device] &&
                  (call->cause != GT_HOOK_SYNCHRONIZE || graph_pools[call->device].id);
    if (!pools && !makes && !graphs)
        return;
    pthread_mutex_lock(&lock);
    if (makes)
        meet_new(call);
    if (has_device)
        look_at_pools(call->cause == GT_HOOK_ALLOCATE && call->result == CUDA_ERROR_OUT_OF_MEMORY);
    if (graphs)
        look_at_graphs(call->device);
    pthread_mutex_unlock(&lock);
}

const struct gt_hooks gt_cuda_pool_hooks = {.start = start, .before = before, .after = after};
