#include "analyzer/replay/remedy.h"

static bool is_hidden(const gt_cause *cause)
{
    return cause->type == GT_BY_WAIT && gt_kind_is_hidden_wait(&gt_kinds[cause->kind]);
}

/* An NVTX range may hold any number of lines, but an operator is one call into its library. */
static bool same_line(const gt_site *a, const gt_site *b)
{
    bool is_line = a->file || a->module || (a->function && a->in_library);
    return is_line && a->place == b->place;
}

void gt_remedy_cause(gt_trial *trial, const gt_call_log *log, int64_t cause)
{
    const gt_causes *causes = log->causes;
    const gt_cause *fixed = gt_causes_at(causes, cause);
    unsigned changes = GT_CHANGE_NO_WAIT | (fixed->finding ? GT_CHANGE_CHEAP : 0);
    /* A buffer that is kept is made once, along with whatever its constructor waits for. */
    const gt_site *made =
        fixed->allocated_by ? gt_causes_at(causes, fixed->allocated_by)->site : NULL;
    if (!gt_causes_is_fixable(causes, cause))
        return;
    gt_trial_change(trial, log, cause, changes);
    for (int64_t id = 1; id <= gt_causes_count(causes); id++) {
        const gt_cause *other = gt_causes_at(causes, id);
        if (other->type == GT_BY_WAIT && is_hidden(other) == is_hidden(fixed) &&
            gt_text_equal(other->key, fixed->key) && gt_causes_is_fixable(causes, id) &&
            (same_line(fixed->site, other->site) || (made && same_line(made, other->site))))
            gt_trial_change(trial, log, id, changes);
    }
}

static bool is_named_by(const gt_cause *cause, const gt_finding *finding)
{
    return cause->site == finding->site && gt_text_equal(cause->call, finding->row.call);
}

static bool keep_buffers(gt_trial *trial, const gt_call_log *log, const gt_site *made)
{
    bool found = false;
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++) {
        int64_t maker = gt_causes_at(log->causes, id)->allocated_by;
        const gt_site *site = gt_causes_at(log->causes, maker)->site;
        if (maker && (site == made || same_line(site, made))) {
            gt_trial_change(trial, log, id, GT_CHANGE_NO_WAIT | GT_CHANGE_CHEAP);
            found = true;
        }
    }
    return found;
}

bool gt_remedy_pin(gt_trial *trial, const gt_call_log *log, const gt_site *site)
{
    bool found = false;
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++) {
        const gt_cause *cause = gt_causes_at(log->causes, id);
        if (cause->pins && (cause->site == site || same_line(cause->site, site))) {
            gt_trial_change(trial, log, id, GT_CHANGE_PINNED);
            found = true;
        }
    }
    return found;
}

bool gt_remedy_finding(gt_trial *trial, const gt_call_log *log, const gt_finding *finding)
{
    if (finding->unavoidable)
        return false;
    for (size_t i = 0; i < finding->cuts.count; i++) {
        const gt_cut *cut = &finding->cuts.items[i];
        gt_trial_cut_host_time(trial, log, cut->process, (gt_span){cut->start_ns, cut->end_ns});
    }
    if (finding->cuts.count)
        return true;
    if (finding->kind == GT_KIND_ALLOC_CHURN)
        return keep_buffers(trial, log, finding->site);
    if (finding->kind == GT_KIND_SLOW_COPY)
        return finding->pins && gt_remedy_pin(trial, log, finding->site);
    bool found = false, legacy = finding->kind == GT_KIND_LEGACY_STREAM;
    bool no_overlap = finding->kind == GT_KIND_NO_OVERLAP;
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++) {
        const gt_cause *cause = gt_causes_at(log->causes, id);
        bool named = (legacy || no_overlap) && is_named_by(cause, finding);
        if (cause->finding == finding->row.id || (named && no_overlap && cause->type == GT_BY_WAIT))
            gt_remedy_cause(trial, log, id);
        else if (named && (legacy ? cause->type != GT_BY_EVENT : cause->type == GT_BY_EVENT))
            gt_trial_change(trial, log, id, GT_CHANGE_UNORDERED);
        else
            continue;
        found = true;
    }
    return found;
}

void gt_remedy_latent(gt_trial *trial, const gt_call_log *log)
{
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++)
        if (is_hidden(gt_causes_at(log->causes, id)) && gt_causes_is_fixable(log->causes, id))
            gt_trial_change(trial, log, id, GT_CHANGE_NO_WAIT);
}
