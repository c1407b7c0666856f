/* A temporary sequence of records of small integers, written once and read back in order any
 * number of times. A short sequence stays in memory; a long one goes to an unnamed temporary
 * file. */
#ifndef GT_COMMON_RECORD_FILE_H
#define GT_COMMON_RECORD_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* A record is a struct of at most this many int64_t fields. Those that are 0 take no room. */
#define GT_RECORD_FILE_FIELDS 24

typedef struct gt_record_file gt_record_file;

gt_record_file *gt_record_file_new(size_t memory_bytes);
void gt_record_file_free(gt_record_file *records);

void gt_record_file_put(gt_record_file *records, const void *record, size_t size);
/* Ends the writing, and goes back to the first record. */
void gt_record_file_rewind(gt_record_file *records);
/* `size` must be what the record was put with. False at the end, and after a failure. */
bool gt_record_file_get(gt_record_file *records, void *record, size_t size);
/* False if the file could not be written or read. */
bool gt_record_file_check(const gt_record_file *records, gt_error *error);

#endif
