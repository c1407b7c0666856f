#include "analyzer/timeline/track.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/attribution/site.h"
#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"

enum {
    LONGEST_NAME = 200,
    MOST_NUMBERED_STEPS = 100000,
};

const gt_track_kind gt_track_kinds[GT_TRACK_TYPES] = {
    [GT_TRACK_MARKS] = {"marks", .moments = true},
    [GT_TRACK_LOOSE_RANGES] = {"ranges"},
    [GT_TRACK_RANGES] = {"ranges"},
    [GT_TRACK_CALLS] = {"calls"},
    [GT_TRACK_WAITS] = {"waits"},
    [GT_TRACK_OPS] = {"Stream"},
    [GT_TRACK_MIGRATIONS] = {"Migrations"},
    [GT_TRACK_FAULTS] = {"Page faults"},
    [GT_TRACK_DRIVER] = {"nvidia-smi", GT_UNIT_BYTES},
    [GT_TRACK_ALLOCATED] = {"allocated", GT_UNIT_BYTES},
    [GT_TRACK_POOL_RESERVED] = {"pool reserved", GT_UNIT_BYTES},
    [GT_TRACK_POOL_USED] = {"pool used", GT_UNIT_BYTES},
    [GT_TRACK_REFUSALS] = {"failed allocations", .moments = true},
    [GT_TRACK_CLOCK] = {"Clock", GT_UNIT_MEGAHERTZ},
    [GT_TRACK_POWER] = {"Power", GT_UNIT_MILLIWATTS},
    [GT_TRACK_HOST] = {"resident", GT_UNIT_BYTES},
    [GT_TRACK_PINNED] = {"pinned", GT_UNIT_BYTES},
    [GT_TRACK_MANAGED] = {"managed", GT_UNIT_BYTES},
    [GT_TRACK_GPU_RANGES] = {"ranges", .repeats = true},
    [GT_TRACK_STEPS] = {"Steps"},
    [GT_TRACK_IDLE] = {"Why idle"},
    [GT_TRACK_ADDRESSES] = {"By address", .repeats = true},
    [GT_TRACK_STATES] = {"state"},
    [GT_TRACK_FRAMES] = {"stack"},
    [GT_TRACK_BAND] = {"owners", GT_UNIT_BYTES},
    [GT_TRACK_LEAD] = {"lead", GT_UNIT_NANOSECONDS},
};

static const char *const sides[16] = {
    [GT_MEMORY_PAGEABLE] = "pageable", [GT_MEMORY_PINNED] = "pinned",
    [GT_MEMORY_DEVICE] = "GPU",        [GT_MEMORY_ARRAY] = "array",
    [GT_MEMORY_MANAGED] = "managed",   [GT_MEMORY_MANAGED_STATIC] = "managed",
    [GT_MEMORY_STATIC] = "GPU",        [GT_MEMORY_STREAM_ORDERED] = "GPU",
    [GT_MEMORY_VIRTUAL] = "GPU",       [GT_MEMORY_REGISTERED] = "pinned",
    [GT_MEMORY_HOST] = "host",
};

static const char *const migrations[16] = {
    [GT_MIGRATION_TO_DEVICE] = "to GPU",      [GT_MIGRATION_TO_HOST] = "to host",
    [GT_MIGRATION_CPU_FAULT] = "CPU fault",   [GT_MIGRATION_GPU_FAULT] = "GPU faults",
    [GT_MIGRATION_THRASHING] = "thrashing",   [GT_MIGRATION_THROTTLING] = "throttling",
    [GT_MIGRATION_REMOTE_MAP] = "remote map", [GT_MIGRATION_BETWEEN_DEVICES] = "between GPUs",
};

static const char *const causes[16] = {
    [GT_CAUSE_PREFETCH] = "prefetched",
    [GT_CAUSE_FAULT] = "on demand",
    [GT_CAUSE_SPECULATION] = "around a fault",
    [GT_CAUSE_EVICTION] = "evicted",
    [GT_CAUSE_ACCESS_COUNTERS] = "by access counters",
};

static const char *const states[16] = {
    [GT_THREAD_RUNNING] = "running",       [GT_THREAD_RUNNABLE] = "waits for a core",
    [GT_THREAD_GIL] = "waits for the GIL", [GT_THREAD_GC] = "collects garbage",
    [GT_THREAD_SLEEP] = "sleeps",          [GT_THREAD_IO] = "waits for I/O",
    [GT_THREAD_LOCK] = "waits on a lock",  [GT_THREAD_CUDA] = "in CUDA",
};

gt_track_type gt_track_of_range(const gt_time_range_row *range)
{
    if (range->kind == GT_RANGE_MARK || range->kind == GT_RANGE_CHECKPOINT)
        return GT_TRACK_MARKS;
    return range->kind == GT_RANGE_START_END ? GT_TRACK_LOOSE_RANGES : GT_TRACK_RANGES;
}

gt_track_type gt_track_of_migration(const gt_migration_row *migration)
{
    bool moves = migration->kind == GT_MIGRATION_TO_DEVICE ||
                 migration->kind == GT_MIGRATION_TO_HOST ||
                 migration->kind == GT_MIGRATION_BETWEEN_DEVICES;
    return moves ? GT_TRACK_MIGRATIONS : GT_TRACK_FAULTS;
}

int64_t gt_label_of_op(const gt_gpu_op_row *op)
{
    int64_t detail =
        op->kind == GT_OP_COPY ? (op->source & 15) * 16 + (op->target & 15) : op->name & UINT32_MAX;
    return detail * 16 + (op->kind & 15);
}

int64_t gt_label_of_migration(const gt_migration_row *migration)
{
    return (migration->cause & 15) * 16 + (migration->kind & 15);
}

int64_t gt_label_of_step(int64_t number, bool warm_up)
{
    return (number > MOST_NUMBERED_STEPS ? 0 : number) * 16 + warm_up;
}

/* The report counts steps from 0, as a loop does. */
static char *step_text(int64_t label)
{
    return label >> 4 ? gt_format("step %s%s", GT_NUMBER((label >> 4) - 1),
                                  gt_label_kind(label) ? ", warm-up" : "")
                      : gt_strdup("step");
}

/* NULL without a line. */
static char *frame_place(const gt_trace *trace, const gt_frame_row *frame)
{
    const char *file = gt_trace_text(trace, frame->file);
    return file && frame->line > 0 ? gt_site_label(NULL, file, frame->line, NULL, GT_NONE) : NULL;
}

static char *state_text(const gt_trace *trace, int64_t label)
{
    const char *state = states[gt_label_kind(label)];
    char *place = frame_place(trace, gt_trace_frame(trace, label >> 4));
    char *text =
        gt_format("%s%s%s", state ? state : "sampled", place ? " · " : "", place ? place : "");
    free(place);
    return text;
}

static char *frame_text(const gt_trace *trace, int64_t label)
{
    const gt_frame_row *frame = gt_trace_frame(trace, label >> 4);
    const char *function = gt_trace_text(trace, frame->function);
    const char *module = gt_trace_module(trace, frame->module)->path;
    char *name = function == NULL ? gt_strdup(module ? gt_path_base(module) : "unknown code")
                 : frame->kind == GT_FRAME_PYTHON ? gt_strdup(function)
                                                  : gt_symbol_plain(function);
    /* A library's frames are merged by function, so their line would be only the first one's. */
    char *place = gt_label_kind(label) ? frame_place(trace, frame)
                  : frame->kind == GT_FRAME_PYTHON
                      ? gt_strdup(gt_path_base(gt_trace_text(trace, frame->file)))
                      : NULL;
    if (place == NULL)
        return name;
    char *text = gt_format("%s  %s", name, place);
    free(place);
    free(name);
    return text;
}

static char *op_text(const gt_trace *trace, int64_t label)
{
    const char *source = sides[label >> 8 & 15], *target = sides[label >> 4 & 15];
    if (gt_label_kind(label) == GT_OP_COPY)
        return source && target ? gt_format("copy %s → %s", source, target) : gt_strdup("copy");
    if (gt_label_kind(label) == GT_OP_MEMSET)
        return gt_strdup("memset");
    const char *name = gt_trace_text(trace, label >> 4);
    return name ? gt_symbol_short(name) : gt_strdup("kernel");
}

static char *migration_text(int64_t label)
{
    const char *kind = migrations[gt_label_kind(label)], *cause = causes[label >> 4 & 15];
    return gt_format("%s%s%s", kind ? kind : "migration", cause ? ", " : "", cause ? cause : "");
}

char *gt_label_text(const gt_trace *trace, gt_track_type type, int64_t label)
{
    if (gt_track_kinds[type].unit == GT_UNIT_BYTES)
        return gt_strdup(GT_BYTES(label));
    if (type == GT_TRACK_CLOCK)
        return gt_format("%s MHz", GT_NUMBER(label));
    if (type == GT_TRACK_POWER)
        return gt_format("%s W", GT_NUMBER(label / 1000));
    if (type == GT_TRACK_REFUSALS)
        return label < 0 ? gt_strdup("refused") : gt_format("%s refused", GT_BYTES(label));
    if (type == GT_TRACK_OPS)
        return op_text(trace, label);
    if (type == GT_TRACK_MIGRATIONS || type == GT_TRACK_FAULTS || type == GT_TRACK_ADDRESSES)
        return migration_text(label);
    if (type == GT_TRACK_STEPS)
        return step_text(label);
    if (type == GT_TRACK_STATES || type == GT_TRACK_FRAMES)
        return type == GT_TRACK_STATES ? state_text(trace, label) : frame_text(trace, label);
    const char *name =
        type == GT_TRACK_CALLS ? gt_trace_api(trace, label)->name : gt_trace_text(trace, label);
    return gt_strdup(name ? name : "(unnamed)");
}

static char *numbered(const char *name, int64_t number)
{
    char *whole = number == GT_NONE ? gt_format("%.*s", LONGEST_NAME, name)
                                    : gt_format("%.*s %" PRId64, LONGEST_NAME, name, number);
    char *safe = gt_text_printable(whole, GT_ONE_LINE);
    free(whole);
    return safe;
}

char *gt_thread_name(const gt_trace *trace, int64_t thread)
{
    const gt_thread_row *row = gt_trace_thread(trace, thread);
    const gt_process_row *process = gt_trace_process(trace, row->process);
    bool main = row->tid != GT_NONE && row->tid == process->pid;
    /* Threads start with their program's name, which tells nothing; importers' have their id. */
    bool named = row->name && !gt_text_starts(process->name, row->name) &&
                 !gt_text_starts(row->name, "thread ");
    /* PyTorch's profiler writes the low half of a pthread_t as a signed number. */
    int64_t tid = row->tid < 0 && row->tid != GT_NONE ? (uint32_t)row->tid : row->tid;
    return numbered(named && *row->name ? row->name : main ? "main thread" : "thread", tid);
}

char *gt_host_thread_name(const gt_trace *trace, int64_t host_thread)
{
    const gt_host_thread_row *row = gt_trace_host_thread(trace, host_thread);
    const gt_host_process_row *process = gt_trace_host_process(trace, row->process);
    bool main = row->tid == process->pid, uses_cuda = false;
    for (size_t id = 1; id <= trace->processes.count; id++)
        uses_cuda |= gt_trace_process(trace, (int64_t)id)->pid == process->pid;
    const char *name = row->name && *row->name ? row->name : main ? process->name : NULL;
    bool named = name && *name && !(uses_cuda && gt_text_starts(process->name, name));
    return numbered(named ? name : main && uses_cuda ? "main thread" : "thread", row->tid);
}

char *gt_stream_name(const gt_trace *trace, int64_t stream)
{
    const gt_stream_row *row = gt_trace_stream(trace, stream);
    return row->name && *row->name ? numbered(row->name, GT_NONE) : numbered("stream", row->number);
}

char *gt_device_name(const gt_trace *trace, int64_t device)
{
    const gt_device_row *row = gt_trace_device(trace, device);
    return numbered("GPU", row->id ? row->ordinal : GT_NONE);
}
