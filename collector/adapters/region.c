#include "collector/adapters/region.h"

#include "collector/inject/driver.h"
#include "collector/inject/spool.h"

#include <cuda.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct region_piece {
    uint64_t address; /* first, as the key */
    uint64_t bytes;
};

struct region {
    struct gt_pool pool;
    uint32_t id; /* not the pool's, which a forked child counts afresh */
    uint64_t address, bytes;
    void *pieces;
    struct region *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *newest;
static uint32_t last_id;
static atomic_bool ever_used;

/* A child has a spool of its own or none, so its parent's regions mean nothing to it. */
static void after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct region *region = newest; region; region = region->older)
        *region = (struct region){.older = region->older};
}

static bool enter(void)
{
    if (!gt_inject_attach() || !gt_inject_enter())
        return false;
    if (!ever_used && !atomic_exchange(&ever_used, true))
        pthread_atfork(NULL, NULL, after_fork);
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
    gt_inject_leave();
}

/* NULL if there is no such region, and then nothing to leave. */
static struct region *enter_region(uint32_t id)
{
    if (!id || !enter())
        return NULL;
    struct region *region = newest;
    while (region && region->id != id)
        region = region->older;
    if (!region)
        leave();
    return region;
}

static int by_address(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The allocation that an address lies in. Host memory has no device. */
struct region_place {
    CUdeviceptr start;
    size_t bytes;
    int device;
};

static struct region_place ask_driver(const void *address)
{
    CUresult (*get)(unsigned, CUpointer_attribute *, void **, CUdeviceptr) =
        (__typeof__(get))gt_driver_function("cuPointerGetAttributes");
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    struct region_place place = {.device = -1};
    void *values[] = {&type, &place.device, &place.start, &place.bytes};
    if (!get || get(4, attributes, values, (uintptr_t)address) != CUDA_SUCCESS || !type)
        return (struct region_place){.device = -1};
    if (type == CU_MEMORYTYPE_HOST)
        place.device = -1;
    return place;
}

/* Not under the lock, since it takes the loader's and the driver's. */
static struct region_place place_of(const void *address)
{
    if (!gt_inject_enter())
        return (struct region_place){.device = -1};
    int capture_mode = gt_driver_spare_captures();
    struct region_place place = ask_driver(address);
    gt_driver_restore_captures(capture_mode);
    gt_inject_leave();
    return place;
}

static uint32_t add(const char *name, struct region_place place, size_t alignment)
{
    struct region *region = calloc(1, sizeof *region);
    if (!region) {
        gt_spool_out_of_memory();
        return 0;
    }
    *region = (struct region){.address = place.start, .bytes = place.bytes, .older = newest};
    region->id = ++last_id;
    newest = region;
    struct gt_wire_pool record = {.address = place.start,
                                  .bytes = place.bytes,
                                  .alignment = alignment,
                                  .stack = gt_inject_stack(),
                                  .device = place.device,
                                  .kind = GT_POOL_ANNOUNCED};
    gt_pool_define(&region->pool, &record, name && *name ? name : "unnamed region");
    region->pool.reserved_bytes = region->pool.limit_bytes = (int64_t)place.bytes;
    gt_pool_sample(&region->pool);
    return region->id;
}

static void release(struct region *region, uint64_t address, uint32_t stack)
{
    struct region_piece **found = tfind(&address, &region->pieces, by_address);
    if (!found)
        return;
    struct region_piece *piece = *found;
    tdelete(piece, &region->pieces, by_address);
    gt_pool_piece(
        &region->pool, GT_MEMORY_RELEASED,
        (struct gt_wire_piece){.address = address, .bytes = piece->bytes, .stack = stack});
    free(piece);
}

static void release_all(struct region *region)
{
    uint32_t stack = region->pieces ? gt_inject_stack() : 0;
    while (region->pieces)
        release(region, (*(struct region_piece **)region->pieces)->address, stack);
}

static void end(struct region *region)
{
    release_all(region);
    region->pool.reserved_bytes = 0;
    gt_pool_sample(&region->pool);
    struct region **link = &newest;
    while (*link != region)
        link = &(*link)->older;
    *link = region->older;
    free(region);
}

uint32_t gt_region_begin(const char *name, const void *address, size_t bytes, size_t alignment)
{
    struct region_place place = {(uintptr_t)address, bytes, place_of(address).device};
    if (!enter())
        return 0;
    uint32_t id = add(name, place, alignment);
    leave();
    return id;
}

void gt_region_end(uint32_t id)
{
    struct region *region = enter_region(id);
    if (!region)
        return;
    end(region);
    leave();
}

void gt_region_reset(uint32_t id)
{
    if (!enter())
        return;
    for (struct region *region = newest; region; region = region->older)
        if (id == GT_ALL_REGIONS || region->id == id)
            release_all(region);
    leave();
}

void gt_region_allocated(uint32_t id, const void *address, size_t asked_bytes, size_t bytes)
{
    struct region *region = enter_region(id);
    if (!region)
        return;
    struct gt_wire_piece record = {.address = (uintptr_t)address,
                                   .asked_bytes = asked_bytes,
                                   .bytes = bytes > asked_bytes ? bytes : asked_bytes,
                                   .stack = gt_inject_stack()};
    release(region, record.address, record.stack);
    struct region_piece *piece = malloc(sizeof *piece);
    if (piece)
        *piece = (struct region_piece){record.address, record.bytes};
    if (piece && tsearch(piece, &region->pieces, by_address)) {
        gt_pool_piece(&region->pool, GT_MEMORY_ALLOCATED, record);
    } else {
        free(piece);
        gt_spool_out_of_memory();
    }
    leave();
}

void gt_region_freed(uint32_t id, const void *address)
{
    struct region *region = enter_region(id);
    if (!region)
        return;
    release(region, (uintptr_t)address, gt_inject_stack());
    leave();
}

void gt_region_refused(uint32_t id, size_t asked_bytes, size_t bytes)
{
    struct region *region = enter_region(id);
    if (!region)
        return;
    gt_pool_piece(&region->pool, GT_MEMORY_REFUSED,
                  (struct gt_wire_piece){.asked_bytes = asked_bytes,
                                         .bytes = bytes > asked_bytes ? bytes : asked_bytes,
                                         .stack = gt_inject_stack()});
    leave();
}

uint32_t gt_region_with_piece(const void *address)
{
    if (!enter())
        return 0;
    uint64_t key = (uintptr_t)address;
    struct region *region = newest;
    while (region && !tfind(&key, &region->pieces, by_address))
        region = region->older;
    uint32_t id = region ? region->id : 0;
    leave();
    return id;
}

uint32_t gt_region_around(const void *address)
{
    if (!enter())
        return 0;
    struct region *region = newest;
    while (region && (uintptr_t)address - region->address >= region->bytes)
        region = region->older;
    uint32_t id = region ? region->id : 0;
    leave();
    struct region_place place = id ? (struct region_place){0} : place_of(address);
    if (place.bytes && enter()) {
        id = add(NULL, place, 0);
        leave();
    }
    return id;
}

static void after(const struct gt_hook_call *call)
{
    const struct gt_wire_allocation *freed = call->allocation;
    if (!ever_used || call->cause != GT_HOOK_FREE || !freed || !freed->address ||
        freed->flags & GT_WIRE_REGISTERED)
        return;
    pthread_mutex_lock(&lock);
    for (struct region *region = newest, *older; region; region = older) {
        older = region->older;
        if (region->address - freed->address < freed->bytes)
            end(region);
    }
    pthread_mutex_unlock(&lock);
}

const struct gt_hooks gt_region_hooks = {.after = after};
