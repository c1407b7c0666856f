#include "analyzer/passes/host/budget_findings.h"

#include <math.h>

#include "common/units.h"

enum {
    MANY_COPIES_IN_A_STEP = 8,
    MANY_COPIES = 100,
};

static bool is_tiny(const gt_budget_entry *copies)
{
    return copies->bytes / gt_max(1, copies->count) < GT_TINY_COPY_BYTES;
}

/* How the user can gather tiny copies; NULL for those that a library makes for its own ends. */
static const char *fix_for_tiny(const gt_budget_entry *copies)
{
    const gt_site *site = copies->site;
    gt_advice_query query = {.topic = "slow-copy/tiny",
                             .via = site->via,
                             .direction =
                                 copies->uploaded_bytes ? GT_COPY_TO_DEVICE : GT_COPY_TO_HOST};
    if (!site->in_library)
        return "gather the pieces in one buffer and copy that, or keep them on the GPU.";
    const gt_advice *row = gt_advice_find(site->framework ? site->framework->advice : NULL, &query);
    return row ? row->fix : NULL;
}

static gt_finding *make(gt_run *run, gt_kind_id kind, const gt_budget_entry *entry,
                        const gt_site *site, const char *call)
{
    /* The entries are in one array, so an address tells any two apart. */
    gt_finding *finding = gt_findings_get(run->findings, kind, call, site, (intptr_t)entry);
    gt_finding_row *row = &finding->row;
    gt_span calls = gt_run_window_calls(run);
    gt_finding_occurs(finding, entry->longest->start_ns, entry->longest->ns,
                      entry->sample_stack ? entry->sample_stack : entry->stack, entry->process);
    row->count = gt_max(1, entry->count);
    row->first_ns = gt_min(entry->first_ns, calls.end_ns);
    row->last_ns = gt_max(entry->last_ns, calls.start_ns);
    row->cost_ns = entry->ns;
    row->fix = gt_framework_fix(entry->framework, row->kind, row->fix);
    return finding;
}

static void advise(gt_finding *finding, const gt_budget_entry *entry, const char *topic,
                   const char *title, const char *fix)
{
    finding->row.title = title;
    finding->row.fix = gt_framework_fix(entry->framework, topic, fix);
}

gt_finding *gt_budget_finding_for_copies(gt_run *run, const gt_budget_entry *copies)
{
    int64_t count = gt_max(1, copies->count), each = copies->bytes / count;
    bool has_steps = run->summary.window_steps > 1, uploads = copies->uploaded_bytes > 0;
    bool tiny = is_tiny(copies);
    bool many = has_steps ? count >= MANY_COPIES_IN_A_STEP * copies->steps : count >= MANY_COPIES;
    bool returns = !tiny && copies->returned_bytes > copies->bytes / 2;
    /* Pinning a buffer takes longer than one copy from it. */
    bool pageable = !tiny && copies->pageable_bytes > copies->bytes / 2 && count > 2 &&
                    (has_steps ? copies->steps > 2 : 2 * copies->repeats >= count);
    if (!(tiny && many && fix_for_tiny(copies)) && !returns && !pageable)
        return NULL;
    gt_finding *finding = make(run, GT_KIND_SLOW_COPY, copies, copies->site, copies->call);
    finding->row.bytes = copies->bytes;
    if (tiny) {
        finding->row.title = "many tiny copies take much of the time";
        finding->row.fix = fix_for_tiny(copies);
        gt_finding_say(finding, "Each moves about %s, and takes %s.", GT_BYTES(each),
                       GT_TIME(copies->ns / count));
        return finding;
    }
    gt_finding_say(finding, "Each %s about %s in %s (%.1f GB/s), while no kernel runs.",
                   uploads ? "uploads" : "downloads", GT_BYTES(each), GT_TIME(copies->ns / count),
                   (double)copies->bytes / (double)copies->ns);
    if (returns) {
        advise(finding, copies, "slow-copy/round-trip", "data goes to the host and comes back",
               "if it is the same data, do the host's part on the GPU and drop both copies.");
        gt_finding_say(finding, "Each follows a download of the same size in its step.");
    } else {
        advise(finding, copies, uploads ? "slow-copy/upload" : "slow-copy/download",
               uploads ? "uploads are slow because their memory is pageable"
                       : "downloads are slow because their memory is pageable",
               finding->row.fix);
    }
    finding->pins = pageable && !returns;
    return finding;
}

static bool is_skipped_in_a_capture(const gt_run *run, int64_t stack)
{
    size_t count;
    const gt_library_frame *frames = gt_sites_library_frames(run->sites, stack, &count);
    const gt_capture_rule *rule = gt_framework_capture_rule(frames, count);
    return rule && rule->skipped_by;
}

static bool must_wait_in_each_step(const gt_run *run)
{
    for (size_t id = 1; id <= gt_findings_count(run->findings); id++) {
        const gt_finding *finding = gt_findings_at(run->findings, (int64_t)id);
        const gt_finding_row *row = &finding->row;
        if (finding->unavoidable && gt_finding_in_window(row, &run->summary) &&
            row->first_ns <= run->summary.window_calls_ns + run->summary.window_ns / 2 &&
            4 * row->count >= run->summary.window_steps && run->summary.window_steps > 1 &&
            !is_skipped_in_a_capture(run, row->stack))
            return true;
    }
    return false;
}

/* A library that the stack goes through may have advice of its own, such as a setting. */
static bool take_library_advice(gt_run *run, gt_finding *finding, int64_t stack)
{
    gt_advice_query query = {.topic = finding->row.kind};
    query.frames = gt_sites_library_frames(run->sites, stack, &query.frame_count);
    const gt_advice *row = gt_framework_advice_by_frames(&query);
    if (row) {
        finding->row.title = row->title ? row->title : finding->row.title;
        finding->row.fix = row->fix;
    }
    return row != NULL;
}

static void describe_launching(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    int64_t steps = run->summary.window_steps;
    int64_t times = steps > 1 ? (entry->count + steps / 2) / steps : entry->count;
    if (times > 1)
        gt_finding_say(finding, "The GPU runs dry %s times%s, for about %s each.", GT_NUMBER(times),
                       steps > 1 ? " a step" : "", GT_TIME(entry->ns / entry->count));
    if (entry->own_ns < entry->ns / 10 * 9)
        gt_finding_say(finding, "The largest part of that, %s, is here.",
                       GT_PERCENT(entry->own_ns, entry->ns));
    if (gt_trace_meta(run->trace, "xla_graphs")) {
        finding->weight = GT_WEIGHT_INFORMATION;
        finding->row.title = "launches are slower because gputrace turned XLA's graphs off";
        finding->row.fix = "none. Run without gputrace, the program launches them as graphs.";
    } else if (2 * entry->graphs > entry->count) {
        finding->row.fix = "put more work in each graph: a larger batch, or several steps.";
    } else if ((entry->graphs || !take_library_advice(run, finding, entry->stack)) &&
               must_wait_in_each_step(run)) {
        finding->row.fix = "give each launch more work, such as a larger batch. A graph cannot be "
                           "captured across the waits that a library makes in each step.";
    }
}

/* Every run compiles once, so only compiling among the steps can go. */
static void describe_compiling(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    const gt_finding *tuning = entry->tuning;
    if (entry->subject)
        gt_finding_say(finding, "The function that is compiled is %s().", entry->subject);
    else if (entry->leaders[GT_TALLY_COMPILED].what)
        gt_finding_say(finding, "The function that is compiled is, or calls, %s.",
                       (const char *)entry->leaders[GT_TALLY_COMPILED].what);
    if (run->summary.window_steps <= 1) {
        advise(finding, entry, "compile/once", "the GPU idles while code is compiled",
               "keep compiled code between runs in the framework's compilation cache.");
        return;
    }
    finding->cause = GT_CAUSE_AUTOTUNE;
    take_library_advice(run, finding, entry->stack);
    if (tuning == NULL || tuning->unavoidable)
        return;
    finding->row.title = tuning->row.title;
    finding->row.fix = tuning->row.fix;
    gt_finding_say(finding,
                   "The CPU works at this line in the steps in which the line also times kernels.");
}

static void describe_call(gt_finding *finding, const gt_budget_entry *entry)
{
    bool recurs = entry->steps > 2;
    finding->cause = "slow-call";
    finding->row.title = "the GPU idles during a slow CUDA call";
    if (entry->call == NULL)
        finding->row.fix = "samples show only that the thread is in CUDA or the tracer. A kernel's "
                           "first launch loads its code, so warm up before the part that you time.";
    else if (entry->site->in_library)
        finding->row.fix = recurs ? "call the library less often, with the same sizes, and keep "
                                    "what it has made between calls."
                                  : "if the library is setting itself up, that happens once: use "
                                    "it before the part that you time.";
    else
        finding->row.fix = recurs || entry->count > 2
                               ? "make this call once, outside the loop, and reuse what it gives."
                               : "make this call before the GPU's work begins, or after it ends.";
}

static void say_between(gt_finding *finding, const gt_budget_entry *entry)
{
    const gt_site *from = entry->site_before;
    if (from == NULL)
        return;
    char *label = gt_site_label(from->function, from->file, from->line, from->module, from->offset);
    if (entry->site &&
        (from->place == entry->site->place ||
         (from->file && from->file == entry->site->file && from->line == entry->site->line)))
        gt_finding_say(finding, "The CUDA calls on either side of the pause both come from here.");
    else
        gt_finding_say(finding, "The pause begins after %s.", label);
    free(label);
}

static void say_how_often(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    int64_t steps = run->summary.window_steps, sum_ns = 0, count = 0;
    while (count < GT_LONGEST_PAUSES && entry->longest[count].ns > entry->ns / 8)
        sum_ns += entry->longest[count++].ns;
    if (steps <= 4 * count || sum_ns < entry->ns / 2) {
        if (entry->count > 1)
            gt_finding_say(finding, "It happens %s times, and the longest takes %s.",
                           GT_NUMBER(entry->count), GT_TIME(entry->longest->ns));
        return;
    }
    gt_text list = {0};
    for (int64_t i = 0; i < count; i++)
        gt_text_add(&list, "%s%s in step %s",
                    i == 0          ? ""
                    : i + 1 < count ? ", "
                                    : " and ",
                    GT_TIME(entry->longest[i].ns),
                    GT_NUMBER(gt_max(0, entry->longest[i].step - 1)));
    gt_finding_say(finding, "Most of it is %s, counting from 0.", list.data);
    gt_text_free(&list);
}

static const gt_site *site_of(gt_run *run, const gt_budget_entry *entry)
{
    if (entry->how == GT_SPENT_IN_CALL)
        return entry->site;
    if (entry->subject && entry->how != GT_SPENT_COMPILING && !gt_site_is_line(entry->site))
        return gt_sites_move(run->sites, NULL, entry->subject, NULL, NULL);
    /* What the next launch goes through has nothing to do with the pause before it. */
    return gt_sites_move(run->sites, NULL, NULL, entry->site, NULL);
}

gt_finding *gt_budget_finding_for_host(gt_run *run, gt_kind_id kind, const gt_budget_entry *entry)
{
    bool in_call = entry->how == GT_SPENT_IN_CALL;
    gt_finding *finding = make(run, kind, entry, site_of(run, entry), in_call ? entry->call : NULL);
    if (kind == GT_KIND_LAUNCH_BOUND)
        describe_launching(run, finding, entry);
    else if (kind == GT_KIND_COMPILE)
        describe_compiling(run, finding, entry);
    else if (in_call)
        describe_call(finding, entry);
    else if (entry->subject)
        gt_finding_say(finding, "The CPU is in \"%s\" meanwhile.", entry->subject);
    if (kind != GT_KIND_LAUNCH_BOUND && kind != GT_KIND_COMPILE)
        say_between(finding, entry);
    if (entry->how == GT_SPENT_ON_HOST && entry->site && entry->site->in_library &&
        gt_site_is_line(entry->site) && entry->site_before &&
        entry->site_before->place == entry->site->place)
        finding->row.fix = entry->steps > 2 || entry->count > 2
                               ? "shorten what runs between them. If that is the library's own "
                                 "work, give each call more to do, such as a larger batch."
                               : "shorten what runs between them. If the library is setting itself "
                                 "up, that happens once: use it before the part that you time.";
    return finding;
}

gt_finding *gt_budget_finding_for_collectives(gt_run *run, const gt_budget_entry *entry)
{
    return make(run, GT_KIND_EXPOSED_COMMUNICATION, entry,
                gt_sites_move(run->sites, NULL, NULL, entry->site, NULL), NULL);
}

/* The cuts also hold the time that the GPU's work hid, which a partial fix leaves. */
static double share_to_cut(const gt_budget_entry *entry)
{
    double all_ns = 1, gain = 1 - (double)entry->kept_ns / (double)entry->ns;
    for (size_t i = 0; i < entry->cuts.count; i++)
        all_ns += (double)(entry->cuts.items[i].end_ns - entry->cuts.items[i].start_ns);
    return fmin(1, gain * (double)entry->sampled_ns / all_ns);
}

void gt_budget_finding_finish(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    if (finding->kind == GT_KIND_LAUNCH_BOUND)
        return;
    say_how_often(run, finding, entry);
    if (finding->kind != GT_KIND_COMPILE)
        take_library_advice(run, finding, finding->row.stack);
    if (entry->how == GT_SPENT_IN_CALL ||
        (finding->kind == GT_KIND_COMPILE && run->summary.window_steps <= 1))
        return;
    if (!entry->has_all_cuts || entry->cuts.count == 0) {
        finding->row.saving_ns = entry->ns - entry->kept_ns;
        return;
    }
    double share = entry->kept_ns ? share_to_cut(entry) : 1;
    for (const gt_cut *cut = entry->cuts.items; cut < entry->cuts.items + entry->cuts.count;
         cut++) {
        int64_t ns = (int64_t)(share * (double)(cut->end_ns - cut->start_ns));
        gt_vector_push(&finding->cuts, (gt_cut){cut->process, cut->end_ns - ns, cut->end_ns});
    }
}
