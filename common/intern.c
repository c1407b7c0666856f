#include "common/intern.h"

#include <string.h>

#include "common/alloc.h"

uint64_t gt_hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *at = bytes;
    uint64_t hash = length;
    while (length > 0) {
        uint64_t word = 0;
        size_t taken = length < sizeof word ? length : sizeof word;
        memcpy(&word, at, taken);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
        at += taken;
        length -= taken;
    }
    return hash;
}

int64_t gt_intern_bytes(gt_intern *intern, const void *bytes, size_t length, bool *added)
{
    intern->numbers.value_size = sizeof(int64_t);
    int64_t hash = (int64_t)gt_hash_bytes(bytes, length);
    for (int64_t collision = 0;; collision++) {
        bool fresh;
        int64_t *number = gt_map_put(&intern->numbers, hash, collision, &fresh);
        if (added)
            *added = fresh;
        if (fresh) {
            char *copy = memcpy(gt_alloc(length + 1, 1), bytes, length);
            gt_vector_push(&intern->entries, (gt_interned){copy, length});
            return *number = (int64_t)intern->entries.count;
        }
        const gt_interned *entry = &intern->entries.items[*number - 1];
        if (entry->length == length && memcmp(entry->bytes, bytes, length) == 0)
            return *number;
    }
}

int64_t gt_intern_string(gt_intern *intern, const char *string)
{
    return string ? gt_intern_bytes(intern, string, strlen(string), NULL) : 0;
}

int64_t gt_intern_find(const gt_intern *intern, const char *string)
{
    size_t length = strlen(string);
    int64_t hash = (int64_t)gt_hash_bytes(string, length);
    for (int64_t collision = 0;; collision++) {
        const int64_t *number = gt_map_find(&intern->numbers, hash, collision);
        if (number == NULL)
            return 0;
        const gt_interned *entry = &intern->entries.items[*number - 1];
        if (entry->length == length && memcmp(entry->bytes, string, length) == 0)
            return *number;
    }
}

const char *gt_intern_get(const gt_intern *intern, int64_t number)
{
    if (number < 1 || (size_t)number > intern->entries.count)
        return NULL;
    return intern->entries.items[number - 1].bytes;
}

const char *gt_intern_keep(gt_intern *intern, const char *string)
{
    return gt_intern_get(intern, gt_intern_string(intern, string));
}

void gt_intern_free(gt_intern *intern)
{
    for (size_t i = 0; i < intern->entries.count; i++)
        free(intern->entries.items[i].bytes);
    gt_vector_free(&intern->entries);
    gt_map_free(&intern->numbers);
}
