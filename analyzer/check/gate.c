#include "analyzer/check/gate.h"

#include <inttypes.h>

#include "analyzer/run/run.h"
#include "common/alloc.h"
#include "common/units.h"
#include "store/database.h"

/* The calls of one kind at one line that can wait. */
typedef struct {
    const gt_site *site;
    gt_kind_id kind;
    const char *call;
    int64_t calls, waits, blocked_ns;
} hazard;

typedef struct {
    gt_gate *gate;
    const gt_analysis *analysis;
    const gt_rules *rules;
    const gt_rule *rule;
} checking;

static void breach(checking *check, const gt_kind *kind, const gt_site *site, char *message)
{
    gt_intern *strings = &check->gate->strings;
    gt_breach found = {
        check->rule, kind, {.line = GT_NONE, .offset = GT_NONE}, gt_intern_keep(strings, message)};
    if (site)
        found.site = (gt_site){.function = gt_intern_keep(strings, site->function),
                               .file = gt_intern_keep(strings, site->file),
                               .line = site->line,
                               .module = gt_intern_keep(strings, site->module),
                               .offset = site->offset};
    if (kind == NULL || !gt_rules_allow(check->rules, kind, &found.site))
        gt_vector_push(&check->gate->breaches, found);
    free(message);
}

static void report_hazard(checking *check, const hazard *found)
{
    const char *range = check->rule->name, *via = found->site->via;
    gt_text text = {0};
    gt_text_add(&text, "%s: %s%s%s can wait for the GPU", gt_kinds[found->kind].name,
                via ? via : "", via ? " -> " : "", found->call);
    if (range)
        gt_text_add(&text, " inside \"%s\"", range);
    gt_text_add(&text, " (%s call%s, ", GT_NUMBER(found->calls), GT_PLURAL(found->calls));
    if (found->waits)
        gt_text_add(&text, "%s waited %s)", GT_NUMBER(found->waits), GT_TIME(found->blocked_ns));
    else
        gt_text_add(&text, "with the GPU idle in this run)");
    breach(check, &gt_kinds[found->kind], found->site, gt_text_take(&text));
}

/* Returns how many calls the rule covers. */
static int64_t find_hazards(checking *check, gt_run *run, gt_feed *feed)
{
    GT_VECTOR(hazard) hazards = {0};
    gt_vector_reserve(&hazards, 1);
    gt_intern keys = {0};
    int64_t covered = 0, from_ns = check->rule->name ? GT_NONE : run->summary.first_step_ns;
    for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;) {
        const gt_call *call = gt_run_advance(run, item);
        if (call == NULL || !call->selected || call->row->depth > 0 || call->start_ns < from_ns)
            continue;
        covered++;
        gt_kind_id kind = gt_run_hazard(run, call);
        if (kind == GT_KIND_COUNT || !gt_kind_is_hidden_wait(&gt_kinds[kind]))
            continue;
        const gt_site *site = gt_run_site(run, call->row->thread, call->row->stack);
        int64_t key[] = {kind, site->id, call->row->api};
        bool added;
        int64_t number = gt_intern_bytes(&keys, key, sizeof key, &added);
        if (added)
            gt_vector_push(&hazards, (hazard){site, kind, .call = call->name});
        hazard *found = &hazards.items[number - 1];
        found->calls++;
        found->waits += call->stall != NULL;
        found->blocked_ns = gt_sum(found->blocked_ns, call->stall ? call->stall->blocked_ns : 0);
    }
    for (size_t i = 0; i < hazards.count; i++)
        report_hazard(check, &hazards.items[i]);
    gt_vector_free(&hazards);
    gt_intern_free(&keys);
    return covered;
}

static bool check_waits(checking *check, gt_error *error)
{
    const gt_trace *trace = check->analysis->trace;
    gt_options options = *check->analysis->options;
    options.range = check->rule->name;
    gt_error missing;
    gt_run *run = gt_run_new(trace, &options, NULL, &missing);
    if (run == NULL) {
        breach(check, NULL, NULL, gt_strdup(missing.message));
        return true;
    }
    gt_feed *feed = gt_feed_open(trace, 1U << GT_FEED_RANGE | 1U << GT_FEED_CALL);
    /* A light trace leaves out the calls that cannot wait, so it may rightly have none. */
    if (find_hazards(check, run, feed) == 0 && !trace->light)
        breach(check, NULL, NULL,
               gt_strdup("no CUDA call was recorded there, so nothing was checked"));
    gt_run_free(run);
    return gt_feed_close(feed, error);
}

static const struct {
    const char *what, *clause;
} budgets[] = {
    [GT_RULE_MAX_PEAK] = {"device memory", "WHERE kind = 'device' AND bytes NOT NULL"},
    [GT_RULE_MAX_POOL] = {"memory in use in pools",
                          "WHERE kind = 'device' AND pool_used_bytes NOT NULL"},
    [GT_RULE_MAX_PINNED] = {"pinned memory", "WHERE kind = 'pinned' AND bytes NOT NULL"},
};

static int64_t peak_bytes(gt_rule_type type, const gt_memory_peak_row *peak)
{
    return type == GT_RULE_MAX_POOL ? peak->pool_used_bytes : peak->bytes;
}

static bool report_peak(checking *check, const gt_memory_peak_row *peak, gt_error *error)
{
    gt_rows owners;
    char *clause = gt_format("WHERE moment = 'peak' AND peak = %" PRId64 " AND role <> 'unused' "
                             "ORDER BY bytes DESC LIMIT 1",
                             peak->id);
    bool ok =
        gt_rows_load(&owners, check->analysis->derived, &gt_memory_owner_table, clause, error);
    const gt_memory_owner_row *owner = gt_rows_get(&owners, 1);
    int64_t bytes = peak_bytes(check->rule->type, peak);
    gt_text text = {0};
    gt_text_add(&text, "%s", budgets[check->rule->type].what);
    if (peak->device != GT_NONE)
        gt_text_add(&text, " on GPU %" PRId64, peak->device);
    gt_text_add(&text, " peaks at %s, %s over its budget", GT_BYTES(bytes),
                GT_BYTES(bytes - check->rule->bytes));
    if (owner->file)
        gt_text_add(&text, "; this line owns the most, %s", GT_BYTES(owner->bytes));
    breach(check, NULL, &(gt_site){.file = owner->file, .line = owner->line}, gt_text_take(&text));
    gt_rows_free(&owners);
    free(clause);
    return ok;
}

static bool check_budget(checking *check, gt_error *error)
{
    const gt_rule *rule = check->rule;
    gt_rows peaks;
    bool ok = gt_rows_load(&peaks, check->analysis->derived, &gt_memory_peak_table,
                           budgets[rule->type].clause, error);
    if (peaks.count == 0 && (rule->type == GT_RULE_MAX_POOL ||
                             !gt_trace_recorded(check->analysis->trace, "allocations")))
        breach(check, NULL, NULL,
               gt_format("%s was not recorded, so its budget cannot be checked",
                         budgets[rule->type].what));
    for (int64_t i = 1; ok && i <= (int64_t)peaks.count; i++)
        if (peak_bytes(rule->type, gt_rows_get(&peaks, i)) > rule->bytes)
            ok = report_peak(check, gt_rows_get(&peaks, i), error);
    gt_rows_free(&peaks);
    return ok;
}

bool gt_gate_can_show(const gt_analysis *analysis, const gt_kind *kind)
{
    const gt_trace *trace = analysis->trace;
    switch (kind->family) {
    case GT_FAMILY_ERRORS:
        /* A light trace has no launches, so it misses those that are refused. */
        return analysis->summary->failed_calls != GT_NONE && !trace->light;
    case GT_FAMILY_WAITS:
        return gt_trace_recorded(trace, "calls") &&
               (trace->light || gt_trace_recorded(trace, "gpu_ops"));
    case GT_FAMILY_MANAGED:
        return gt_trace_recorded(trace, "migrations");
    case GT_FAMILY_MEMORY:
        return gt_trace_recorded(trace, "allocations");
    case GT_FAMILY_CONTEXTS:
        return gt_trace_recorded(trace, "contexts") &&
               (kind == &gt_kinds[GT_KIND_CONTEXT_CHURN] || gt_trace_recorded(trace, "gpu_ops"));
    default:
        return gt_trace_recorded(trace, "gpu_ops");
    }
}

static void check_kind(checking *check)
{
    const gt_kind *kind = check->rule->kind;
    if (!gt_gate_can_show(check->analysis, kind))
        breach(check, NULL, NULL,
               gt_format("this trace does not record what `%s` needs, so it cannot be checked",
                         kind->name));
    for (int64_t rank = 1; rank <= (int64_t)check->analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(check->analysis, rank);
        if (!gt_text_equal(finding->kind, kind->name) ||
            (finding->information && kind->weight != GT_WEIGHT_INFORMATION))
            continue;
        gt_site site = {.function = finding->function,
                        .file = finding->file,
                        .line = finding->line,
                        .module = finding->module,
                        .offset = finding->offset};
        breach(check, kind, &site,
               gt_format("%s: %s (%s time%s%s%s)", kind->name, finding->title ? finding->title : "",
                         GT_NUMBER(finding->count), GT_PLURAL(finding->count),
                         finding->bytes > 0 ? ", " : "",
                         finding->bytes > 0 ? GT_BYTES(finding->bytes) : ""));
    }
}

bool gt_gate_check(gt_gate *gate, const gt_analysis *analysis, const gt_rules *rules,
                   gt_error *error)
{
    *gate = (gt_gate){0};
    checking check = {gate, analysis, rules, NULL};
    const char *reason = gt_trace_meta(analysis->trace, "reason");
    int64_t dropped = gt_trace_counter(analysis->trace, "dropped");
    if (!analysis->trace->complete)
        breach(&check, NULL, NULL,
               gt_format("the trace is incomplete%s%s", reason ? ": " : "", reason ? reason : ""));
    else if (dropped > 0)
        breach(&check, NULL, NULL,
               gt_format("the trace is incomplete: it lacks %s dropped record%s",
                         GT_NUMBER(dropped), GT_PLURAL(dropped)));
    bool ok = true;
    for (size_t i = 0; ok && i < rules->list.count; i++) {
        check.rule = &rules->list.items[i];
        if (check.rule->type == GT_RULE_NO_WAITS)
            ok = check_waits(&check, error);
        else if (check.rule->type == GT_RULE_FORBID)
            check_kind(&check);
        else if (check.rule->type != GT_RULE_ALLOW)
            ok = check_budget(&check, error);
    }
    return ok;
}

void gt_gate_free(gt_gate *gate)
{
    gt_vector_free(&gate->breaches);
    gt_intern_free(&gate->strings);
}

static void suggest_budget(const gt_analysis *analysis, gt_rule_type type, const char *word,
                           gt_text *text)
{
    gt_error ignored;
    int64_t bytes;
    char *sql =
        gt_format("SELECT max(%s) FROM memory_peak %s",
                  type == GT_RULE_MAX_POOL ? "pool_used_bytes" : "bytes", budgets[type].clause);
    if (gt_database_number(analysis->derived, sql, NULL, &bytes, &ignored) && bytes > 0)
        gt_text_add(text, "%s %" PRId64 " MiB  # this run: %s\n", word,
                    (gt_sum(bytes, bytes / 10) >> 20) + 1, GT_BYTES(bytes));
    free(sql);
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
    if (gt_gate_can_show(analysis, &gt_kinds[GT_KIND_FAILED_CALL]))
        gt_text_add(text,
                    "\n# No call that CUDA refuses, and no kernel that faults.\nno-failed-calls\n");
    if (!gt_trace_recorded(analysis->trace, "allocations"))
        return;
    gt_text_add(text, "\n# Memory, with a tenth to spare.\n");
    suggest_budget(analysis, GT_RULE_MAX_PEAK, "max-peak", text);
    suggest_budget(analysis, GT_RULE_MAX_POOL, "max-pool", text);
    suggest_budget(analysis, GT_RULE_MAX_PINNED, "max-pinned", text);
    gt_text_add(text, "no-leaks\n");
}

char *gt_gate_suggest(const gt_analysis *analysis, gt_error *error)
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
        char *place = gt_rules_spell_place(&found->site);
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
