/* A hash table from 64-bit hashes to values, for the injected library, which cannot use the
 * containers in common/: it must survive running out of memory. Keys are taken to be unique, so
 * they must come from gt_hash_mix. Callers do their own locking. */
#ifndef GT_COLLECTOR_INJECT_HASH_TABLE_H
#define GT_COLLECTOR_INJECT_HASH_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gt_hash_table_entry {
    uint64_t key, value;
};

/* All zeros is an empty table. */
struct gt_hash_table {
    struct gt_hash_table_entry *entries;
    size_t capacity, count;
};

static inline uint64_t gt_hash_mix(uint64_t hash, uint64_t value)
{
    __extension__ unsigned __int128 product =
        (unsigned __int128)(hash ^ 0xa0761d6478bd642fU) * (value ^ 0xe7037ed1a0b428dbU);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t gt_hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* The value for the key, or 0. */
static inline uint64_t gt_hash_table_get(const struct gt_hash_table *table, uint64_t key)
{
    if (!table->capacity)
        return 0;
    for (size_t i = key;; i++) {
        const struct gt_hash_table_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (entry->key == key || !entry->value)
            return entry->value;
    }
}

/* `value` is not 0. False if there is no memory. */
bool gt_hash_table_put(struct gt_hash_table *table, uint64_t key, uint64_t value);
void gt_hash_table_free(struct gt_hash_table *table);

#endif
