#include "analyzer/check/suggest.h"

#include <inttypes.h>

#include "analyzer/check/gate.h"
#include "analyzer/session/coverage.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

static void suggest_budget(const gt_analysis *analysis, gt_rule_type type, const char *word,
                           gt_text *text)
{
    int64_t bytes = gt_gate_peak_bytes(analysis, type);
    if (bytes > 0)
        gt_text_add(text, "%s %" PRId64 " MiB  # this run: %s\n", word,
                    (gt_sum(bytes, bytes / 10) >> 20) + 1, GT_BYTES(bytes));
}

static void suggest_checks(const gt_analysis *analysis, gt_text *text)
{
    const char *step = analysis->summary->step_name;
    char *range = gt_rules_spell_range(step ? step : "");
    gt_text_add(text,
                "# Rules for `gputrace check`; `gputrace check --help` lists them all.\n\n"
                "# No call that can wait for the GPU unasked, %s.\nno-waits%s%s\n",
                step                                          ? "inside this range"
                : analysis->summary->first_step_ns == GT_NONE ? "anywhere"
                                                              : "from the first step on",
                step ? " " : "", range);
    free(range);
    if (gt_coverage_has_records(analysis, &gt_kinds[GT_KIND_FAILED_CALL]))
        gt_text_add(text,
                    "\n# No call that CUDA refuses, and no kernel that faults.\nno-failed-calls\n");
    if (!gt_trace_recorded(analysis->trace, "allocations"))
        return;
    gt_text_add(text, "\n# Memory, with a tenth to spare.\n");
    suggest_budget(analysis, GT_RULE_MAX_PEAK, "max-peak", text);
    suggest_budget(analysis, GT_RULE_MAX_POOL, "max-pool", text);
    suggest_budget(analysis, GT_RULE_MAX_PINNED, "max-pinned", text);
    suggest_budget(analysis, GT_RULE_MAX_SMI, "max-smi", text);
    gt_text_add(text, "no-leaks\nforbid growth\n");
}

char *gt_suggest_rules(const gt_analysis *analysis, gt_error *error)
{
    gt_text text = {0};
    gt_rules rules;
    gt_gate gate = {0};
    gt_intern written = {0};
    suggest_checks(analysis, &text);
    bool ok = gt_rules_parse(&rules, "the new rules", text.data, error) &&
              gt_gate_check(&gate, analysis, &rules, error);
    for (size_t i = 0; ok && i < gate.breaches.count; i++) {
        const gt_breach *found = &gate.breaches.items[i];
        if (found->kind == NULL) {
            ok = gt_error_set(error, "rules cannot be made from %s: %s", analysis->trace->name,
                              found->message);
            break;
        }
        if (i == 0)
            gt_text_add(&text,
                        "\n# What this run already does. Remove each line when it is fixed.\n");
        char *place = gt_rules_spell_place(&found->site, found->call);
        char *line = gt_format("allow %s %s\n", found->kind->name, place);
        size_t before = written.entries.count;
        if ((size_t)gt_intern_string(&written, line) > before)
            gt_text_add(&text, "%s", line);
        free(line);
        free(place);
    }
    gt_intern_free(&written);
    gt_gate_free(&gate);
    gt_rules_free(&rules);
    if (!ok)
        gt_text_free(&text);
    return ok ? gt_text_take(&text) : NULL;
}
