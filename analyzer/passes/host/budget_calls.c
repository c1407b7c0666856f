#include "analyzer/passes/host/budget_calls.h"

#include <string.h>

#include "common/alloc.h"

enum {
    SLOW_CALL_NS = 20000
};

typedef struct {
    const gt_site *last_site;
    int64_t blocked_ns;                      /* in all its waits so far */
    int64_t downloaded_bytes, download_step; /* of its last GPU work, if that was a download */
} process_calls;

struct gt_budget_calls {
    gt_budget_entries *entries;
    gt_pauses *pauses;
    process_calls *processes;
};

gt_budget_calls *gt_budget_calls_new(gt_budget_entries *entries, gt_pauses *pauses)
{
    gt_budget_calls *self = GT_NEW(gt_budget_calls);
    *self = (gt_budget_calls){
        entries, pauses,
        gt_alloc(entries->run->trace->processes.count + 1, sizeof *self->processes)};
    return self;
}

void gt_budget_calls_free(gt_budget_calls *self)
{
    free(self->processes);
    free(self);
}

static process_calls *process_of(const gt_budget_calls *self, int64_t process)
{
    return &self->processes[gt_rows_id(&self->entries->run->trace->processes, process)];
}

/* A framework's own threads run no user code, and work for the line that last did. */
static const gt_site *site_of(gt_budget_calls *self, const gt_call *call)
{
    const gt_site *site = gt_run_site(self->entries->run, call->row->thread, call->row->stack);
    const gt_site *last = process_of(self, call->process)->last_site;
    return !site->file && !site->module && gt_site_is_line(last) ? last : site;
}

static int64_t take_copy(gt_budget_calls *self, const gt_call *call, const gt_launch *launch)
{
    bool uploads = gt_memory_is_host(call->source);
    process_calls *process = process_of(self, call->process);
    int64_t bytes = gt_max(0, gt_or(call->row->bytes, call->ops->bytes));
    int64_t id =
        gt_budget_entries_find(self->entries, GT_SPENT_COPYING, launch->site,
                               launch->site->id * 4 + 2 * uploads + (bytes < GT_TINY_COPY_BYTES));
    gt_budget_entry *entry = &self->entries->list.items[id];
    if (gt_run_in_window(self->entries->run, call)) {
        gt_budget_entry_occurs(entry, (gt_span){call->start_ns, call->end_ns + 1}, launch);
        entry->call = call->name;
        entry->repeats += bytes == entry->last_bytes;
        entry->last_bytes = bytes;
        entry->bytes = gt_sum(entry->bytes, bytes);
        entry->uploaded_bytes = gt_sum(entry->uploaded_bytes, uploads ? bytes : 0);
        if ((uploads ? call->source : call->target) == GT_MEMORY_PAGEABLE)
            entry->pageable_bytes = gt_sum(entry->pageable_bytes, bytes);
        /* Across the end of a step, that is one result and the next input. */
        if (uploads && bytes == process->downloaded_bytes && launch->step &&
            launch->step == process->download_step)
            entry->returned_bytes = gt_sum(entry->returned_bytes, bytes);
    }
    process->downloaded_bytes = uploads ? 0 : bytes;
    process->download_step = launch->step;
    return id;
}

gt_launch gt_budget_calls_take(gt_budget_calls *self, const gt_call *call)
{
    gt_run *run = self->entries->run;
    gt_role role = call->type->role;
    process_calls *process = process_of(self, call->process);
    process->blocked_ns = gt_sum(process->blocked_ns, call->stall ? call->stall->blocked_ns : 0);
    int64_t from_ns =
        call->stall ? call->stall->start_ns + call->stall->blocked_ns : call->start_ns;
    bool is_slow = call->end_ns - from_ns >= SLOW_CALL_NS && !gt_role_makes_work(role) &&
                   role != GT_ROLE_SYNCHRONIZE && role != GT_ROLE_QUERY;
    if (call->op_count == 0 &&
        (call->row->depth > 0 || !(is_slow || call->stall || gt_role_is_steady(role))))
        return (gt_launch){0};
    gt_launch launch = {site_of(self, call),
                        process->last_site,
                        gt_rows_id(&run->trace->threads, call->row->thread),
                        call->process,
                        call->row->stack,
                        run->step,
                        .queued_ns = call->row->id ? call->end_ns : GT_NONE,
                        .blocked_ns = process->blocked_ns,
                        .is_graph = role == GT_ROLE_LAUNCH && strstr(call->name, "Graph")};
    gt_pauses_take_call(self->pauses, call, &launch);
    gt_stretch own = {{from_ns, call->end_ns}, .how = GT_SPENT_IN_CALL};
    if (call->op_count && (role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC) &&
        gt_memory_is_host(call->source) != gt_memory_is_host(call->target)) {
        own.entry = launch.copies = take_copy(self, call, &launch);
    } else if (is_slow && gt_run_in_window(run, call)) {
        own.entry =
            gt_budget_entries_find(self->entries, GT_SPENT_IN_CALL, launch.site, call->row->api);
        self->entries->list.items[own.entry].call = call->name;
        gt_budget_entry_occurs(&self->entries->list.items[own.entry], own.span, &launch);
    } else if (call->op_count) {
        process->downloaded_bytes = 0;
    }
    if (own.entry)
        gt_pauses_take_stretch(self->pauses, call->process, launch.thread, own);
    /* A gap is named by the work on either side, and not by what is made or freed within it. */
    if (gt_site_is_known(launch.site) && (call->op_count || role == GT_ROLE_SYNCHRONIZE))
        process->last_site = launch.site;
    return launch;
}
