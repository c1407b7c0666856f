/* Sorts any number of small records by a pair of integers, in bounded memory: records that do
 * not fit go to a temporary file. Records with equal keys keep their order. */
#ifndef GT_IMPORT_SORTER_H
#define GT_IMPORT_SORTER_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum {
    GT_SORTER_LARGEST_RECORD = 1024
};

typedef struct {
    int64_t first, second;
} gt_sort_key;

typedef struct gt_sorter gt_sorter;

gt_sorter *gt_sorter_new(size_t memory_bytes);
/* Returns room for the record, aligned for integers, to be filled before the next call. */
void *gt_sorter_add(gt_sorter *sorter, gt_sort_key key, size_t size);
size_t gt_sorter_count(const gt_sorter *sorter);
/* The first call ends the adding. A record lasts until the next call, and may be changed. NULL at
 * the end, and after a failure. */
void *gt_sorter_next(gt_sorter *sorter, gt_sort_key *key);
/* Makes gt_sorter_next start again, if no record was changed. */
void gt_sorter_rewind(gt_sorter *sorter);
/* False if the temporary file failed. */
bool gt_sorter_close(gt_sorter *sorter, gt_error *error);

#endif
