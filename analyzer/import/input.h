/* Reads the file that the user gave, once from start to end, and unpacks it on the way if it is
 * gzipped. The file may be a pipe, or "-" for the standard input. */
#ifndef GT_IMPORT_INPUT_H
#define GT_IMPORT_INPUT_H

#include <stddef.h>
#include <zlib.h>

#include "common/error.h"
#include "common/progress.h"

typedef struct {
    const char *path; /* "stdin" for the standard input, which is never `regular` */
    char *block;      /* the bytes in hand; after opening, the first ones */
    size_t length;
    bool packed, regular;
    bool cut_short; /* its gzip stream stops early; known once `length` is 0 */
    gzFile file;
    int64_t size;
} gt_input;

bool gt_input_open(gt_input *input, const char *path, gt_error *error);
/* Reads the next block. At the end, `length` is 0. */
bool gt_input_advance(gt_input *input, gt_error *error);
/* How much of it has been read, from 0 to just under 1. */
double gt_input_fraction(const gt_input *input);
/* Writes it all, from the block in hand, to an existing file. */
bool gt_input_unpack(gt_input *input, const char *target, const gt_progress *progress,
                     gt_error *error);
void gt_input_close(gt_input *input);

#endif
