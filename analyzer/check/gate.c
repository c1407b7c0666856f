#include "analyzer/check/gate.h"

#include <inttypes.h>

#include "analyzer/attribution/host_threads.h"
#include "analyzer/passes/host/reads.h"
#include "analyzer/run/gaps.h"
#include "analyzer/run/run.h"
#include "analyzer/session/coverage.h"
#include "common/alloc.h"
#include "common/units.h"
#include "store/database.h"

/* The calls of one kind at one line that can wait. */
typedef struct {
    const gt_site *site;
    gt_kind_id kind;
    const char *call; /* NULL for a wait that only samples show */
    int64_t calls, waits, blocked_ns;
} hazard;

typedef struct {
    GT_VECTOR(hazard) list;
    gt_intern keys;
} hazard_table;

typedef struct {
    gt_gate *gate;
    const gt_analysis *analysis;
    const gt_rules *rules;
    const gt_rule *rule;
} checking;

static gt_breach describe(checking *check, const gt_kind *kind, const gt_site *site,
                          const char *call, char *message)
{
    gt_intern *strings = &check->gate->strings;
    gt_breach found = {check->rule,
                       kind,
                       {.line = GT_NONE, .offset = GT_NONE},
                       gt_intern_keep(strings, call),
                       gt_intern_keep(strings, message)};
    if (site)
        found.site = (gt_site){.function = gt_intern_keep(strings, site->function),
                               .file = gt_intern_keep(strings, site->file),
                               .line = site->line,
                               .module = gt_intern_keep(strings, site->module),
                               .offset = site->offset};
    free(message);
    return found;
}

static void add_unless_allowed(checking *check, gt_breach found)
{
    if (!gt_rules_allow(check->rules, found.kind, &found.site, found.call))
        gt_vector_push(&check->gate->breaches, found);
}

/* A breach that no allow line covers. Takes over the message. */
static void breach(checking *check, const gt_site *site, char *message)
{
    gt_breach found = describe(check, NULL, site, NULL, message);
    gt_vector_push(&check->gate->breaches, found);
}

/* Takes over the reason, which may be NULL. */
static void cannot_check(checking *check, char *reason)
{
    if (reason)
        breach(check, NULL, gt_format("%s, so `%s` cannot be checked", reason, check->rule->text));
    free(reason);
}

static void report_hazard(checking *check, const hazard *found)
{
    const char *range = check->rule->name, *via = found->site->via;
    gt_text text = {0};
    gt_text_add(&text, "%s: %s%s%s can wait for the GPU", gt_kinds[found->kind].name,
                via ? via : "", via && found->call ? " -> " : "",
                found->call ? found->call
                : via       ? ""
                            : "a read");
    if (range)
        gt_text_add(&text, " inside \"%s\"", range);
    if (found->call == NULL)
        gt_text_add(&text, " (samples show it blocked for %s)", GT_TIME(found->blocked_ns));
    else if (found->waits)
        gt_text_add(&text, " (%s call%s, %s waited %s)", GT_NUMBER(found->calls),
                    GT_PLURAL(found->calls), GT_NUMBER(found->waits), GT_TIME(found->blocked_ns));
    else
        gt_text_add(&text, " (%s call%s, with the GPU idle in this run)", GT_NUMBER(found->calls),
                    GT_PLURAL(found->calls));
    add_unless_allowed(check, describe(check, &gt_kinds[found->kind], found->site, found->call,
                                       gt_text_take(&text)));
}

static void add_hazard(hazard_table *hazards, hazard seen, int64_t api)
{
    int64_t key[] = {seen.kind, seen.site->id, api};
    bool added;
    int64_t number = gt_intern_bytes(&hazards->keys, key, sizeof key, &added);
    if (added)
        gt_vector_push(&hazards->list, (hazard){seen.site, seen.kind, .call = seen.call});
    hazard *found = &hazards->list.items[number - 1];
    found->calls++;
    found->waits += seen.waits;
    found->blocked_ns = gt_sum(found->blocked_ns, seen.blocked_ns);
}

static void take_sample(hazard_table *hazards, gt_run *run, const gt_host_threads *threads,
                        const gt_host_sample_row *sample)
{
    gt_kind_id kind;
    int64_t process =
        threads->sampled[gt_rows_id(&run->trace->host_threads, sample->thread)].process;
    const gt_site *site = gt_reads_site(run, sample->state, sample->stack, &kind);
    int64_t seen_ns = sample->start_ns + gt_sample_margin(gt_max(0, sample->duration_ns));
    if (site && process && gt_kind_is_hidden_wait(&gt_kinds[kind]) &&
        gt_run_selects(run, process, seen_ns))
        add_hazard(hazards, (hazard){site, kind, .blocked_ns = sample->duration_ns}, GT_NONE);
}

static void take_call(hazard_table *hazards, gt_run *run, const gt_call *call)
{
    gt_kind_id kind = gt_run_hazard(run, call);
    if (kind != GT_KIND_COUNT && gt_kind_is_hidden_wait(&gt_kinds[kind]))
        add_hazard(hazards,
                   (hazard){gt_run_site(run, call->row->thread, call->row->stack), kind, call->name,
                            .waits = call->stall != NULL,
                            .blocked_ns = call->stall ? call->stall->blocked_ns : 0},
                   gt_rows_id(&run->trace->apis, call->row->api));
}

static void find_hazards(checking *check, gt_run *run, gt_feed *feed, gt_gaps *gaps)
{
    hazard_table hazards = {0};
    gt_host_threads threads;
    gt_vector_reserve(&hazards.list, 1);
    gt_host_threads_join(&threads, run->trace);
    int64_t from_ns = check->rule->name ? GT_NONE : run->summary.first_step_ns;
    for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;) {
        const gt_call *call = gt_run_advance(run, item);
        if (item->type == GT_FEED_HOST_SAMPLE && item->time_ns >= from_ns)
            take_sample(&hazards, run, &threads, item->host_sample);
        if (call == NULL)
            continue;
        bool is_covered = call->selected && call->start_ns >= from_ns;
        gt_gaps_add(gaps, call, is_covered);
        if (is_covered && call->row->depth <= 0)
            take_call(&hazards, run, call);
    }
    for (size_t i = 0; i < hazards.list.count; i++)
        report_hazard(check, &hazards.list.items[i]);
    gt_host_threads_free(&threads);
    gt_vector_free(&hazards.list);
    gt_intern_free(&hazards.keys);
}

static bool check_waits(checking *check, gt_error *error)
{
    const gt_trace *trace = check->analysis->trace;
    gt_options options = *check->analysis->options;
    options.range = check->rule->name;
    gt_error missing;
    gt_run *run = gt_run_new(trace, &options, NULL, &missing);
    if (run == NULL) {
        breach(check, NULL, gt_strdup(missing.message));
        return true;
    }
    gt_feed *feed = gt_feed_open(trace, GT_RUN_FEED);
    gt_gaps gaps = {0};
    find_hazards(check, run, feed, &gaps);
    /* A light trace leaves out the calls that cannot wait, so it may rightly have none. */
    if (gaps.calls == 0 && !trace->light)
        breach(check, NULL, gt_strdup("no CUDA call was recorded there, so nothing was checked"));
    else if (!gt_coverage_has_records(check->analysis, &gt_kinds[GT_KIND_IMPLICIT_SYNC]))
        cannot_check(check, gt_strdup("the trace lacks CUDA's calls or their GPU work"));
    else
        cannot_check(check, gt_gaps_describe(&gaps, trace));
    gt_run_free(run);
    return gt_feed_close(feed, error);
}

static const struct {
    const char *what, *kind, *column; /* the last two in memory_peak */
} budgets[] = {
    [GT_RULE_MAX_PEAK] = {"device memory", "device", "bytes"},
    [GT_RULE_MAX_POOL] = {"memory in use in pools", "device", "pool_used_bytes"},
    [GT_RULE_MAX_PINNED] = {"pinned memory", "pinned", "bytes"},
    [GT_RULE_MAX_SMI] = {"the memory that nvidia-smi shows", "device", "driver_bytes"},
};

static int64_t peak_bytes(gt_rule_type type, const gt_memory_peak_row *peak)
{
    return type == GT_RULE_MAX_POOL  ? peak->pool_used_bytes
           : type == GT_RULE_MAX_SMI ? peak->driver_bytes
                                     : peak->bytes;
}

int64_t gt_gate_peak_bytes(const gt_analysis *analysis, gt_rule_type type)
{
    gt_error ignored;
    int64_t bytes;
    char *sql = gt_format("SELECT max(%s) FROM memory_peak WHERE kind = ?1", budgets[type].column);
    gt_database_number(analysis->derived, sql, budgets[type].kind, &bytes, &ignored);
    free(sql);
    return bytes;
}

static bool add_largest_layers(checking *check, const gt_memory_peak_row *peak, gt_text *text,
                               gt_error *error)
{
    gt_rows layers;
    char *clause =
        gt_format("WHERE peak = %" PRId64 " AND bytes > 0 ORDER BY bytes DESC LIMIT 3", peak->id);
    bool ok =
        gt_rows_load(&layers, check->analysis->derived, &gt_memory_layer_table, clause, error);
    for (int64_t i = 1; i <= (int64_t)layers.count; i++) {
        const gt_memory_layer_row *layer = gt_rows_get(&layers, i);
        gt_text_add(text, "%s%s %s", i == 1 ? ". Most of it: " : "; ", GT_BYTES(layer->bytes),
                    layer->label ? layer->label : "");
    }
    gt_rows_free(&layers);
    free(clause);
    return ok;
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
    /* The driver's own memory has no owner among the lines. */
    if (check->rule->type == GT_RULE_MAX_SMI) {
        owner = &gt_memory_owner_blank;
        ok = ok && add_largest_layers(check, peak, &text, error);
    }
    if (owner->file)
        gt_text_add(&text, "; this line owns the most, %s", GT_BYTES(owner->bytes));
    breach(check, &(gt_site){.file = owner->file, .line = owner->line}, gt_text_take(&text));
    gt_rows_free(&owners);
    free(clause);
    return ok;
}

static bool check_budget(checking *check, gt_error *error)
{
    const gt_rule *rule = check->rule;
    gt_rows peaks;
    char *clause = gt_format("WHERE kind = '%s' AND %s NOT NULL", budgets[rule->type].kind,
                             budgets[rule->type].column);
    bool ok = gt_rows_load(&peaks, check->analysis->derived, &gt_memory_peak_table, clause, error);
    free(clause);
    bool may_be_none = (rule->type == GT_RULE_MAX_PEAK || rule->type == GT_RULE_MAX_PINNED) &&
                       gt_trace_recorded(check->analysis->trace, "allocations");
    if (peaks.count == 0 && !may_be_none)
        breach(check, NULL,
               gt_format("%s was not recorded, so its budget cannot be checked",
                         budgets[rule->type].what));
    for (int64_t i = 1; ok && i <= (int64_t)peaks.count; i++)
        if (peak_bytes(rule->type, gt_rows_get(&peaks, i)) > rule->bytes)
            ok = report_peak(check, gt_rows_get(&peaks, i), error);
    gt_rows_free(&peaks);
    return ok;
}

static void check_step(checking *check)
{
    const gt_summary_row *summary = check->analysis->summary;
    bool is_time = check->rule->type == GT_RULE_MAX_STEP;
    int64_t value = is_time ? summary->step_ns : summary->step_launches, limit = check->rule->limit;
    /* A step lasts until its GPU work is done, which a light trace does not show. */
    if (!gt_coverage_has_records(check->analysis, &gt_kinds[GT_KIND_LAUNCH_BOUND]))
        cannot_check(check, gt_strdup("the trace lacks CUDA's launches or their GPU work"));
    else if (value == GT_NONE)
        cannot_check(check, gt_strdup("no steps were found; mark them with an NVTX range"));
    else if (value <= limit)
        cannot_check(check, gt_coverage_gap(check->analysis, &gt_kinds[GT_KIND_LAUNCH_BOUND]));
    else if (is_time)
        breach(check, NULL,
               gt_format("the median step takes %s, %s over its budget", GT_TIME(value),
                         GT_TIME(value - limit)));
    else
        breach(check, NULL,
               gt_format("the median step makes %s launches, %s over its budget", GT_NUMBER(value),
                         GT_NUMBER(value - limit)));
}

static bool is_fault_of(const gt_finding_row *finding, const gt_kind *kind)
{
    return gt_text_equal(finding->kind, kind->name) &&
           (!finding->information || kind->weight == GT_WEIGHT_INFORMATION);
}

static gt_breach describe_finding(checking *check, const gt_finding_row *finding,
                                  const gt_kind *kind, const char *before, const char *after)
{
    gt_site site = {.function = finding->function,
                    .file = finding->file,
                    .line = finding->line,
                    .module = finding->module,
                    .offset = finding->offset};
    return describe(check, kind, &site, finding->call,
                    gt_format("%s%s: %s (%s time%s%s%s)%s", before, kind->name,
                              finding->title ? finding->title : "", GT_NUMBER(finding->count),
                              GT_PLURAL(finding->count), finding->bytes > 0 ? ", " : "",
                              finding->bytes > 0 ? GT_BYTES(finding->bytes) : "", after));
}

static bool is_forbidden(const gt_rules *rules, const gt_kind *kind)
{
    for (size_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].type == GT_RULE_FORBID && rules->list.items[i].kind == kind)
            return true;
    return false;
}

/* Most people would call memory that grows with each step a leak, even if it is freed at exit. */
static void remark_on_growth(checking *check)
{
    const gt_kind *growth = &gt_kinds[GT_KIND_GROWTH];
    bool has_rule = is_forbidden(check->rules, growth);
    for (int64_t rank = 1; rank <= (int64_t)check->analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(check->analysis, rank);
        if (!is_fault_of(finding, growth))
            continue;
        gt_breach remark =
            describe_finding(check, finding, growth, "note: no-leaks does not cover ",
                             has_rule ? "; it is allowed" : "; add `forbid growth`");
        if (!has_rule || gt_rules_allow(check->rules, growth, &remark.site, remark.call))
            gt_vector_push(&check->gate->remarks, remark);
    }
}

static void check_kind(checking *check)
{
    const gt_kind *kind = check->rule->kind;
    if (!gt_coverage_has_records(check->analysis, kind))
        breach(check, NULL,
               gt_format("this trace does not record what `%s` needs, so it cannot be checked",
                         kind->name));
    else
        cannot_check(check, gt_coverage_gap(check->analysis, kind));
    for (int64_t rank = 1; rank <= (int64_t)check->analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(check->analysis, rank);
        if (is_fault_of(finding, kind))
            add_unless_allowed(check, describe_finding(check, finding, kind, "", ""));
    }
    if (kind == &gt_kinds[GT_KIND_LEAK])
        remark_on_growth(check);
}

bool gt_gate_check(gt_gate *gate, const gt_analysis *analysis, const gt_rules *rules,
                   gt_error *error)
{
    *gate = (gt_gate){0};
    checking check = {gate, analysis, rules, NULL};
    char *incomplete = gt_coverage_incomplete(analysis->trace);
    if (incomplete)
        breach(&check, NULL, incomplete);
    bool lacks_cuda = gt_coverage_lacks_cuda(analysis->trace);
    bool ok = true;
    for (size_t i = 0; ok && i < rules->list.count; i++) {
        check.rule = &rules->list.items[i];
        if (lacks_cuda && check.rule->type != GT_RULE_ALLOW)
            cannot_check(&check, gt_strdup("the program made no CUDA call"));
        else if (check.rule->type == GT_RULE_NO_WAITS)
            ok = check_waits(&check, error);
        else if (check.rule->type == GT_RULE_MAX_STEP || check.rule->type == GT_RULE_MAX_LAUNCHES)
            check_step(&check);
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
    gt_vector_free(&gate->remarks);
    gt_intern_free(&gate->strings);
}
