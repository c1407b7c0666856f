/* Checks a trace against the rules of `gputrace check`, and writes rules that a trace passes. A
 * rule fails if the trace lacks the records to decide it. */
#ifndef GT_CHECK_GATE_H
#define GT_CHECK_GATE_H

#include "analyzer/check/rules.h"
#include "analyzer/session/analysis.h"

typedef struct {
    const gt_rule *rule; /* NULL if it is about the trace as a whole */
    const gt_kind *kind; /* NULL unless an allow line could cover it */
    gt_site site;        /* only its place; unknown where no line is to blame */
    const char *message;
} gt_breach;

typedef struct {
    GT_VECTOR(gt_breach) breaches; /* in the order of the rules */
    gt_intern strings;
} gt_gate;

/* False only if the trace cannot be read. The caller frees the gate either way. */
bool gt_gate_check(gt_gate *gate, const gt_analysis *analysis, const gt_rules *rules,
                   gt_error *error);
void gt_gate_free(gt_gate *gate);

/* Whether the trace records what it takes to find that kind. */
bool gt_gate_can_show(const gt_analysis *analysis, const gt_kind *kind);

/* The text of a rules file that this run passes. The caller frees it. */
char *gt_gate_suggest(const gt_analysis *analysis, gt_error *error);

#endif
