#include "analyzer/passes/memory/memory.h"

#include "common/alloc.h"
#include "store/database.h"

static const gt_memory_part *const parts[] = {
#define X(name) &gt_memory_##name,
    GT_MEMORY_PARTS(X)
#undef X
};

#define TELL_PARTS(pass, hook, ...)                                                                \
    for (size_t part = 0; part < GT_COUNT(parts); part++)                                          \
        if ((pass)->states[part] && parts[part]->hook)                                             \
    parts[part]->hook((pass)->states[part], __VA_ARGS__)

enum {
    MANY_OBJECTS = 4
};

/* A reading taken after a driver call includes an allocation whose event comes only when the
 * runtime call around it ends, so it waits until then. */
typedef struct {
    gt_reading_row row;
    int64_t due_ns;
} early_reading;

typedef struct {
    gt_memory memory;
    void *states[GT_COUNT(parts)];
    GT_VECTOR(early_reading) early; /* at most one for each process */
    const gt_span *spans;           /* of --range, those that have yet to begin */
    size_t span_count;

    bool observed;
} memory_pass;

int64_t gt_memory_ordinal(const gt_memory *memory, int64_t device)
{
    const gt_device_row *row = gt_trace_device(memory->trace, device);
    return row->id ? row->ordinal : GT_NONE;
}

const char *gt_memory_space_name(gt_space_kind kind)
{
    return kind == GT_SPACE_PINNED    ? "pinned"
           : kind == GT_SPACE_MANAGED ? "managed"
           : kind == GT_SPACE_POOL    ? "pool"
                                      : "device";
}

bool gt_memory_exited(const gt_memory *memory, int64_t process)
{
    int64_t exited = gt_trace_process(memory->trace, process)->exited;
    return exited == GT_NONE ? memory->trace->complete : exited == 1;
}

const gt_frame_row *gt_memory_caller(const gt_memory *memory, int64_t stack)
{
    gt_sites *sites = memory->run->sites;
    const gt_stack_row *row = gt_trace_stack(memory->trace, gt_sites_user_stack(sites, stack));
    while (row->caller > 0 && row->caller < row->id) {
        row = gt_trace_stack(memory->trace, row->caller);
        const gt_frame_row *frame = gt_trace_frame(memory->trace, row->frame);
        if (frame->kind == GT_FRAME_PYTHON)
            break;
        if (frame->file && frame->line > 0 && gt_sites_is_user_frame(sites, row->frame))
            return frame;
    }
    return &gt_frame_blank;
}

char *gt_memory_caller_place(const gt_memory *memory, const gt_frame_row *caller)
{
    return gt_site_label(NULL, gt_trace_text(memory->trace, caller->file), caller->line, NULL,
                         GT_NONE);
}

bool gt_memory_leaves(const gt_memory *memory, const gt_call *call, const gt_origin *inside)
{
    const gt_origin *origin = gt_origins_of_stack(memory->live->origins, call->row->stack);
    if (origin->library)
        return origin->entry != inside->entry;
    /* Calls that only queue work keep too little of their stack to show the library. */
    gt_role role = call->type->role;
    if (role == GT_ROLE_LAUNCH)
        return inside->action == GT_HANDLE_USE;
    return call->row->stack && role != GT_ROLE_MEMSET_ASYNC && role != GT_ROLE_COPY_ASYNC &&
           role != GT_ROLE_EVENT_RECORD;
}

static int64_t ordinal_of_space(const gt_memory *memory, const gt_space *space)
{
    if (space->kind == GT_SPACE_POOL)
        return gt_memory_ordinal(memory, gt_trace_pool(memory->trace, space->place)->device);
    return gt_memory_ordinal(memory, space->place);
}

int64_t gt_memory_store_share(const gt_memory *memory, gt_memory_owner_row row,
                              const gt_share *share)
{
    const gt_owner *owner = share->owner;
    char *label = gt_share_label(share);
    row.memory = gt_memory_space_name(owner->space->kind);
    row.device = ordinal_of_space(memory, owner->space);
    row.role = gt_owner_role_name(share->role);
    row.label = row.label ? row.label : label;
    row.bytes = share->amount.bytes;
    if (share->role != GT_OWNS_UNUSED && owner->site != &gt_live_earlier) {
        row.function = owner->site->function;
        row.file = owner->site->file;
        row.line = owner->site->line;
        row.module = owner->site->module;
        row.offset = owner->site->offset;
        row.via = owner->via;
        row.count = share->amount.count;
        row.padding_bytes = share->amount.padding;
    }
    int64_t id = gt_inserter_add(memory->run->out, &gt_memory_owner_table, &row);
    free(label);
    return id;
}

gt_finding *gt_memory_finding(const gt_memory *memory, gt_kind_id kind, const gt_owner *owner)
{
    const gt_space *space = owner->space;
    gt_finding *finding = gt_findings_get(memory->run->findings, kind, NULL, owner->site,
                                          space->place * (GT_SPACE_POOL + 1) + space->kind);
    finding->row.device = ordinal_of_space(memory, space);
    return finding;
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    memory_pass *pass = context;
    int64_t settled_ns = time_ns;
    if (change == GT_BLOCK_FREED && pass->memory.event) {
        const gt_last_call *call = gt_memory_last_call(&pass->memory, pass->memory.event->thread);
        if (call->id && call->start_ns == time_ns)
            settled_ns = call->end_ns;
    }
    gt_driver_usage_count(pass->memory.driver, block, change, time_ns, settled_ns, pass->observed);
    TELL_PARTS(pass, block, block, change, time_ns);
}

static void take_reading(memory_pass *pass, const gt_reading_row *reading)
{
    int64_t *objects =
        &pass->memory.unread_objects[gt_rows_id(&pass->memory.trace->processes, reading->process)];
    gt_reading_row corrected;
    /* Any launch may be slow by chance, and its reading then holds all that was not read before. */
    if (reading->cause == GT_SINCE_FIRST_USE && pass->memory.run->step > 1 &&
        *objects >= MANY_OBJECTS) {
        corrected = *reading;
        corrected.cause = GT_SINCE_OBJECT;
        reading = &corrected;
    }
    if (reading->cause != GT_NONE)
        *objects = 0;
    bool observed = gt_run_selects(pass->memory.run, reading->process, reading->time_ns);
    gt_driver_usage_change change = gt_driver_usage_read(pass->memory.driver, reading, observed);
    TELL_PARTS(pass, reading, reading, &change);
}

/* Takes the readings that are due before this moment, and the one that `process` has waiting. */
static void take_early(memory_pass *pass, int64_t time_ns, int64_t process)
{
    size_t kept = 0;
    for (size_t i = 0; i < pass->early.count; i++) {
        const early_reading *early = &pass->early.items[i];
        if (early->due_ns < time_ns || (process && early->row.process == process))
            take_reading(pass, &early->row);
        else
            pass->early.items[kept++] = *early;
    }
    pass->early.count = kept;
}

static void reach(memory_pass *pass, int64_t time_ns)
{
    take_early(pass, time_ns, 0);
    /* What is already live when a range begins belongs to its peak. */
    for (; pass->span_count && pass->spans->start_ns <= time_ns;
         pass->spans++, pass->span_count--) {
        TELL_PARTS(pass, reach, pass->spans->start_ns);
        gt_live_observe(pass->memory.live, pass->spans->start_ns);
        gt_driver_usage_observe(pass->memory.driver, pass->spans->start_ns);
    }
    TELL_PARTS(pass, reach, time_ns);
}

static void *begin(gt_run *run)
{
    int64_t chained;
    gt_error error;
    if (!run->out)
        return NULL;
    if (!gt_database_number(run->trace->db, "SELECT 1 FROM reading WHERE cause IS NOT NULL LIMIT 1",
                            NULL, &chained, &error)) {
        gt_run_fail(run, &error);
        return NULL;
    }
    memory_pass *pass = GT_NEW(memory_pass);
    gt_memory *memory = &pass->memory;
    memory->run = run;
    memory->unread_objects = gt_alloc(run->trace->processes.count + 1, sizeof(int64_t));
    memory->trace = run->trace;
    memory->live = gt_live_new(run->trace);
    memory->live->listener = on_block;
    memory->live->context = pass;
    memory->chained = chained == 1;
    memory->driver = gt_driver_usage_new(memory->live, memory->chained);
    memory->clocks = gt_clocks_new(run->trace);
    memory->last_calls = gt_alloc(run->trace->threads.count + 1, sizeof(gt_last_call));
    if (run->options->range)
        pass->spans = gt_run_spans(run, &pass->span_count);
    for (size_t i = 0; i < GT_COUNT(parts); i++)
        pass->states[i] = parts[i]->begin(memory);
    return pass;
}

static void on_call(void *state, const gt_call *call)
{
    memory_pass *pass = state;
    const gt_call_row *row = call->row;
    if (pass->early.count)
        take_early(pass, call->start_ns, 0);
    int64_t thread = gt_known_id(&pass->memory.trace->threads, row->thread);
    if (row->depth == 0 && thread)
        pass->memory.last_calls[thread] =
            (gt_last_call){row->id, call->start_ns, call->end_ns, row->result, call->name};
    if (gt_memory_sets_limit(call) && row->object == GT_OBJECT_HEAP_LIMIT)
        gt_driver_usage_expect_heap(pass->memory.driver, call->process, call->device, row->bytes);
    gt_clocks_call(pass->memory.clocks, call);
    TELL_PARTS(pass, call, call);
}

/* Each process has steps of its own: one may be setting up while another is in its loop. */
static void on_range(void *state, const gt_time_range_row *range)
{
    const gt_memory *memory = &((memory_pass *)state)->memory;
    const gt_run *run = memory->run;
    int64_t process = gt_trace_thread(run->trace, range->thread)->process;
    if (run->summary.step_name && gt_run_selects(run, process, range->start_ns) &&
        gt_range_matches(run->summary.step_name, gt_trace_text(run->trace, range->name)))
        gt_clocks_step(memory->clocks, range->thread);
}

static void on_memory(void *state, const gt_memory_event_row *row)
{
    memory_pass *pass = state;
    gt_run *run = pass->memory.run;
    gt_memory_event_row blamed = *row;
    blamed.stack = gt_live_requester(run->trace, run->sites, row);
    const gt_memory_event_row *event = &blamed;
    reach(pass, event->time_ns);
    gt_live_advance(pass->memory.live, event->time_ns);
    if (event->action == GT_MEMORY_REFUSED) {
        pass->memory.out_of_memory = NULL;
        TELL_PARTS(pass, refusal, event);
        return;
    }
    const gt_site *site =
        event->action == GT_MEMORY_ALLOCATED ? gt_run_site(run, event->thread, event->stack) : NULL;
    pass->memory.event = event;
    pass->observed = gt_run_selects(run, event->process, event->time_ns);
    gt_clocks_memory(pass->memory.clocks, event, pass->observed);
    gt_live_apply(pass->memory.live, event, site, pass->observed);
    pass->memory.event = NULL;
}

static void on_pool_sample(void *state, const gt_pool_sample_row *sample)
{
    memory_pass *pass = state;
    reach(pass, sample->time_ns);
    int64_t process = gt_trace_pool(pass->memory.trace, sample->pool)->process;
    pass->observed = gt_run_selects(pass->memory.run, process, sample->time_ns);
    gt_live_sample(pass->memory.live, sample, pass->observed);
}

static void on_reading(void *state, const gt_reading_row *reading)
{
    memory_pass *pass = state;
    reach(pass, reading->time_ns);
    if (reading->cause != GT_NONE)
        take_early(pass, reading->time_ns, reading->process);
    const gt_last_call *call = gt_memory_last_call(&pass->memory, reading->thread);
    if (reading->cause == GT_SINCE_ALLOCATION && reading->occasion == GT_READING_AFTER &&
        call->id && call->end_ns >= reading->time_ns)
        gt_vector_push(&pass->early, (early_reading){*reading, call->end_ns});
    else
        take_reading(pass, reading);
}

static void finish(void *state)
{
    memory_pass *pass = state;
    reach(pass, INT64_MAX);
    gt_driver_usage_finish(pass->memory.driver);
    gt_live_advance(pass->memory.live, INT64_MAX);
    for (size_t i = 0; i < GT_COUNT(parts); i++)
        if (pass->states[i] && parts[i]->finish)
            parts[i]->finish(pass->states[i]);
}

static void free_pass(void *state)
{
    memory_pass *pass = state;
    for (size_t i = 0; i < GT_COUNT(parts); i++)
        if (pass->states[i])
            parts[i]->free(pass->states[i]);
    gt_vector_free(&pass->early);
    gt_clocks_free(pass->memory.clocks);
    gt_driver_usage_free(pass->memory.driver);
    gt_live_free(pass->memory.live);
    free(pass->memory.last_calls);
    free(pass->memory.unread_objects);
    free(pass);
}

const gt_pass gt_pass_memory = {.begin = begin,
                                .call = on_call,
                                .range = on_range,
                                .memory = on_memory,
                                .pool_sample = on_pool_sample,
                                .reading = on_reading,
                                .finish = finish,
                                .free = free_pass};
