/* Managed memory that moves on demand, and pages that go back and forth. A migration names no call
 * and no thread, so it is tied to its allocation by address and to its kernel by time. */
#include <search.h>

#include "analyzer/passes/managed/address_map.h"
#include "analyzer/passes/managed/pages.h"
#include "analyzer/passes/managed/traffic.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "common/units.h"
#include "store/database.h"

typedef struct {
    int64_t process, address, bytes, stack;
    const gt_site *site;
} allocation;

typedef struct {
    int64_t start_ns, end_ns, process, device, stack;
    gt_toucher toucher;
} work;

typedef struct {
    const char *last_call; /* that could wait */
    bool prefetches, freed;
} managed_process;

typedef struct {
    gt_run *run;
    void *allocations; /* a tsearch tree of those that are live */
    gt_pages pages;
    gt_address_map *map;
    GT_VECTOR(work) queued; /* a heap, with the earliest start on top */
    GT_VECTOR(work) running;
    managed_process *processes;
    gt_map tallies; /* by finding */
    int64_t unexplained_bytes;
    bool knows_allocations;
} managed;

/* What a migration is tied to. */
typedef struct {
    const gt_migration_row *row;
    const allocation *allocation;
    gt_toucher toucher;
    int64_t stack; /* of the toucher */
} subject;

static void *begin(gt_run *run)
{
    if (!gt_trace_recorded(run->trace, "migrations"))
        return NULL;
    run->summary.to_device_bytes = run->summary.to_host_bytes = 0;
    int64_t any;
    gt_error ignored;
    if (gt_database_number(run->trace->db, "SELECT 1 FROM migration", NULL, &any, &ignored) &&
        any == GT_NONE)
        return NULL;
    managed *state = GT_NEW(managed);
    state->run = run;
    state->pages = gt_pages_new();
    state->map = gt_address_map_new(run);
    state->processes = gt_alloc(run->trace->processes.count + 1, sizeof(managed_process));
    state->tallies = GT_MAP(gt_traffic *);
    state->knows_allocations = gt_trace_recorded(run->trace, "allocations");
    return state;
}

static managed_process *process_of(const managed *state, int64_t process)
{
    return &state->processes[gt_trace_process(state->run->trace, process)->id];
}

static void queue_work(managed *state, work queued)
{
    gt_vector_push(&state->queued, queued);
    work *heap = state->queued.items;
    size_t at = state->queued.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].start_ns > queued.start_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = queued;
}

static work take_earliest(managed *state)
{
    work *heap = state->queued.items, earliest = heap[0], last = heap[--state->queued.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < state->queued.count; at = child) {
        child += child + 1 < state->queued.count && heap[child + 1].start_ns < heap[child].start_ns;
        if (heap[child].start_ns >= last.start_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return earliest;
}

/* Leaves in `running` what runs at that moment, in the order in which it began. */
static void advance(managed *state, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->running.count; i++)
        if (state->running.items[i].end_ns >= now_ns)
            state->running.items[kept++] = state->running.items[i];
    state->running.count = kept;
    while (state->queued.count > 0 && state->queued.items[0].start_ns <= now_ns) {
        work begun = take_earliest(state);
        if (begun.end_ns >= now_ns)
            gt_vector_push(&state->running, begun);
    }
}

static void take_call(void *opaque, const gt_call *call)
{
    managed *state = opaque;
    gt_run *run = state->run;
    managed_process *process = process_of(state, call->process);
    gt_role role = call->type->role;
    process->prefetches |= role == GT_ROLE_PREFETCH;
    process->freed |= role == GT_ROLE_FREE || role == GT_ROLE_DESTROY_CONTEXT;
    if (call->row->depth == 0 && call->scope != GT_SCOPE_NOTHING)
        process->last_call = call->name;
    /* Old addresses may be handed out again, and the trace will not say which. */
    if (!state->knows_allocations && process->freed && gt_text_ends(call->name, "locManaged")) {
        gt_pages_forget_all(&state->pages, call->process);
        process->freed = false;
    }
    if (call->op_count == 0)
        return;
    advance(state, call->start_ns);
    const gt_site *site = gt_run_site(run, call->row->thread, call->row->stack);
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++)
        if (gt_op_is_timed(op))
            queue_work(state, (work){op->start_ns,
                                     gt_op_end(op),
                                     call->process,
                                     gt_trace_stream_context(run->trace, op->stream)->device,
                                     call->row->stack,
                                     {.kind = op->kind & 3,
                                      .name = gt_trace_string(run->trace, op->name)->id,
                                      .site = site}});
}

/* Allocations that overlap are equal, so a search for one byte finds the one that holds it. */
static int by_extent(const void *first, const void *second)
{
    const allocation *a = first, *b = second;
    if (a->process != b->process)
        return gt_compare(a->process, b->process);
    return gt_sum(a->address, a->bytes) <= b->address   ? -1
           : gt_sum(b->address, b->bytes) <= a->address ? 1
                                                        : 0;
}

static allocation *find_allocation(managed *state, int64_t process, int64_t address, int64_t bytes)
{
    allocation wanted = {.process = process, .address = address, .bytes = gt_max(bytes, 1)};
    allocation **found =
        gt_is_address(address) ? tfind(&wanted, &state->allocations, by_extent) : NULL;
    return found ? *found : NULL;
}

static void take_memory(void *opaque, const gt_memory_event_row *event)
{
    managed *state = opaque;
    bool made = event->action == GT_MEMORY_ALLOCATED;
    if (event->kind == GT_MEMORY_PIECE || event->action == GT_MEMORY_REFUSED)
        return;
    for (allocation *old; (old = find_allocation(state, event->process, event->address,
                                                 made ? event->bytes : 1)) != NULL;) {
        gt_pages_forget(&state->pages, old->process, old->address, old->bytes);
        tdelete(old, &state->allocations, by_extent);
        free(old);
    }
    if (!made || (event->kind != GT_MEMORY_MANAGED && event->kind != GT_MEMORY_MANAGED_STATIC) ||
        !gt_is_address(event->address) || event->bytes <= 0)
        return;
    allocation *kept = GT_NEW(allocation);
    *kept = (allocation){event->process, event->address, event->bytes, event->stack,
                         gt_run_site(state->run, event->thread, event->stack)};
    if (tsearch(kept, &state->allocations, by_extent) == NULL)
        free(kept);
}

/* Of several, a kernel is likelier than a copy, and a later one than an earlier. */
static void find_gpu_toucher(managed *state, subject *about)
{
    const work *best = NULL;
    int candidates = 0;
    advance(state, about->row->start_ns);
    for (size_t i = 0; i < state->running.count; i++) {
        const work *one = &state->running.items[i];
        if (one->process != about->row->process ||
            (about->row->device && one->device != about->row->device))
            continue;
        candidates++;
        if (best == NULL || one->toucher.kind == GT_OP_KERNEL || best->toucher.kind != GT_OP_KERNEL)
            best = one;
    }
    if (best) {
        about->toucher = best->toucher;
        about->toucher.among_others = candidates > 1;
        about->stack = best->stack;
    }
}

static void find_host_toucher(managed *state, subject *about, int64_t stack)
{
    const gt_site *site = gt_sites_of_stack(state->run->sites, stack);
    about->stack = stack;
    about->toucher.on_host = true;
    if (gt_site_is_known(site))
        about->toucher.site = site;
    else
        about->toucher.after = process_of(state, about->row->process)->last_call;
}

/* One finding for each line that allocates. Without lines it is one for each allocation, and
 * without allocations one for each site that touches the memory. */
static gt_traffic *tally_of(managed *state, const subject *about, gt_traffic_type traffic)
{
    gt_run *run = state->run;
    const allocation *owner = about->allocation;
    const gt_site *site = owner                             ? owner->site
                          : traffic == GT_TRAFFIC_THRASHING ? NULL
                                                            : about->toucher.site;
    site = site ? site : gt_sites_of_stack(run->sites, 0);
    int64_t which = owner == NULL ? 0 : gt_site_is_known(site) ? 1 : owner->address;
    gt_finding *finding = gt_findings_get(
        run->findings,
        traffic == GT_TRAFFIC_THRASHING ? GT_KIND_MANAGED_THRASHING : GT_KIND_MANAGED_MIGRATION,
        NULL, site, which * GT_TRAFFIC_TYPES + traffic);
    gt_traffic **tally = gt_map_put(&state->tallies, finding->row.id, 0, NULL);
    if (*tally == NULL)
        *tally = gt_traffic_new(finding, traffic);
    if (owner) {
        (*tally)->has_allocation = true;
        (*tally)->allocation_address = owner->address;
        (*tally)->allocation_bytes = owner->bytes;
    }
    return *tally;
}

static void occur(managed *state, gt_traffic *tally, const subject *about, int64_t bytes)
{
    const gt_migration_row *row = about->row;
    gt_finding_occurs(tally->finding, row->start_ns, gt_or(row->duration_ns, 0),
                      about->allocation ? about->allocation->stack : about->stack, row->process);
    if (row->device && tally->finding->row.worst_ns == row->start_ns)
        tally->finding->row.device = gt_trace_device(state->run->trace, row->device)->ordinal;
    gt_traffic_touch(tally, &about->toucher, bytes);
    gt_traffic_cover(tally, row->address, row->bytes);
}

static void count_thrashing(managed *state, const subject *about, const gt_page_verdict *verdict)
{
    const gt_migration_row *row = about->row;
    gt_traffic *tally = tally_of(state, about, GT_TRAFFIC_THRASHING);
    occur(state, tally, about, verdict->bytes);
    tally->bytes = gt_sum(tally->bytes, verdict->bytes + verdict->earlier_bytes);
    tally->pages += verdict->new_pages;
    if (row->cause == GT_CAUSE_EVICTION)
        tally->evicted_bytes += verdict->bytes + verdict->earlier_bytes / 2;
    if (verdict->moves > tally->most_moves) {
        tally->most_moves = verdict->moves;
        tally->busiest_page = verdict->address;
    }
    double part = verdict->bytes < row->bytes ? (double)verdict->bytes / (double)row->bytes : 1;
    gt_traffic_lose(tally, row->start_ns, (int64_t)(part * (double)gt_or(row->duration_ns, 0)));
}

static void count_transfer(managed *state, subject *about, const gt_page_verdict *verdict,
                           gt_host_faults faults)
{
    const gt_migration_row *row = about->row;
    gt_traffic_type traffic = row->cause == GT_CAUSE_EVICTION       ? GT_TRAFFIC_EVICTION
                              : row->kind == GT_MIGRATION_TO_HOST   ? GT_TRAFFIC_TO_HOST
                              : row->kind == GT_MIGRATION_TO_DEVICE ? GT_TRAFFIC_TO_DEVICE
                                                                    : GT_TRAFFIC_BETWEEN_DEVICES;
    if (traffic == GT_TRAFFIC_TO_HOST)
        find_host_toucher(state, about, faults.stack);
    else
        find_gpu_toucher(state, about);
    int64_t bytes = gt_max(row->bytes, 0);
    gt_traffic *tally = tally_of(state, about, traffic);
    occur(state, tally, about, bytes);
    gt_traffic_lose(tally, row->start_ns, row->duration_ns);
    tally->bytes = gt_sum(tally->bytes, bytes);
    tally->transfers++;
    tally->faults = gt_sum(tally->faults, traffic == GT_TRAFFIC_TO_HOST ? faults.count : 0);
    tally->thrashing_bytes = gt_sum(tally->thrashing_bytes, verdict->bytes);
    tally->prefetches |= process_of(state, row->process)->prefetches;
    if (verdict->bytes > 0)
        count_thrashing(state, about, verdict);
}

static void take_transfer(managed *state, subject *about, bool selected)
{
    const gt_migration_row *row = about->row;
    gt_summary_row *summary = &state->run->summary;
    bool unexplained =
        row->cause == GT_CAUSE_UNKNOWN && process_of(state, row->process)->prefetches;
    bool on_demand = row->cause != GT_CAUSE_PREFETCH && !unexplained;
    gt_host_faults faults = {0};
    /* The host also faults when it first touches a page. Only a fault that brings one back counts.
     */
    if (on_demand && gt_is_address(row->address)) {
        gt_host_faults *pending = gt_pages_host_faults(&state->pages, row->process, row->address);
        faults = *pending;
        *pending = (gt_host_faults){0, row->kind == GT_MIGRATION_TO_HOST ? faults.stack : 0};
    }
    gt_page_verdict verdict = gt_pages_move(&state->pages, row, on_demand);
    gt_address_map_take(state->map, row, about->allocation ? about->allocation->site : NULL,
                        verdict.bytes > 0 ? verdict.address : 0);
    if (!selected)
        return;
    if (row->kind == GT_MIGRATION_TO_DEVICE)
        summary->to_device_bytes = gt_sum(summary->to_device_bytes, gt_max(row->bytes, 0));
    if (row->kind == GT_MIGRATION_TO_HOST)
        summary->to_host_bytes = gt_sum(summary->to_host_bytes, gt_max(row->bytes, 0));
    if (unexplained)
        state->unexplained_bytes = gt_sum(state->unexplained_bytes, gt_max(row->bytes, 0));
    if (on_demand)
        count_transfer(state, about, &verdict, faults);
}

static void take_alarm(managed *state, const subject *about)
{
    const gt_migration_row *row = about->row;
    gt_traffic *tally = tally_of(state, about, GT_TRAFFIC_THRASHING);
    occur(state, tally, about, 0);
    if (row->kind == GT_MIGRATION_THRASHING) {
        tally->driver_alarms++;
    } else {
        tally->throttled_ns = gt_sum(tally->throttled_ns, gt_max(row->duration_ns, 0));
        gt_traffic_lose(tally, row->start_ns, row->duration_ns);
    }
}

static void take_migration(void *opaque, const gt_migration_row *row)
{
    managed *state = opaque;
    /* A transfer starts with a page, which may start before a small allocation. */
    subject about = {row, find_allocation(state, row->process, row->address, 1), {0}, 0};
    if (about.allocation == NULL)
        about.allocation =
            find_allocation(state, row->process, row->address, gt_max(row->bytes, GT_PAGE_BYTES));
    bool selected = gt_run_selects(state->run, row->process, row->start_ns);
    if (row->kind == GT_MIGRATION_TO_DEVICE || row->kind == GT_MIGRATION_TO_HOST ||
        row->kind == GT_MIGRATION_BETWEEN_DEVICES) {
        take_transfer(state, &about, selected);
    } else if (row->kind == GT_MIGRATION_CPU_FAULT && gt_is_address(row->address)) {
        gt_host_faults *pending = gt_pages_host_faults(&state->pages, row->process, row->address);
        *pending = (gt_host_faults){pending->count + 1, row->stack};
    } else if (row->kind == GT_MIGRATION_GPU_FAULT && selected) {
        find_gpu_toucher(state, &about);
        gt_traffic *tally = tally_of(state, &about, GT_TRAFFIC_TO_DEVICE);
        tally->faults = gt_sum(tally->faults, gt_max(row->faults, 1));
        gt_traffic_lose(tally, row->start_ns, row->duration_ns);
    } else if (selected &&
               (row->kind == GT_MIGRATION_THRASHING || row->kind == GT_MIGRATION_THROTTLING)) {
        take_alarm(state, &about);
    }
}

static void finish(void *opaque)
{
    managed *state = opaque;
    size_t at = 0;
    for (gt_traffic **tally; (tally = gt_map_next(&state->tallies, &at, NULL)) != NULL;)
        gt_traffic_describe(*tally, state->run);
    gt_address_map_store(state->map);
    if (state->unexplained_bytes > 0)
        gt_run_caveat(state->run,
                      "The trace does not say why %s of managed memory moved. The program "
                      "prefetches, so that is not counted as moving on demand.",
                      GT_BYTES(state->unexplained_bytes));
}

static void free_state(void *opaque)
{
    managed *state = opaque;
    size_t at = 0;
    for (gt_traffic **tally; (tally = gt_map_next(&state->tallies, &at, NULL)) != NULL;)
        gt_traffic_free(*tally);
    gt_map_free(&state->tallies);
    tdestroy(state->allocations, free);
    gt_address_map_free(state->map);
    gt_pages_free(&state->pages);
    gt_vector_free(&state->queued);
    gt_vector_free(&state->running);
    free(state->processes);
    free(state);
}

const gt_pass gt_pass_managed = {.begin = begin,
                                 .call = take_call,
                                 .memory = take_memory,
                                 .migration = take_migration,
                                 .finish = finish,
                                 .free = free_state};
