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

#endif
