#include "analyzer/import/source_times.h"

#include "analyzer/import/gpu_clock.h"
#include "common/alloc.h"
#include "common/units.h"

#define SECOND INT64_C(1000000000)
/* A clock this young was started for the trace, so that a host event can be at zero. */
#define YOUNG_CLOCK_NS (10 * SECOND)
/* Clocks drift, so work may seem to start this long before its launch. */
#define MOST_DRIFT_NS SECOND
/* After the last call, work may wait this long beyond the time of all other work. */
#define MOST_IDLE_NS (60 * SECOND)

enum {
    ERA_BITS = 44,     /* about five hours */
    ERAS_APART = 1024, /* a time this far from most others is no time */
    /* The clock of an era. A GPU's is its device id. */
    CPU_CLOCK = -1,
    MIGRATION_CLOCK = -2,
};

typedef struct {
    int64_t count, earliest_ns;
} era;

void gt_source_times_start(gt_stage *stage)
{
    stage->eras = GT_MAP(era);
    stage->first_call_ns = INT64_MAX;
    stage->last_call_ns = GT_NONE;
}

static void add_to_era(gt_map *eras, int64_t ns, int64_t clock, int64_t count)
{
    if (ns == 0 || ns == GT_NONE)
        return;
    era *seen = gt_map_put(eras, ns >> ERA_BITS, clock, NULL);
    seen->earliest_ns = seen->count == 0 ? ns : gt_min(seen->earliest_ns, ns);
    seen->count += count;
}

void gt_source_times_note(gt_stage *stage, int64_t ns, bool is_migration)
{
    add_to_era(&stage->eras, ns, is_migration ? MIGRATION_CLOCK : CPU_CLOCK, 1);
}

static int64_t on_cpu_clock(const gt_stage *stage, int64_t device, int64_t ns)
{
    return ns == 0 || ns == GT_NONE ? ns : gt_sum(ns, -stage->gpu_ahead_ns[device]);
}

int64_t gt_source_times_op(const gt_stage *stage, const gt_gpu_op_row *op)
{
    return on_cpu_clock(stage, gt_catalog_stream_device(&stage->catalog, op->stream), op->start_ns);
}

static bool is_during_calls(const gt_stage *stage, int64_t ns)
{
    return ns >= stage->first_call_ns && ns <= stage->latest_op_ns;
}

/* The driver may time a migration on either clock. It is on the one that puts it in the run. */
int64_t gt_source_times_migration(const gt_stage *stage, int64_t ns)
{
    for (size_t id = 0; id <= stage->catalog.devices.count && !is_during_calls(stage, ns); id++)
        if (is_during_calls(stage, on_cpu_clock(stage, (int64_t)id, ns)))
            return on_cpu_clock(stage, (int64_t)id, ns);
    return ns;
}

bool gt_source_times_fit(const gt_stage *stage, int64_t call_ns, int64_t op_ns)
{
    return gt_sum(op_ns, MOST_DRIFT_NS) >= call_ns && op_ns <= stage->latest_op_ns;
}

/* The records that share a correlation id. */
typedef struct {
    gt_call_row call; /* the first to begin; blank if none has a time */
    gt_call_detail detail;
    GT_VECTOR(gt_gpu_op_row) ops;
} call_group;

static void take_record(gt_stage *stage, call_group *group, const gt_staged *record)
{
    if (record->type == GT_STAGED_OP) {
        gt_vector_push(&group->ops, record->op);
    } else if (record->type == GT_STAGED_MEMORY) {
        gt_source_times_note(stage, record->memory.time_ns, false);
    } else if (record->type == GT_STAGED_DETAIL) {
        group->detail = record->detail.context ? record->detail : group->detail;
    } else {
        const gt_call_row *call = &record->call;
        gt_source_times_note(stage, call->start_ns, false);
        if (call->start_ns == 0 || call->start_ns == GT_NONE || call->duration_ns < 0)
            return;
        stage->first_call_ns = gt_min(stage->first_call_ns, call->start_ns);
        stage->last_call_ns =
            gt_max(stage->last_call_ns, gt_sum(call->start_ns, call->duration_ns));
        if (group->call.api == 0 || call->start_ns < group->call.start_ns)
            group->call = *call;
    }
}

/* Work that has a call is placed by that call, so only the rest has a say in the origin. */
static void end_group(gt_stage *stage, call_group *group, gt_gpu_clocks *clocks, int64_t *work_ns)
{
    const gt_call_row *call = group->call.api ? &group->call : NULL;
    for (size_t i = 0; i < group->ops.count; i++) {
        const gt_gpu_op_row *op = &group->ops.items[i];
        if (call == NULL)
            add_to_era(&stage->eras, op->start_ns,
                       gt_catalog_stream_device(&stage->catalog, op->stream), 1);
        if (op->start_ns == 0 || op->start_ns == GT_NONE || op->duration_ns < 0)
            continue;
        *work_ns = gt_sum(*work_ns, op->duration_ns);
        gt_gpu_clocks_add_op(clocks, call, op);
    }
    if (call)
        gt_gpu_clocks_add_call(clocks, call, &group->detail);
    group->call.api = 0;
    group->detail = (gt_call_detail){0};
    group->ops.count = 0;
}

static void read_calls(gt_stage *stage, gt_gpu_clocks *clocks)
{
    call_group group = {0};
    gt_sort_key key, last = {0};
    int64_t work_ns = MOST_IDLE_NS;
    for (const gt_staged *record; (record = gt_sorter_next(stage->by_call, &key)); last = key) {
        if (key.second == 0 || key.first != last.first || key.second != last.second)
            end_group(stage, &group, clocks, &work_ns);
        take_record(stage, &group, record);
    }
    end_group(stage, &group, clocks, &work_ns);
    gt_vector_free(&group.ops);
    gt_sorter_rewind(stage->by_call);
    stage->latest_op_ns = gt_sum(stage->last_call_ns, work_ns);
}

/* Returns the start of the earliest work that a call launched, if that can be true. */
static int64_t set_offsets(gt_stage *stage, const gt_gpu_clocks *clocks)
{
    const gt_catalog *catalog = &stage->catalog;
    int64_t earliest_ns = INT64_MAX;
    stage->gpu_ahead_ns = gt_alloc(catalog->devices.count + 1, sizeof *stage->gpu_ahead_ns);
    for (size_t id = 1; id <= catalog->devices.count; id++) {
        gt_gpu_clock clock = gt_gpu_clocks_judge(clocks, (int64_t)id);
        int ordinal = (int)catalog->devices.items[id - 1].ordinal;
        stage->gpu_ahead_ns[id] = clock.ahead_ns;
        if (clock.ahead_ns)
            gt_writer_note(stage->writer,
                           "In the source, the clock of GPU %d is %s %s the CPU's. Its times were "
                           "moved to fit the calls, so very short waits are uncertain.",
                           ordinal, GT_TIME(llabs(clock.ahead_ns)),
                           clock.ahead_ns > 0 ? "ahead of" : "behind");
        if (clock.error_ns)
            gt_writer_note(stage->writer,
                           "Some times of GPU %d contradict those of the calls, by up to %s, so "
                           "waits may be misjudged.",
                           ordinal, GT_TIME(clock.error_ns));
        int64_t first_ns = on_cpu_clock(stage, (int64_t)id, clock.first_start_ns);
        if (first_ns != GT_NONE && gt_source_times_fit(stage, stage->first_call_ns, first_ns))
            earliest_ns = gt_min(earliest_ns, first_ns);
    }
    return earliest_ns;
}

/* One wild timestamp must not put the start of the trace decades before the rest of it. */
static int64_t earliest_time(const gt_stage *stage)
{
    gt_map eras = GT_MAP(era);
    int64_t busiest = 0, most = 0, earliest = INT64_MAX, key[2];
    const era *seen;
    for (size_t at = 0; (seen = gt_map_next(&stage->eras, &at, key)) != NULL;) {
        int64_t ns = key[1] == CPU_CLOCK ? seen->earliest_ns
                     : key[1] == MIGRATION_CLOCK
                         ? gt_source_times_migration(stage, seen->earliest_ns)
                         : on_cpu_clock(stage, key[1], seen->earliest_ns);
        add_to_era(&eras, ns, CPU_CLOCK, seen->count);
    }
    for (size_t at = 0; (seen = gt_map_next(&eras, &at, key)) != NULL;) {
        if (seen->count > most || (seen->count == most && key[0] > busiest)) {
            most = seen->count;
            busiest = key[0];
        }
    }
    for (size_t at = 0; (seen = gt_map_next(&eras, &at, key)) != NULL;)
        if (key[0] > busiest - ERAS_APART)
            earliest = gt_min(earliest, seen->earliest_ns);
    gt_map_free(&eras);
    return most ? earliest : 0;
}

void gt_source_times_settle(gt_stage *stage)
{
    gt_gpu_clocks *clocks = gt_gpu_clocks_new(stage);
    read_calls(stage, clocks);
    int64_t first_op_ns = set_offsets(stage, clocks), earliest = earliest_time(stage);
    gt_gpu_clocks_free(clocks);
    if (gt_sum(first_op_ns, MOST_DRIFT_NS) >= earliest)
        earliest = gt_min(earliest, first_op_ns);
    stage->zero_is_a_time = stage->clock == GT_CLOCK_WALL && stage->zero_seen && earliest >= 0 &&
                            earliest < YOUNG_CLOCK_NS;
    int64_t span = (int64_t)ERAS_APART << ERA_BITS;
    bool from_zero = stage->zero_is_a_time || (stage->clock == GT_CLOCK_SESSION && earliest < span);
    stage->origin_ns = from_zero ? gt_min(earliest, 0) : earliest;
    stage->limit_ns = gt_sum(stage->origin_ns, 2 * span);
}
