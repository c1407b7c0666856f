#include "analyzer/passes/savings/price.h"

#include <stdlib.h>

#include "analyzer/ranks/job_saving.h"
#include "common/units.h"

/* In a longer call log, only a finding that gains nothing alone is worth another reading. */
enum {
    SHORT_LOG_NODES = 200000
};

static int64_t lost_time(const gt_finding *finding)
{
    return gt_max(0, gt_or(finding->row.blocked_ns, finding->row.cost_ns));
}

static bool is_wait(const gt_finding *finding)
{
    return gt_kinds[finding->kind].family == GT_FAMILY_WAITS;
}

static bool is_free_alone(const gt_price *price)
{
    return price->alone->saving_ns <= lost_time(price->finding) / 20;
}

static bool moves(const gt_price *price, const gt_trial *trial)
{
    return trial->moved_to && trial->moved_ns >= lost_time(price->finding) / 4;
}

bool gt_price_pays_together(const gt_price *price, const gt_run *run, const gt_call_log *log)
{
    if (!price->together || !price->together->simulated)
        return false;
    int64_t more_ns = price->together->saving_ns - price->alone->saving_ns;
    for (int i = 0; i < price->partner_count; i++) {
        int64_t id = gt_causes_at(log->causes, price->partners[i])->finding;
        const gt_finding *partner = gt_findings_at(run->findings, id);
        more_ns -= partner ? gt_max(0, partner->row.saving_ns) : 0;
    }
    return gt_price_matters(run, more_ns) && more_ns > price->alone->saving_ns / 2 &&
           more_ns > lost_time(price->finding) / 20;
}

bool gt_price_needs_partner(const gt_price *price, const gt_run *run, const gt_call_log *log)
{
    const gt_trial *last = price->together ? price->together : price->alone;
    if (!last->simulated || price->partner_count == GT_PRICE_PARTNERS || !moves(price, last) ||
        price->finding->weight == GT_WEIGHT_INFORMATION || gt_price_pays_together(price, run, log))
        return false;
    if (log->nodes > SHORT_LOG_NODES && !is_free_alone(price))
        return false;
    const gt_cause *next = gt_causes_at(log->causes, last->moved_to);
    return gt_price_matters(run, last->moved_ns) && next->type == GT_BY_WAIT &&
           gt_causes_is_fixable(log->causes, last->moved_to) &&
           (!next->needs_data || next->first_node != next->last_node);
}

void gt_price_set(const gt_price *price, const gt_run *run)
{
    gt_finding_row *row = &price->finding->row;
    int64_t most_ns = run->summary.duration_ns;
    if (!price->alone || !price->alone->simulated)
        return;
    int64_t saving_ns = row->saving_ns = gt_min(price->alone->saving_ns, most_ns);
    int64_t low_ns = saving_ns, high_ns = gt_min(price->alone->at_most_ns, most_ns);
    if (price->cautious)
        low_ns = price->cautious->simulated ? gt_min(price->cautious->saving_ns, saving_ns) : 0;
    if (price->finding->kind == GT_KIND_NO_OVERLAP)
        low_ns = 0;
    if (gt_price_is_range(run, low_ns, high_ns)) {
        row->saving_low_ns = low_ns;
        row->saving_high_ns = high_ns;
    }
}

static void add_cause(gt_text *text, const gt_cause *cause)
{
    const gt_site *site = cause->site;
    gt_text_add(text, "%s", site->via ? site->via : cause->call);
    if (!gt_site_is_known(site))
        return;
    char *label = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    gt_text_add(text, " (%s)", label);
    free(label);
}

static void explain_together(const gt_price *price, const gt_call_log *log, bool free_alone)
{
    gt_text partners = {0};
    bool asked_for = false;
    for (int i = 0; i < price->partner_count; i++) {
        const gt_cause *cause = gt_causes_at(log->causes, price->partners[i]);
        gt_text_add(&partners, "%s", i == 0 ? "" : i + 1 == price->partner_count ? " and " : ", ");
        add_cause(&partners, cause);
        asked_for |= cause->kind == GT_KIND_EXPLICIT_SYNC;
    }
    gt_finding_say(price->finding,
                   "The fix pays %s together with %s, where the CPU would wait instead: removing "
                   "%s saves about %s in all%s.",
                   free_alone ? "only" : "more", gt_text_string(&partners),
                   price->partner_count == 1 ? "both" : "them all",
                   GT_TIME(price->together->saving_ns),
                   asked_for ? ", if the program can do without its synchronize" : "");
    gt_text_free(&partners);
}

static void explain_free(const gt_price *price, const gt_run *run, const gt_call_log *log,
                         bool needs_data)
{
    gt_finding *finding = price->finding;
    gt_text why = {0};
    bool busy = finding->row.gpu_idle_ns <= lost_time(finding) / 20;
    if (moves(price, price->alone)) {
        gt_text_add(&why, "%swithout it the CPU would wait in ",
                    busy ? "the GPU stays busy, and " : "");
        add_cause(&why, gt_causes_at(log->causes, price->alone->moved_to));
        gt_text_add(&why, " instead");
    } else {
        gt_text_add(&why, "%s",
                    busy ? "the GPU stays busy"
                    : needs_data
                        ? "the CPU needs the data, and would wait as long for the last of it"
                        : "other work decides when the run ends");
    }
    gt_finding_say(finding, "This wait costs %s: %s.",
                   finding->row.saving_ns > lost_time(finding) / 200 ? "next to nothing"
                                                                     : "nothing",
                   gt_text_string(&why));
    if (gt_price_matters(run, finding->row.window_saving_ns))
        gt_finding_say(finding, "What a fix saves is the calls' own time.");
    gt_text_free(&why);
}

typedef struct {
    bool needs_data, repeats, pins;
    bool shared; /* the fix covers another finding of some size too */
} fix_extent;

static fix_extent scope_of(const gt_price *price, const gt_run *run, const gt_call_log *log)
{
    fix_extent found = {0};
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++) {
        const gt_cause *cause = gt_causes_at(log->causes, id);
        found.pins |= cause->pins && price->alone->changes[id];
        if (cause->finding == price->finding->row.id) {
            found.needs_data |= cause->needs_data;
            found.repeats |= cause->repeats;
        } else if (price->alone->changes[id] && cause->finding) {
            found.shared |= lost_time(gt_findings_at(run->findings, cause->finding)) >
                            lost_time(price->finding) / 10;
        }
    }
    return found;
}

static void explain_wait(const gt_price *price, const gt_run *run, const gt_call_log *log)
{
    gt_finding *finding = price->finding;
    int64_t saving_ns = finding->row.saving_ns;
    fix_extent fix = scope_of(price, run, log);
    bool is_free = is_free_alone(price) && finding->row.saving_high_ns == GT_NONE;
    if (finding->kind == GT_KIND_EXPLICIT_SYNC) {
        if (gt_price_matters(run, saving_ns))
            gt_finding_say(finding, "The saving holds only if the CPU can go on without this work, "
                                    "and is not part of the total.");
    } else if (fix.needs_data && !fix.repeats && is_free) {
        gt_finding_say(finding, "This wait costs nothing that a fix could win back: the CPU needs "
                                "the data, and reads it only once.");
    } else if (gt_price_pays_together(price, run, log)) {
        explain_together(price, log, is_free);
    } else if (is_free &&
               gt_price_matters(run, gt_max(0, finding->row.window_saving_ns) - 2 * saving_ns)) {
        gt_finding_say(
            finding,
            "The fix pays only together with others: alone, the CPU would wait elsewhere instead.");
    } else if (is_free) {
        explain_free(price, run, log, fix.needs_data);
    } else if (fix.repeats && !finding->cause) {
        gt_finding_say(finding, "The saving holds if the CPU can go on without each value, and "
                                "read them later or not at all.");
    }
    if (finding->kind == GT_KIND_EXPLICIT_SYNC || is_free)
        return;
    if (saving_ns > 2 * lost_time(finding))
        gt_finding_say(finding, "A fix saves more than the wait, because %s.",
                       fix.pins ? "copies from pinned memory are faster and need no CPU time"
                                : "it also takes the calls' own work off the CPU");
    else if (fix.shared)
        gt_finding_say(finding,
                       "The saving includes the other waits that the same change removes.");
}

static bool has_several_ranks(const gt_call_log *log)
{
    for (size_t i = 1; log->trace->processes.count > 1 && i < log->collectives.count; i++)
        if (log->collectives.items[i].device != log->collectives.items->device)
            return true;
    return false;
}

void gt_price_explain(const gt_price *price, const gt_run *run, const gt_call_log *log)
{
    gt_finding *finding = price->finding;
    const gt_finding_row *row = &finding->row;
    if (row->saving_ns == GT_NONE)
        return;
    if (is_wait(finding))
        explain_wait(price, run, log);
    else if (gt_price_pays_together(price, run, log))
        explain_together(price, log, is_free_alone(price));
    if (row->saving_low_ns == GT_NONE)
        return;
    /* Replay across ranks can tell what holds up the other processes of a job. */
    bool runs_on = row->saving_high_ns > row->saving_ns && !has_several_ranks(log);
    if (finding->kind == GT_KIND_NO_OVERLAP)
        gt_finding_say(finding, "The saving is a range because the trace cannot show whether one "
                                "stream needs the other's results.");
    else if (row->saving_low_ns < row->saving_ns && gt_trial_guesses_speed(price->alone, log))
        gt_finding_say(finding,
                       "The saving is a range because the trace does not show how fast pinned "
                       "memory is here: the copies may stay as slow, or reach %.0f GB/s.",
                       1 / log->typical.pinned_ns_per_byte);
    else if (!runs_on)
        gt_finding_say(finding, GT_RANGE_OF_COLLECTIVES);
    else if (row->saving_low_ns < row->saving_ns)
        gt_finding_say(finding, "The saving is least if the other ranks get no faster.");
    if (runs_on)
        gt_finding_say(finding,
                       "The saving is a range because this thread gains %s, but another thread or "
                       "process runs on, and the trace cannot show whether it only waits for this "
                       "one.",
                       GT_TIME(row->saving_high_ns));
}
