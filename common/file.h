/* Whole reads and writes of files. A failure sets errno. */
#ifndef GT_COMMON_FILE_H
#define GT_COMMON_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

/* Opens a file, or the standard input for "-", to be read plain or gzipped. NULL on failure. */
gzFile gt_file_open(const char *path);
bool gt_file_write(int file, const void *bytes, size_t length);
/* Writes all of the file `from` to the descriptor `to`, gzipped if `pack`, and closes that. A
 * negative descriptor fails with errno as it is. */
bool gt_file_copy(const char *from, int to, bool pack);

/* Asked between the blocks of a long copy. True stops the copy, which then fails with EINTR. */
typedef struct {
    bool (*is_requested)(void *context);
    void *context;
} gt_file_cancel;

/* gt_file_copy with `pack`. `cancel` may be NULL. */
bool gt_file_pack(const char *from, int to, const gt_file_cancel *cancel);
bool gt_file_is_gzipped(const char *path);
/* Writes the content of the gzipped file `from` to the existing, empty file `to`. */
bool gt_file_unpack(const char *from, const char *to);

#endif
