/* A growable array of any type. A zeroed one is empty; growing it moves its items. */
#ifndef GT_COMMON_VECTOR_H
#define GT_COMMON_VECTOR_H

#include <stddef.h>
#include <stdlib.h>

#define GT_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be in parentheses */     \
        size_t count, capacity;                                                                    \
    }

/* Returns the items, moved if need be, with room for `wanted`. */
void *gt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

#define gt_vector_reserve(vector, wanted)                                                          \
    ((vector)->items = (vector)->items && (wanted) <= (vector)->capacity                           \
                           ? (vector)->items                                                       \
                           : gt_vector_grow((vector)->items, &(vector)->capacity, (wanted),        \
                                            sizeof *(vector)->items))

/* The item must not be read from the same vector. */
#define gt_vector_push(vector, ...)                                                                \
    (gt_vector_reserve(vector, (vector)->count + 1),                                               \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

#define gt_vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define gt_vector_sort(vector, compare)                                                            \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

#define gt_vector_free(vector)                                                                     \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

#endif
