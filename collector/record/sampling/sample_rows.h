/* Writes the rows of host_sample. A run of equal samples is one row, however long it is: the row is
 * written early, so that a killed recorder loses little, and is then lengthened in place. */
#ifndef GT_RECORD_SAMPLING_SAMPLE_ROWS_H
#define GT_RECORD_SAMPLING_SAMPLE_ROWS_H

#include "common/map.h"
#include "common/vector.h"
#include "store/writer.h"

typedef struct {
    gt_writer *writer;
    gt_map growing;                         /* each thread's latest row */
    GT_VECTOR(gt_host_sample_row) finished; /* and not yet written */
} gt_sample_rows;

void gt_sample_rows_init(gt_sample_rows *rows, gt_writer *writer);
void gt_sample_rows_free(gt_sample_rows *rows);
/* A thread's rows come in time order. */
void gt_sample_rows_add(gt_sample_rows *rows, const gt_host_sample_row *row);
/* Writes all that has been added. Rows that ended before a time are not lengthened any more. */
void gt_sample_rows_write(gt_sample_rows *rows, int64_t forget_before_ns);

#endif
