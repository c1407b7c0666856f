/* Gives each distinct byte string a number, counting from 1. */
#ifndef GT_COMMON_INTERN_H
#define GT_COMMON_INTERN_H

#include "common/map.h"
#include "common/vector.h"

typedef struct {
    char *bytes;
    size_t length;
} gt_interned;

/* A zeroed one is empty. */
typedef struct {
    gt_map numbers;
    GT_VECTOR(gt_interned) entries;
} gt_intern;

/* `added` may be NULL. */
int64_t gt_intern_bytes(gt_intern *intern, const void *bytes, size_t length, bool *added);
/* NULL is 0. */
int64_t gt_intern_string(gt_intern *intern, const char *string);
/* 0 if it has no number yet. */
int64_t gt_intern_find(const gt_intern *intern, const char *string);
/* The copy kept for a number, with a NUL after it, valid until gt_intern_free. 0 is NULL. */
const char *gt_intern_get(const gt_intern *intern, int64_t number);
/* The kept copy of a string, so that equal strings are equal pointers. NULL stays NULL. */
const char *gt_intern_keep(gt_intern *intern, const char *string);
void gt_intern_free(gt_intern *intern);

uint64_t gt_hash_bytes(const void *bytes, size_t length);

#endif
