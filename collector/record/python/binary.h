/* Finds out from an executable or a library whether it holds CPython, and which. */
#ifndef GT_RECORD_PYTHON_BINARY_H
#define GT_RECORD_PYTHON_BINARY_H

#include "common/error.h"
#include "schemas/python_layout.h"

typedef struct {
    gt_python_layout layout;
    uint64_t runtime; /* the address of _PyRuntime, from where the file's offset 0 is mapped */
} gt_python_binary;

/* False if the file holds no interpreter, or one that cannot be read; only that fills `problem`. */
bool gt_python_binary_read(const char *path, gt_python_binary *binary, gt_error *problem);

#endif
