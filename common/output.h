/* An output file that appears whole or not at all, and never takes an existing file's place
 * unless asked to. A name that ends in .gz is gzipped, and "-" is the standard output. */
#ifndef GT_COMMON_OUTPUT_H
#define GT_COMMON_OUTPUT_H

#include <stddef.h>

#include "common/error.h"
#include "common/file.h"

typedef struct {
    char *path;
    char *temporary; /* an empty file: write here, and never compress */
    bool replace;
} gt_output;

/* `input`, which may be NULL, is refused as the output even with `replace`. */
bool gt_output_begin(gt_output *output, const char *path, const char *input, bool replace,
                     gt_error *error);
/* For a report or picture that each run writes anew, without -f: whether the path holds nothing, or
 * what looks like an earlier one. That is markup, or a name with this suffix, and never a trace. */
bool gt_output_is_disposable(const char *path, const char *suffix);
/* For an output that is at hand whole. */
bool gt_output_write(const gt_output *output, const void *bytes, size_t size, gt_error *error);
/* Moves the file into place if `written`, and removes it otherwise. True if it is in place. */
bool gt_output_end(gt_output *output, bool written, gt_error *error);

/* Puts a gzipped copy in an existing file's place. On failure the file is as it was, and the
 * message is only the cause. `cancel` may be NULL. */
bool gt_output_gzip_in_place(const char *path, const gt_file_cancel *cancel, gt_error *error);

#endif
