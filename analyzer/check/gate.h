/* Checks a trace against the rules of `gputrace check`. A rule fails if the trace lacks the records
 * to decide it. */
#ifndef GT_CHECK_GATE_H
#define GT_CHECK_GATE_H

#include "analyzer/check/rules.h"
#include "analyzer/session/analysis.h"

typedef struct {
    const gt_rule *rule; /* NULL if it is about the trace as a whole */
    const gt_kind *kind; /* NULL unless an allow line could cover it */
    gt_site site;        /* only its place; unknown where no line is to blame */
    const char *call;    /* the CUDA call, or NULL */
    const char *message;
} gt_breach;

typedef struct {
    GT_VECTOR(gt_breach) breaches; /* in the order of the rules */
    GT_VECTOR(gt_breach) remarks;  /* what a rule that holds may be thought to cover */
    gt_intern strings;
} gt_gate;

/* False only if the trace cannot be read. The caller frees the gate either way. */
bool gt_gate_check(gt_gate *gate, const gt_analysis *analysis, const gt_rules *rules,
                   gt_error *error);
void gt_gate_free(gt_gate *gate);
/* The figure that a budget rule limits, on the GPU where it is highest; GT_NONE if not recorded. */
int64_t gt_gate_peak_bytes(const gt_analysis *analysis, gt_rule_type type);

#endif
