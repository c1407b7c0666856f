/* Pieces of text that the reports, the graphs and the viewer share, so that they word a finding and
 * a saving alike. The caller frees each. */
#ifndef GT_REPORT_PHRASES_H
#define GT_REPORT_PHRASES_H

#include "analyzer/findings/finding.h"
#include "analyzer/report/json.h"
#include "store/trace.h"

char *gt_report_program(const gt_trace *trace);
/* NULL if it is not known. */
char *gt_report_site(const gt_finding_row *finding);
/* These two may be "". Costs are those of the whole run. */
char *gt_report_chain(const gt_finding_row *finding);
char *gt_report_costs(const gt_finding_row *finding, bool with_saving);

/* Whether the window is best told as one step: it has several, and their mean is near the median.
 */
bool gt_report_by_step(const gt_summary_row *summary);
/* A time within the window: "1.82 ms a step (21%)" or "73.0 ms (21%)". */
char *gt_report_window_time(const gt_summary_row *summary, int64_t ns);
/* What fixing a finding and its parts saves in the window, or for NULL all that are shown: "about
 * 1.82 ms a step (21%)" or "1.00 ms to 5.00 ms". NULL if nothing is known to be saved. */
char *gt_report_saving(const gt_summary_row *summary, const gt_finding_row *finding);
/* Whether its saving takes away work that may be needed. */
bool gt_report_is_best_case(const gt_finding_row *finding);
/* A site as an object, or null if nothing is known of it. */
void gt_report_site_json(gt_json *json, const char *key, const char *function, const char *file,
                         int64_t line, const char *module, int64_t offset);

#endif
