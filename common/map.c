#include "common/map.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

/* Open addressing with linear probing. A slot is this header and then the value. */
typedef struct {
    int64_t a, b;
    uint64_t hash; /* 0 marks an empty slot */
} slot;

static size_t stride(const gt_map *map)
{
    return sizeof(slot) + (map->value_size + 7) / 8 * 8;
}

static slot *slot_at(const gt_map *map, size_t index)
{
    return (slot *)(map->slots + index * stride(map));
}

static uint64_t hash_of(int64_t a, int64_t b)
{
    uint64_t hash = (uint64_t)a * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32 ^ (uint64_t)b) * 0xd6e8feb86659fd93U;
    return (hash ^ hash >> 32) | (uint64_t)1 << 63;
}

/* The slot that holds the key, or the empty one where it belongs. */
static size_t probe(const gt_map *map, int64_t a, int64_t b, uint64_t hash)
{
    size_t mask = map->capacity - 1;
    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        const slot *at = slot_at(map, index);
        if (at->hash == 0 || (at->a == a && at->b == b))
            return index;
    }
}

static void grow(gt_map *map)
{
    gt_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 4;
    map->slots = gt_alloc(map->capacity, stride(map));
    for (size_t index = 0; index < old.capacity; index++) {
        const slot *from = slot_at(&old, index);
        if (from->hash)
            memcpy(slot_at(map, probe(map, from->a, from->b, from->hash)), from, stride(map));
    }
    free(old.slots);
}

void *gt_map_find(const gt_map *map, int64_t a, int64_t b)
{
    if (map->count == 0)
        return NULL;
    slot *at = slot_at(map, probe(map, a, b, hash_of(a, b)));
    return at->hash ? at + 1 : NULL;
}

void *gt_map_put(gt_map *map, int64_t a, int64_t b, bool *added)
{
    if ((map->count + 1) * 4 > map->capacity * 3)
        grow(map);
    uint64_t hash = hash_of(a, b);
    slot *at = slot_at(map, probe(map, a, b, hash));
    if (added)
        *added = at->hash == 0;
    if (at->hash == 0) {
        *at = (slot){a, b, hash};
        map->count++;
    }
    return at + 1;
}

bool gt_map_remove(gt_map *map, int64_t a, int64_t b)
{
    if (map->count == 0)
        return false;
    size_t mask = map->capacity - 1, hole = probe(map, a, b, hash_of(a, b));
    if (slot_at(map, hole)->hash == 0)
        return false;
    /* Pull back every later entry that the hole would cut off from its home slot. */
    for (size_t next = (hole + 1) & mask; slot_at(map, next)->hash; next = (next + 1) & mask) {
        size_t home = slot_at(map, next)->hash & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            memcpy(slot_at(map, hole), slot_at(map, next), stride(map));
            hole = next;
        }
    }
    memset(slot_at(map, hole), 0, stride(map));
    map->count--;
    return true;
}

void *gt_map_next(const gt_map *map, size_t *position, int64_t key[2])
{
    while (*position < map->capacity) {
        slot *at = slot_at(map, (*position)++);
        if (at->hash == 0)
            continue;
        if (key) {
            key[0] = at->a;
            key[1] = at->b;
        }
        return at + 1;
    }
    return NULL;
}

void gt_map_free(gt_map *map)
{
    free(map->slots);
    *map = (gt_map){.value_size = map->value_size};
}
