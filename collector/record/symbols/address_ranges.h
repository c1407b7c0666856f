/* A list of address ranges that is sorted once, and then searched for the range that covers an
 * address. */
#ifndef GT_RECORD_SYMBOLS_ADDRESS_RANGES_H
#define GT_RECORD_SYMBOLS_ADDRESS_RANGES_H

#include <stdint.h>

#include "common/vector.h"

typedef struct {
    uint64_t low, high;
    uint64_t value;
    int rank; /* among ranges that start together, the highest wins */
} gt_address_range;

typedef GT_VECTOR(gt_address_range) gt_address_ranges;

void gt_address_ranges_sort(gt_address_ranges *ranges);
/* NULL if none covers it. */
const gt_address_range *gt_address_ranges_find(const gt_address_ranges *ranges, uint64_t address);

#endif
