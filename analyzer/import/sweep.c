#include "analyzer/import/sweep.h"

#include <string.h>

#include "analyzer/import/host_time.h"
#include "analyzer/import/source_times.h"
#include "common/alloc.h"

enum {
    BATCH_ROWS = 256
};

/* The rows of one table that wait to be written together. */
typedef struct {
    const gt_table *table;
    char *rows;
    size_t count;
    int64_t last_id;
} batch;

typedef struct {
    int64_t end_ns, frame;
    int64_t stack; /* 0 until something inside it needs one */
} open_scope;

typedef struct {
    int64_t end_ns, id, stack;
} open_call;

typedef struct {
    GT_VECTOR(open_scope) scopes;
    GT_VECTOR(open_call) calls;
} swept_thread;

/* The live pieces of one size in one pool. */
typedef struct {
    int64_t number, live;
} size_class;

typedef struct {
    gt_stage *stage;
    gt_map size_classes;
    gt_writer *writer;
    gt_host_time *host;
    swept_thread *threads; /* by id, with 0 for records that name none */
    open_call outermost;   /* around the last call */
    int64_t thread;        /* of that call */
    bool has_op;           /* the outermost call may have one already */
    batch calls, ops, time_ranges;
    int64_t sequence, unmatched, latest_ns;
    bool stacks, allocations, overhead, migrations, faults;
} sweeper;

static batch batch_new(const gt_table *table)
{
    return (batch){table, gt_alloc(BATCH_ROWS, table->row_size), 0, 0};
}

static void write_batch(sweeper *sweep, batch *rows)
{
    gt_writer_add_many(sweep->writer, rows->table, rows->rows, rows->count);
    rows->count = 0;
}

static void add_row(sweeper *sweep, batch *rows, const void *row)
{
    memcpy(rows->rows + rows->count * rows->table->row_size, row, rows->table->row_size);
    if (++rows->count == BATCH_ROWS)
        write_batch(sweep, rows);
}

static int64_t next_id(batch *rows, int64_t start_ns)
{
    return rows->last_id = gt_max(gt_time_key(start_ns) + 1, (rows->last_id + 1) | 1);
}

static void extend(sweeper *sweep, int64_t start_ns, int64_t duration_ns)
{
    sweep->latest_ns = gt_max(sweep->latest_ns, start_ns + gt_or(duration_ns, 0));
}

static void close_scopes(swept_thread *thread, int64_t end_ns)
{
    while (thread->scopes.count > 0 && gt_vector_last(&thread->scopes)->end_ns < end_ns)
        thread->scopes.count--;
}

/* The stack of whatever the thread does from now until then. */
static int64_t current_stack(sweeper *sweep, swept_thread *thread, int64_t end_ns)
{
    close_scopes(thread, end_ns);
    open_scope *scopes = thread->scopes.items;
    size_t known = thread->scopes.count;
    while (known > 0 && scopes[known - 1].stack == 0)
        known--;
    int64_t stack = known > 0 ? scopes[known - 1].stack : 0;
    for (; known < thread->scopes.count; known++)
        stack = scopes[known].stack = gt_writer_stack(sweep->writer, stack, scopes[known].frame);
    return stack;
}

/* Moves a row's start to the trace's clock. False, and counted, if its times cannot be true. */
static bool place(sweeper *sweep, int64_t *start_ns, int64_t duration_ns, bool zero_allowed)
{
    gt_stage *stage = sweep->stage;
    if (!gt_stage_is_time(stage, *start_ns, zero_allowed) ||
        !gt_stage_is_duration(stage, *start_ns, gt_or(duration_ns, 0))) {
        stage->count.impossible++;
        return false;
    }
    *start_ns -= stage->origin_ns;
    extend(sweep, *start_ns, duration_ns);
    return true;
}

static bool host_zero_allowed(const gt_stage *stage)
{
    return stage->zero_is_a_time || stage->clock == GT_CLOCK_SESSION;
}

static void enter_scope(sweeper *sweep, gt_scope_row *scope)
{
    if (!place(sweep, &scope->start_ns, scope->duration_ns, host_zero_allowed(sweep->stage)))
        return;
    if (scope->host_thread)
        gt_host_time_enter(sweep->host, scope);
    if (scope->frame == 0 && scope->stack == 0)
        return;
    swept_thread *thread = &sweep->threads[scope->thread];
    open_scope entered = {scope->start_ns + gt_or(scope->duration_ns, 0), scope->frame,
                          scope->stack};
    /* Rounding can make a frame outlast its caller, so only callers that are over are closed. */
    close_scopes(thread, scope->start_ns + (scope->duration_ns > 0));
    gt_vector_push(&thread->scopes, entered);
}

static void write_call(sweeper *sweep, gt_call_row *call)
{
    swept_thread *thread = &sweep->threads[call->thread];
    call->start_ns -= sweep->stage->origin_ns;
    int64_t end_ns = call->start_ns + gt_or(call->duration_ns, 0);
    while (thread->calls.count > 0 && (gt_vector_last(&thread->calls)->end_ns <= call->start_ns ||
                                       gt_vector_last(&thread->calls)->end_ns < end_ns))
        thread->calls.count--;
    bool placed = call->thread && call->duration_ns != GT_NONE;
    call->depth = placed ? (int64_t)thread->calls.count : 0;
    if (call->stack == 0 && placed)
        call->stack =
            call->depth ? thread->calls.items[0].stack : current_stack(sweep, thread, end_ns);
    call->id = next_id(&sweep->calls, call->start_ns);
    add_row(sweep, &sweep->calls, call);
    extend(sweep, call->start_ns, call->duration_ns);
    open_call opened = {end_ns, call->id, call->stack};
    sweep->has_op = call->depth > 0;
    sweep->outermost = call->depth ? thread->calls.items[0] : opened;
    sweep->thread = call->thread;
    sweep->stacks |= call->stack != 0;
    if (placed)
        gt_vector_push(&thread->calls, opened);
}

static void write_collective(sweeper *sweep, const gt_staged *kernel)
{
    gt_stage *stage = sweep->stage;
    gt_collective_call_row *row = &stage->collectives.items[kernel->op.sequence - 1];
    row->launch = kernel->op.launch;
    row->start_ns = gt_key_time(row->launch);
    row->thread = kernel->matched ? sweep->thread : 0;
    row->stack = kernel->matched ? sweep->outermost.stack : 0;
    if (row->thread && row->communicator)
        stage->communicators.items[row->communicator - 1].process =
            stage->catalog.threads.items[row->thread - 1].process;
    gt_writer_add(sweep->writer, &gt_collective_call_table, row);
}

static void write_op(sweeper *sweep, gt_staged *record, int64_t queued_ns)
{
    gt_gpu_op_row *op = &record->op;
    if (op->start_ns != GT_NONE) {
        op->start_ns -= sweep->stage->origin_ns;
        extend(sweep, op->start_ns, op->duration_ns);
    }
    /* A reference of 0 is none; 2 is the next even key of that moment. */
    op->launch = record->matched ? sweep->outermost.id
                                 : gt_max(gt_time_key(queued_ns - sweep->stage->origin_ns), 2);
    if (op->sequence)
        write_collective(sweep, record);
    /* Sequence 0 takes no room, and most calls own one operation. */
    op->sequence = record->matched && !sweep->has_op ? 0 : ++sweep->sequence;
    sweep->has_op |= record->matched;
    sweep->unmatched += !record->matched;
    add_row(sweep, &sweep->ops, op);
}

static void write_range(sweeper *sweep, gt_time_range_row *range)
{
    /* Zero for both is how PyTorch's profiler writes times that it has lost. */
    bool is_lost = range->duration_ns == 0 && range->kind != GT_RANGE_MARK;
    if (!place(sweep, &range->start_ns, range->duration_ns,
               !is_lost && host_zero_allowed(sweep->stage)))
        return;
    range->id = next_id(&sweep->time_ranges, range->start_ns);
    add_row(sweep, &sweep->time_ranges, range);
}

/* Where the source gives sizes alone, a release is taken for the last allocation of its size. False
 * for the release of something older than the trace. */
static bool invent_address(sweeper *sweep, gt_memory_event_row *event)
{
    bool added;
    size_class *class = gt_map_put(&sweep->size_classes, event->pool, event->bytes, &added);
    if (added)
        class->number = (int64_t)sweep->size_classes.count;
    if (event->action == GT_MEMORY_RELEASED && class->live == 0)
        return false;
    event->address =
        class->number << 32 | (event->action == GT_MEMORY_RELEASED ? --class->live : class->live++);
    return true;
}

static void write_memory(sweeper *sweep, gt_staged *record)
{
    gt_memory_event_row *event = &record->memory;
    if (!place(sweep, &event->time_ns, 0, host_zero_allowed(sweep->stage)))
        return;
    if (event->kind == GT_MEMORY_PIECE && event->action != GT_MEMORY_REFUSED &&
        event->address == GT_NONE && !invent_address(sweep, event))
        return;
    if (record->matched) {
        event->call = sweep->outermost.id;
        event->stack = sweep->outermost.stack;
        event->thread = sweep->thread;
    } else if (event->thread) {
        event->stack = current_stack(sweep, &sweep->threads[event->thread], event->time_ns);
    }
    sweep->allocations |= event->kind != GT_MEMORY_PIECE;
    gt_writer_add(sweep->writer, &gt_memory_event_table, event);
}

static void write_migration(sweeper *sweep, gt_migration_row *migration)
{
    gt_stage *stage = sweep->stage;
    migration->start_ns = gt_source_times_migration(stage, migration->start_ns);
    /* The bytes moved all the same. */
    if (!place(sweep, &migration->start_ns, migration->duration_ns, false)) {
        bool known = gt_stage_is_time(stage, migration->start_ns, false);
        migration->start_ns = known ? migration->start_ns - stage->origin_ns : 0;
        migration->duration_ns = GT_NONE;
        extend(sweep, migration->start_ns, 0);
    }
    bool fault =
        migration->kind == GT_MIGRATION_CPU_FAULT || migration->kind == GT_MIGRATION_GPU_FAULT;
    sweep->faults |= fault;
    sweep->migrations |= !fault;
    gt_writer_add(sweep->writer, &gt_migration_table, migration);
}

/* Most samples have only their innermost frame, so only the calls show that they are in CUDA. */
static void write_sample(sweeper *sweep, gt_staged_sample *sample)
{
    gt_host_sample_row *row = &sample->row;
    if (!place(sweep, &row->start_ns, row->duration_ns, true))
        return;
    const swept_thread *thread = &sweep->threads[sample->thread];
    if (thread->calls.count > 0 && row->start_ns < thread->calls.items[0].end_ns) {
        if (row->system_call)
            return;
        row->state = GT_THREAD_CUDA;
    }
    gt_host_time_add(sweep->host, row);
}

static void write_record(sweeper *sweep, gt_staged *record, int64_t time_ns)
{
    gt_stage *stage = sweep->stage;
    bool zero = host_zero_allowed(stage);
    if (record->type == GT_STAGED_CALL) {
        write_call(sweep, &record->call);
    } else if (record->type == GT_STAGED_OP) {
        write_op(sweep, record, time_ns);
    } else if (record->type == GT_STAGED_MEMORY) {
        write_memory(sweep, record);
    } else if (record->type == GT_STAGED_SCOPE) {
        enter_scope(sweep, &record->scope);
    } else if (record->type == GT_STAGED_SAMPLE) {
        write_sample(sweep, &record->sample);
    } else if (record->type == GT_STAGED_MIGRATION) {
        write_migration(sweep, &record->migration);
    } else if (record->type == GT_STAGED_RANGE) {
        write_range(sweep, &record->range);
    } else if (record->type == GT_STAGED_POOL_SAMPLE) {
        if (place(sweep, &record->pool_sample.time_ns, 0, zero))
            gt_writer_add(sweep->writer, &gt_pool_sample_table, &record->pool_sample);
    } else if (place(sweep, &record->overhead.start_ns, record->overhead.duration_ns, zero)) {
        sweep->overhead |= gt_writer_add(sweep->writer, &gt_overhead_table, &record->overhead) > 0;
    }
}

static void declare_recorded(const sweeper *sweep)
{
    const struct {
        bool seen;
        const char *what;
    } facts[] = {
        {sweep->stacks, "stacks"},
        {sweep->time_ranges.last_id > 0, "ranges"},
        {sweep->allocations, "allocations"},
        {sweep->overhead, "overhead"},
        {sweep->migrations, "migrations"},
        {sweep->faults, "faults"},
        {sweep->stage->collectives.count > 0, "collectives"},
    };
    for (size_t i = 0; i < GT_COUNT(facts); i++)
        if (facts[i].seen)
            gt_writer_recorded(sweep->writer, facts[i].what);
}

void gt_stage_sweep(gt_stage *stage)
{
    size_t thread_count = stage->catalog.threads.count + 1, done = 0;
    sweeper sweep = {.stage = stage,
                     .size_classes = GT_MAP(size_class),
                     .calls = batch_new(&gt_call_table),
                     .ops = batch_new(&gt_gpu_op_table),
                     .time_ranges = batch_new(&gt_time_range_table),
                     .writer = stage->writer,
                     .host = gt_host_time_open(stage),
                     .threads = gt_alloc(thread_count, sizeof(swept_thread))};
    double total = (double)gt_sorter_count(stage->by_time) + 1;
    gt_sort_key key;
    for (gt_staged *record; (record = gt_sorter_next(stage->by_time, &key)) != NULL;) {
        write_record(&sweep, record, key.first);
        if (++done % 16384 == 0 && !gt_stage_report(stage, 0.65 + 0.35 * (double)done / total))
            break;
    }
    batch *batches[] = {&sweep.calls, &sweep.ops, &sweep.time_ranges};
    for (size_t i = 0; i < GT_COUNT(batches); i++) {
        write_batch(&sweep, batches[i]);
        free(batches[i]->rows);
    }
    gt_host_time_close(sweep.host);
    gt_writer_meta_number(stage->writer, "duration_ns", sweep.latest_ns);
    gt_writer_count(stage->writer, "unmatched", sweep.unmatched);
    declare_recorded(&sweep);
    for (size_t i = 0; i < thread_count; i++) {
        gt_vector_free(&sweep.threads[i].scopes);
        gt_vector_free(&sweep.threads[i].calls);
    }
    free(sweep.threads);
    gt_map_free(&sweep.size_classes);
}
