/* Prints the rules that `gputrace check` found broken, as text for editors or as JUnit XML for CI
 * systems. */
#ifndef GT_CHECK_BREACHES_H
#define GT_CHECK_BREACHES_H

#include "analyzer/check/gate.h"
#include "analyzer/report/printer.h"

/* "file:line: message" for each, and a last line that sums up. */
void gt_breaches_print(const gt_gate *gate, const gt_rules *rules, const char *trace,
                       gt_printer *printer);
/* JUnit XML with a test for each rule. The caller frees it. */
char *gt_breaches_junit(const gt_gate *gate, const gt_rules *rules, const char *trace);
/* The same for a check that could not be made. */
char *gt_breaches_junit_error(const gt_error *error);

#endif
