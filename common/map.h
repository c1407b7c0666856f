/* A hash map from a pair of integers to a value of fixed size. Pointers to values last until the
 * next insertion or removal. */
#ifndef GT_COMMON_MAP_H
#define GT_COMMON_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t value_size, count, capacity;
    unsigned char *slots;
} gt_map;

#define GT_MAP(type) ((gt_map){.value_size = sizeof(type)})

/* NULL if absent. */
void *gt_map_find(const gt_map *map, int64_t a, int64_t b);
/* Finds the value, or adds a zeroed one; `added` may be NULL. */
void *gt_map_put(gt_map *map, int64_t a, int64_t b, bool *added) __attribute__((returns_nonnull));
bool gt_map_remove(gt_map *map, int64_t a, int64_t b);
/* Walks the values in no useful order, from *position = 0 until it returns NULL. `key` may be
 * NULL. The map must not change meanwhile. */
void *gt_map_next(const gt_map *map, size_t *position, int64_t key[2]);
/* Leaves the map empty and usable. */
void gt_map_free(gt_map *map);

#endif
