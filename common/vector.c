#include "common/vector.h"

#include "common/alloc.h"

void *gt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    /* Large items start with little room, since there may be a vector for each of many threads. */
    size_t doubled = *capacity ? *capacity * 2 : size > 32 ? 2 : 8;
    *capacity = wanted > doubled ? wanted : doubled;
    return gt_realloc(items, *capacity, size);
}
