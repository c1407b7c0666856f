#include "collector/inject/blocks.h"

#include "collector/inject/shared.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
/* Blocks in one tree never overlap. Each is on the list too. */
static void *by_address, *by_handle;
static struct gt_held_block *all;
static uint32_t last_id;

static int compare(const void *left, const void *right)
{
    const struct gt_held_block *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start ? 1 : 0;
}

static void **tree_of(const struct gt_held_block *block)
{
    bool is_handle = block->allocation.memory == GT_WIRE_MEMORY_ARRAY ||
                     block->allocation.flags & GT_WIRE_PHYSICAL;
    return is_handle ? &by_handle : &by_address;
}

static struct gt_held_block *find(void *const *tree, uint64_t start, uint64_t end)
{
    struct gt_held_block key;
    key.start = start;
    key.end = end;
    struct gt_held_block *const *node = tfind(&key, tree, compare);
    return node ? *node : NULL;
}

static void remove_block(struct gt_held_block *block)
{
    tdelete(block, tree_of(block), compare);
    *(block->previous ? &block->previous->next : &all) = block->next;
    if (block->next)
        block->next->previous = block->previous;
}

void gt_blocks_release(struct gt_held_block *block, struct gt_wire_release *release)
{
    release->id = block->allocation.id;
    if (release->id)
        gt_inject_emit(GT_WIRE_RELEASE, release, sizeof *release, NULL);
    free(block);
}

/* Removes a block. Says whether an allocation ended with it, and copies that to `ended`. */
static bool drop(struct gt_held_block *block, struct gt_wire_release *release,
                 struct gt_wire_allocation *ended)
{
    remove_block(block);
    if (block->mappings) { /* It goes with the last of them. */
        block->references = 0;
        block->end = block->start;
        return false;
    }
    struct gt_held_block *physical = block->mapped;
    if (physical) {
        free(block);
        if (--physical->mappings || physical->references)
            return false;
        if (physical->end != physical->start)
            remove_block(physical);
        block = physical;
    }
    *ended = block->allocation;
    gt_blocks_release(block, release);
    return ended->id != 0;
}

static void insert(struct gt_held_block *block)
{
    /* Whatever seems to be in the way was freed out of our sight, as by a graph. */
    struct gt_wire_release release = {.time_ns = block->allocation.time_ns};
    struct gt_wire_allocation ended;
    for (struct gt_held_block *stale; (stale = find(tree_of(block), block->start, block->end));)
        drop(stale, &release, &ended);
    if (!tsearch(block, tree_of(block), compare)) {
        gt_spool_out_of_memory();
        free(block);
        return;
    }
    block->previous = NULL;
    block->next = all;
    if (all)
        all->previous = block;
    all = block;
}

static struct gt_held_block *new_block(uint64_t start, uint64_t bytes)
{
    struct gt_held_block *block = calloc(1, sizeof *block);
    if (!block) {
        gt_spool_out_of_memory();
        return NULL;
    }
    block->start = start;
    block->end = start + (bytes ? bytes : 1);
    block->references = 1;
    return block;
}

void gt_blocks_add(struct gt_wire_allocation *allocation)
{
    struct gt_held_block *block = allocation->flags & GT_WIRE_PHYSICAL
                                      ? new_block(allocation->handle, 1)
                                  : allocation->memory == GT_WIRE_MEMORY_ARRAY
                                      ? new_block(allocation->address, 1)
                                      : new_block(allocation->address, allocation->bytes);
    if (!block)
        return;
    pthread_rwlock_wrlock(&lock);
    allocation->id = ++last_id;
    block->allocation = *allocation;
    insert(block);
    gt_inject_emit(GT_WIRE_ALLOCATION, allocation, sizeof *allocation, NULL);
    pthread_rwlock_unlock(&lock);
}

struct gt_held_block *gt_blocks_take(uint64_t start, bool is_handle)
{
    pthread_rwlock_wrlock(&lock);
    struct gt_held_block *block = find(is_handle ? &by_handle : &by_address, start, start + 1);
    if (block && (block->start != start || !block->allocation.id || !block->references))
        block = NULL;
    if (block && (--block->references || block->mappings))
        block = NULL;
    if (block)
        remove_block(block);
    pthread_rwlock_unlock(&lock);
    return block;
}

void gt_blocks_put_back(struct gt_held_block *block)
{
    pthread_rwlock_wrlock(&lock);
    block->references = 1;
    insert(block);
    pthread_rwlock_unlock(&lock);
}

void gt_blocks_retain(uint64_t handle)
{
    pthread_rwlock_wrlock(&lock);
    struct gt_held_block *block = find(&by_handle, handle, handle + 1);
    if (block)
        block->references++;
    pthread_rwlock_unlock(&lock);
}

void gt_blocks_map(uint64_t address, uint64_t bytes, uint64_t handle)
{
    struct gt_held_block *mapping = new_block(address, bytes);
    if (!mapping)
        return;
    mapping->allocation.time_ns = gt_inject_now();
    mapping->allocation.memory = GT_WIRE_MEMORY_DEVICE;
    pthread_rwlock_wrlock(&lock);
    mapping->mapped = find(&by_handle, handle, handle + 1);
    if (mapping->mapped) {
        mapping->mapped->mappings++;
        mapping->allocation.memory = mapping->mapped->allocation.memory;
    }
    insert(mapping);
    pthread_rwlock_unlock(&lock);
}

bool gt_blocks_unmap(uint64_t address, uint64_t bytes, struct gt_wire_release *release,
                     struct gt_wire_allocation *last)
{
    bool ended = false;
    pthread_rwlock_wrlock(&lock);
    for (struct gt_held_block *block;
         bytes && (block = find(&by_address, address, address + bytes));)
        ended |= drop(block, release, last);
    pthread_rwlock_unlock(&lock);
    return ended;
}

void gt_blocks_release_context(const struct gt_wire_context *context)
{
    struct gt_wire_release release = {
        .time_ns = context->time_ns,
        .correlation = context->correlation,
        .stack = context->stack,
        .thread = context->thread,
        .with_context = 1,
    };
    pthread_rwlock_wrlock(&lock);
    for (struct gt_held_block *block = all, *next; block; block = next) {
        next = block->next;
        /* Pools and physical memory belong to the device, and outlive a reset. */
        const struct gt_wire_allocation *allocation = &block->allocation;
        if (allocation->id && allocation->context == context->context &&
            !(allocation->flags & (GT_WIRE_STREAM_ORDERED | GT_WIRE_PHYSICAL))) {
            remove_block(block);
            gt_blocks_release(block, &release);
        }
    }
    pthread_rwlock_unlock(&lock);
}

uint8_t gt_blocks_memory_at(uint64_t address, uint8_t otherwise)
{
    if (!address)
        return otherwise;
    pthread_rwlock_rdlock(&lock);
    const struct gt_held_block *block = find(&by_address, address, address + 1);
    uint8_t memory = block ? block->allocation.memory : otherwise;
    pthread_rwlock_unlock(&lock);
    return memory;
}
