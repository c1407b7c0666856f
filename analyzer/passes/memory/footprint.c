/* `footprint`: the time and memory that each stage of starting CUDA adds to a process. Every change
 * between two readings of the chain goes to one stage, so the stages add up to the totals. */
#include <string.h>

#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

/* Beyond this many, a library's handles are no longer told apart by their lines. */
#define MOST_STAGES 48

typedef enum {
    STAGE_LOAD,
    STAGE_CUDA_START,
    STAGE_CONTEXT,
    STAGE_HANDLE,
    STAGE_FIRST_USE,
    STAGE_KERNELS,
    STAGE_OBJECTS,
    STAGE_RELEASE,
    STAGE_ALLOCATIONS, /* this and what follows are not the cost of starting */
    STAGE_TRACER,
    STAGE_PROGRAM,
} stage_kind;

static const struct {
    const char *name, *label;
} kinds[] = {
    [STAGE_LOAD] = {"load", "all that came before CUDA started"},
    [STAGE_CUDA_START] = {"init", "cuInit"},
    [STAGE_CONTEXT] = {"context", "the context"},
    [STAGE_HANDLE] = {"handle", NULL},
    [STAGE_FIRST_USE] = {"first-use", NULL},
    [STAGE_KERNELS] = {"kernels", "loading kernels, and their stacks"},
    [STAGE_OBJECTS] = {"objects", "streams and graphs"},
    [STAGE_RELEASE] = {"release", "destroying handles and contexts"},
    [STAGE_ALLOCATIONS] = {"allocations", "the program's allocations"},
    [STAGE_TRACER] = {"tracer", "gputrace itself"},
    [STAGE_PROGRAM] = {"other", "between CUDA calls"},
};

enum {
    ANONYMOUS,
    SHARED,
    FILE_BACKED,
    DEVICE,
    TIME,
    FIGURES,
};

typedef struct {
    int64_t of[FIGURES];
} cost;

typedef struct {
    stage_kind kind;
    const gt_origin *origin; /* for a library's stages */
    const gt_site *site;     /* of its first time; NULL for stages that have none */
    int64_t device, stack, count;
    cost cost;
} stage;

typedef GT_VECTOR(stage) stage_list;

typedef struct {
    stage_list stages, at_peak;
    cost total, peak;
    int64_t peak_ns;
    bool has_host, has_device;
    bool
        has_sorts; /* some kernels give only the sum of host memory, which is stored as anonymous */
    gt_reading_row last;
    const gt_origin
        *inside; /* the library function that the last reading with a stack was taken in */
    int64_t inside_thread;
    cost since_inside; /* what readings without a stack have shown since */
} footprint;

typedef struct {
    gt_memory *memory;
    footprint **processes;
} footprints;

static void *begin(gt_memory *memory)
{
    footprints *state = GT_NEW(footprints);
    state->memory = memory;
    state->processes = gt_alloc(memory->trace->processes.count + 1, sizeof(footprint *));
    return state;
}

static int64_t host_bytes(const cost *c)
{
    return gt_sum(gt_sum(c->of[ANONYMOUS], c->of[SHARED]), c->of[FILE_BACKED]);
}

static int64_t all_bytes(const cost *c)
{
    return gt_sum(host_bytes(c), c->of[DEVICE]);
}

static void add_cost(cost *sum, const cost *part, int64_t sign)
{
    for (int i = 0; i < FIGURES; i++)
        sum->of[i] = gt_sum(sum->of[i], sign * part->of[i]);
}

static bool same_stage(const stage *a, const stage *b, bool by_line)
{
    if (a->kind != b->kind || a->device != b->device)
        return false;
    if (!a->origin || !b->origin)
        return true;
    if (a->origin->library != b->origin->library)
        return false;
    return a->kind != STAGE_HANDLE || !by_line ||
           (a->origin->entry == b->origin->entry && a->site->place == b->site->place);
}

static stage *find_stage(footprint *f, stage like)
{
    for (int by_line = 1; by_line >= (f->stages.count < MOST_STAGES); by_line--)
        for (size_t i = 0; i < f->stages.count; i++)
            if (same_stage(&f->stages.items[i], &like, by_line))
                return &f->stages.items[i];
    gt_vector_push(&f->stages, like);
    return gt_vector_last(&f->stages);
}

static void add_to_stage(footprint *f, stage_kind kind, const cost *c, int64_t sign)
{
    if (all_bytes(c) || c->of[DEVICE])
        add_cost(&find_stage(f, (stage){.kind = kind})->cost, c, sign);
}

static stage_kind classify(const gt_reading_row *reading, const gt_origin *origin, int64_t bytes)
{
    switch (reading->cause) {
    case GT_SINCE_LAUNCH:
        return STAGE_LOAD;
    case GT_SINCE_TRACER:
        return STAGE_TRACER;
    case GT_SINCE_CUDA_START:
        return STAGE_CUDA_START;
    case GT_SINCE_CONTEXT:
        if (bytes != 0)
            return bytes > 0 ? STAGE_CONTEXT : STAGE_RELEASE;
        break;
    default:
        break;
    }
    if (origin->library)
        return origin->action == GT_HANDLE_CREATE ? STAGE_HANDLE
               : origin->action == GT_HANDLE_USE  ? STAGE_FIRST_USE
                                                  : STAGE_RELEASE;
    switch (reading->cause) {
    case GT_SINCE_MODULE:
    case GT_SINCE_LIMIT:
    case GT_SINCE_FIRST_USE:
        return STAGE_KERNELS;
    case GT_SINCE_ALLOCATION:
        return STAGE_ALLOCATIONS;
    case GT_SINCE_OBJECT:
        return STAGE_OBJECTS;
    default:
        return STAGE_PROGRAM;
    }
}

/* The time since the last reading, as far as it is known to have been spent in the stage. */
static int64_t time_taken(const gt_memory *memory, const footprint *f,
                          const gt_reading_row *reading, bool continues)
{
    if (reading->cause == GT_SINCE_LAUNCH || !f->last.id) {
        int64_t started_ns = gt_trace_process(memory->trace, reading->process)->started_ns;
        return gt_max(0, reading->time_ns - gt_or(started_ns, reading->time_ns));
    }
    int64_t since_ns = reading->time_ns - f->last.time_ns;
    if (continues || reading->cause == GT_SINCE_TRACER || reading->cause == GT_SINCE_CUDA_START ||
        (reading->occasion == GT_READING_AFTER && f->last.occasion == GT_READING_BEFORE))
        return gt_max(0, since_ns);
    const gt_last_call *call = gt_memory_last_call(memory, reading->thread);
    return reading->occasion == GT_READING_AFTER
               ? gt_max(0, gt_min(since_ns, call->end_ns - call->start_ns))
               : 0;
}

static cost measure(footprint *f, const gt_reading_row *reading,
                    const gt_driver_usage_change *change)
{
    const int64_t now[] = {[ANONYMOUS] = reading->anonymous_bytes,
                           [SHARED] = reading->shared_bytes,
                           [FILE_BACKED] = reading->file_bytes};
    cost c = {.of[DEVICE] = gt_or(change->bytes, 0)};
    for (int i = 0; i < DEVICE; i++)
        c.of[i] = now[i] == GT_NONE ? 0 : gt_live_size(now[i]) - f->total.of[i];
    f->has_host |= reading->anonymous_bytes != GT_NONE;
    f->has_sorts |= reading->file_bytes != GT_NONE;
    f->has_device |= change->bytes != GT_NONE;
    add_cost(&f->total, &c, 1);
    return c;
}

/* The tracer knows how much host memory it took but not of which sort, so that is taken from the
 * sorts that grew. */
static cost tracer_share(const footprint *f, const gt_reading_row *reading, const cost *c,
                         const gt_driver_usage_change *change)
{
    cost share = {.of[DEVICE] = change->tracer_bytes};
    if (reading->tracer_bytes == GT_NONE)
        return share;
    int64_t left = gt_live_size(reading->tracer_bytes) - gt_live_size(f->last.tracer_bytes);
    for (int i = 0; i < DEVICE; i++) {
        share.of[i] =
            left > 0 ? gt_min(left, gt_max(0, c->of[i])) : gt_max(left, gt_min(0, c->of[i]));
        left -= share.of[i];
    }
    return share;
}

static void add_reading(const gt_memory *memory, footprint *f, const gt_reading_row *reading,
                        cost c)
{
    const gt_origin *origin = gt_origins_of_stack(memory->live->origins, reading->stack);
    bool continues = f->inside && origin->entry == f->inside->entry;
    stage like = {.kind = classify(reading, origin, c.of[DEVICE]), .stack = reading->stack};
    bool in_library = like.kind == STAGE_HANDLE || like.kind == STAGE_FIRST_USE;
    if (in_library || like.kind == STAGE_CONTEXT)
        like.site = gt_run_site(memory->run, reading->thread, reading->stack);
    like.origin = in_library ? origin : NULL;
    like.device = like.kind == STAGE_CONTEXT ? reading->device : 0;

    /* Before its first CUDA call a library may set itself up, but only the first time. */
    bool leads_in = reading->cause == GT_SINCE_NOTHING && !continues;
    if (leads_in && (!in_library || find_stage(f, like)->count)) {
        add_to_stage(f, STAGE_PROGRAM, &c, 1);
        c = (cost){0};
    }
    if (continues && in_library) {
        add_to_stage(f, STAGE_PROGRAM, &f->since_inside, -1);
        add_cost(&c, &f->since_inside, 1);
    }
    if (like.kind == STAGE_PROGRAM) {
        add_to_stage(f, STAGE_PROGRAM, &c, 1);
    } else {
        c.of[TIME] += time_taken(memory, f, reading, continues);
        stage *s = find_stage(f, like);
        s->count +=
            like.kind == STAGE_CONTEXT || !s->count || (like.kind == STAGE_HANDLE && !continues);
        add_cost(&s->cost, &c, 1);
    }
    f->inside = origin->library ? origin : NULL;
    f->inside_thread = reading->thread;
    f->since_inside = (cost){0};
}

static void on_reading(void *context, const gt_reading_row *reading,
                       const gt_driver_usage_change *change)
{
    footprints *state = context;
    int64_t process = gt_known_id(&state->memory->trace->processes, reading->process);
    if (reading->cause == GT_NONE || !process)
        return;
    if (!state->processes[process])
        state->processes[process] = GT_NEW(footprint);
    footprint *f = state->processes[process];
    cost c = measure(f, reading, change);
    cost tracer = tracer_share(f, reading, &c, change), own = {.of[DEVICE] = change->own_bytes};
    add_cost(&c, &tracer, -1);
    add_cost(&c, &own, -1);
    if (reading->cause == GT_SINCE_NOTHING && !reading->stack) {
        add_to_stage(f, STAGE_PROGRAM, &c, 1);
        c.of[TIME] = f->last.id ? reading->time_ns - f->last.time_ns : 0;
        add_cost(&f->since_inside, &c, 1);
    } else {
        add_reading(state->memory, f, reading, c);
    }
    add_to_stage(f, STAGE_TRACER, &tracer, 1);
    add_to_stage(f, STAGE_ALLOCATIONS, &own, 1);
    f->last = *reading;
    if (all_bytes(&f->total) > all_bytes(&f->peak)) {
        f->peak = f->total;
        f->peak_ns = reading->time_ns;
        gt_vector_reserve(&f->at_peak, f->stages.count);
        f->at_peak.count = f->stages.count;
        memcpy(f->at_peak.items, f->stages.items, f->stages.count * sizeof(stage));
    }
}

static void on_call(void *context, const gt_call *call)
{
    const footprints *state = context;
    footprint *f = state->processes[gt_known_id(&state->memory->trace->processes, call->process)];
    if (f && f->inside && call->row->thread == f->inside_thread &&
        gt_memory_leaves(state->memory, call, f->inside))
        f->inside = NULL;
}

static char *label_of(const gt_memory *memory, const stage *s)
{
    if (s->kind == STAGE_HANDLE)
        return gt_strdup(s->origin->entry);
    if (s->kind == STAGE_FIRST_USE)
        return gt_format("first use of %s", s->origin->library);
    if (s->kind == STAGE_CONTEXT && memory->trace->devices.count > 1 && s->device)
        return gt_format("the context on GPU %s", GT_NUMBER(gt_memory_ordinal(memory, s->device)));
    return gt_strdup(kinds[s->kind].label);
}

static void store_stage(const gt_memory *memory, const footprint *f, const stage *s, int64_t total)
{
    gt_footprint_stage_row row = gt_footprint_stage_blank;
    char *label = label_of(memory, s);
    row.total = total;
    row.kind = kinds[s->kind].name;
    row.label = label;
    row.library = s->origin ? s->origin->library : NULL;
    if (s->site) {
        row.file = s->site->file;
        row.line = s->site->line;
    }
    row.count = gt_max(1, s->count);
    if (s->kind != STAGE_PROGRAM && s->kind != STAGE_ALLOCATIONS)
        row.duration_ns = s->cost.of[TIME];
    if (f->has_host)
        row.host_bytes = host_bytes(&s->cost);
    if (f->has_sorts) {
        row.anonymous_bytes = s->cost.of[ANONYMOUS];
        row.file_bytes = s->cost.of[FILE_BACKED];
        row.shared_bytes = s->cost.of[SHARED];
    }
    if (f->has_device)
        row.device_bytes = s->cost.of[DEVICE];
    gt_inserter_add(memory->run->out, &gt_footprint_stage_table, &row);
    free(label);
}

/* Worth a finding where the program itself made a handle, and starting outweighs all else. Under a
 * framework the handles are not the user's to change. */
static bool find(const gt_memory *memory, const footprint *f, int64_t process)
{
    cost starting = {0}, rest = {0};
    const stage *handle = NULL;
    for (const stage *s = f->at_peak.items; s < f->at_peak.items + f->at_peak.count; s++) {
        if (s->kind != STAGE_TRACER)
            add_cost(s->kind < STAGE_ALLOCATIONS ? &starting : &rest, &s->cost, 1);
        if (s->kind == STAGE_HANDLE && !handle && !s->site->framework)
            handle = s;
    }
    if (!handle || !f->has_host || all_bytes(&starting) <= all_bytes(&rest) ||
        memory->run->options->range)
        return false;
    gt_finding *finding =
        gt_findings_get(memory->run->findings, GT_KIND_FOOTPRINT, NULL, handle->site, 0);

    if (!finding->row.count)
        gt_finding_say(finding,
                       "Starting CUDA and its libraries took %s, %s of host memory and %s on the "
                       "GPU.",
                       GT_TIME(starting.of[TIME]), GT_BYTES(host_bytes(&starting)),
                       GT_BYTES(f->has_device ? starting.of[DEVICE] : GT_NONE));
    gt_finding_occurs(finding, f->peak_ns, all_bytes(&starting), handle->stack, process);
    finding->row.bytes = gt_sum(finding->row.bytes, all_bytes(&starting));
    return true;
}

static void finish(void *context)
{
    const footprints *state = context;
    const gt_memory *memory = state->memory;
    for (int64_t id = 1; id <= (int64_t)memory->trace->processes.count; id++) {
        const footprint *f = state->processes[id];
        if (!f || !f->at_peak.count)
            continue;
        const gt_process_row *process = gt_trace_process(memory->trace, id);
        gt_footprint_total_row row = {.pid = process->pid,
                                      .name = process->name,
                                      .at_ns = f->peak_ns,
                                      .host_bytes = f->has_host ? host_bytes(&f->peak) : GT_NONE,
                                      .device_bytes = f->has_device ? f->peak.of[DEVICE] : GT_NONE,
                                      .notable = find(memory, f, id)};
        int64_t total = gt_inserter_add(memory->run->out, &gt_footprint_total_table, &row);
        for (stage_kind kind = STAGE_LOAD; kind <= STAGE_PROGRAM; kind++)
            for (const stage *s = f->at_peak.items; s < f->at_peak.items + f->at_peak.count; s++)
                if (s->kind == kind)
                    store_stage(memory, f, s, total);
    }
}

static void free_part(void *context)
{
    footprints *state = context;
    for (size_t i = 0; i <= state->memory->trace->processes.count; i++) {
        footprint *f = state->processes[i];
        if (!f)
            continue;
        gt_vector_free(&f->stages);
        gt_vector_free(&f->at_peak);
        free(f);
    }
    free(state->processes);
    free(state);
}

const gt_memory_part gt_memory_footprint = {
    .begin = begin, .call = on_call, .reading = on_reading, .finish = finish, .free = free_part};
