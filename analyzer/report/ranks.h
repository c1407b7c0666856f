/* The table of ranks, for the GPUs of one trace and for a job. */
#ifndef GT_REPORT_RANKS_H
#define GT_REPORT_RANKS_H

#include "analyzer/report/report.h"

/* Ranks that are alike share a line. It prints nothing for fewer than two. */
void gt_ranks_print(const gt_party_row *rows, size_t count, gt_printer *printer);
void gt_ranks_json(const gt_party_row *rows, size_t count, gt_json *json);

#endif
