/* Prints the output of `gputrace diff`: the totals of two runs, and the findings that were fixed,
 * are new or have changed. */
#ifndef GT_REPORT_COMPARISON_H
#define GT_REPORT_COMPARISON_H

#include "analyzer/report/finding_pairs.h"
#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"

/* One figure, before and after. */
typedef struct {
    const char *label, *key;
    bool is_time; /* or else bytes */
    int64_t values[2];
} gt_measure;

enum {
    GT_MEASURES = 7
};

/* The runs' totals. */
void gt_comparison_measures(const gt_analysis *before, const gt_analysis *after,
                            gt_measure measures[GT_MEASURES]);
/* The median step or, unless both have steps, the whole run. */
gt_measure gt_comparison_headline(const gt_analysis *before, const gt_analysis *after);
/* "12.0 ms less (31%)", or "" if there is no change to tell. The caller frees it. */
char *gt_measure_change(const gt_measure *one);
/* A sentence on why the two may differ for no fault of the program's, or NULL. */
const char *gt_comparison_doubt(const gt_analysis *before, const gt_analysis *after);

void gt_comparison_text(const gt_analysis *before, const gt_analysis *after, gt_printer *printer);
void gt_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json);

#endif
