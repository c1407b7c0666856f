#include "collector/inject/hash_table.h"

#include <stdlib.h>
#include <string.h>

uint64_t gt_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t word;
    hash = gt_hash_mix(hash, size);
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = gt_hash_mix(hash, word);
    }
    word = 0;
    memcpy(&word, next, size);
    return gt_hash_mix(hash, word);
}

static void place(struct gt_hash_table *table, uint64_t key, uint64_t value)
{
    for (size_t i = key;; i++) {
        struct gt_hash_table_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (entry->value && entry->key != key)
            continue;
        table->count += !entry->value;
        *entry = (struct gt_hash_table_entry){key, value};
        return;
    }
}

bool gt_hash_table_put(struct gt_hash_table *table, uint64_t key, uint64_t value)
{
    if (2 * table->count >= table->capacity) {
        struct gt_hash_table grown = {.capacity = table->capacity ? 2 * table->capacity : 32};
        grown.entries = calloc(grown.capacity, sizeof *grown.entries);
        if (!grown.entries)
            return false;
        for (size_t i = 0; i < table->capacity; i++)
            if (table->entries[i].value)
                place(&grown, table->entries[i].key, table->entries[i].value);
        free(table->entries);
        *table = grown;
    }
    place(table, key, value);
    return true;
}

void gt_hash_table_free(struct gt_hash_table *table)
{
    free(table->entries);
    *table = (struct gt_hash_table){0};
}
