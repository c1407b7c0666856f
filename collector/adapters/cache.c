#include "collector/adapters/cache.h"

#include "collector/inject/thread.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* PyTorch's expandable segments grow by 20 MiB allocations, thousands for one large tensor. */
enum {
    RECENT_ALLOCATIONS = 8192
};

struct cache_segment {
    uint32_t allocation; /* first, as the key */
    struct gt_pool *pool;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_pool pytorch_pools[GT_ADAPTER_DEVICES], cupy_pools[GT_ADAPTER_DEVICES];
static void *segments;
static struct recent {
    uint32_t allocation, thread;
    uint64_t bytes;
} recent[RECENT_ALLOCATIONS];
static uint64_t recent_count;

bool gt_cache_is_wanted(gt_pool_kind kind)
{
    const char *pools = getenv(GT_ENV_POOLS), *light = getenv(GT_ENV_LIGHT);
    if (pools && *pools)
        return strcmp(pools, "1") == 0;
    return kind == GT_POOL_PYTORCH && !(light && strcmp(light, "1") == 0);
}

struct gt_pool *gt_cache_enter(gt_pool_kind kind, int device)
{
    if (!gt_adapter_knows_device(device) || !gt_inject_enter())
        return NULL;
    pthread_mutex_lock(&lock);
    bool is_pytorch = kind == GT_POOL_PYTORCH;
    struct gt_pool *pool = &(is_pytorch ? pytorch_pools : cupy_pools)[device];
    if (!pool->id)
        gt_pool_define(pool,
                       &(struct gt_wire_pool){.device = device, .kind = kind, .alignment = 512},
                       is_pytorch ? "PyTorch" : "CuPy");
    return pool;
}

void gt_cache_leave(void)
{
    pthread_mutex_unlock(&lock);
    gt_inject_leave();
}

uint32_t gt_cache_owner(void)
{
    return gt_stack_capture(&gt_thread_entered()->stacks, GT_STACK_PYTHON);
}

static int by_allocation(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void claim(struct gt_pool *pool, uint64_t bytes)
{
    uint32_t thread = gt_inject_thread_id();
    for (uint64_t age = 1; bytes && age <= recent_count && age <= RECENT_ALLOCATIONS; age++) {
        struct recent *made = &recent[(recent_count - age) % RECENT_ALLOCATIONS];
        if (made->thread != thread)
            continue;
        struct cache_segment *segment = made->bytes <= bytes ? malloc(sizeof *segment) : NULL;
        if (!segment)
            return;
        *segment = (struct cache_segment){made->allocation, pool};
        if (!tsearch(segment, &segments, by_allocation))
            free(segment);
        bytes -= made->bytes;
        made->thread = 0;
    }
}

void gt_cache_set_reserved(struct gt_pool *pool, int64_t bytes)
{
    if (bytes == pool->reserved_bytes)
        return;
    if (bytes > pool->reserved_bytes)
        claim(pool, (uint64_t)(bytes - pool->reserved_bytes));
    pool->reserved_bytes = bytes;
    gt_pool_sample(pool);
}

static void give_back(const struct gt_wire_allocation *allocation)
{
    struct cache_segment **found = tfind(&allocation->id, &segments, by_allocation);
    if (!found)
        return;
    struct cache_segment *segment = *found;
    tdelete(segment, &segments, by_allocation);
    gt_cache_set_reserved(segment->pool,
                          segment->pool->reserved_bytes - (int64_t)allocation->bytes);
    free(segment);
}

static void after(const struct gt_hook_call *call)
{
    const struct gt_wire_allocation *allocation = call->allocation;
    if (!allocation || !allocation->id || allocation->memory == GT_WIRE_MEMORY_PINNED)
        return;
    pthread_mutex_lock(&lock);
    if (call->cause == GT_HOOK_ALLOCATE)
        recent[recent_count++ % RECENT_ALLOCATIONS] =
            (struct recent){allocation->id, allocation->thread, allocation->bytes};
    else
        give_back(allocation);
    pthread_mutex_unlock(&lock);
}

const struct gt_hooks gt_cache_hooks = {.after = after};
