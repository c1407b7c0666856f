/* What an Nsight Systems export says of the machine, its GPUs and the profiled processes. */
#include <string.h>

#include "analyzer/import/nsys/nsys.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

static const char *keep(gt_scan *scan, const char *text)
{
    return gt_intern_keep(&scan->file->stage->catalog.text, text);
}

/* The 2020 layout calls the id deviceId. */
static int64_t gpu_id(gt_scan *scan)
{
    int64_t id = gt_scan_number(scan, "id");
    return gt_or(id, gt_scan_number(scan, "deviceId"));
}

/* Records name a GPU by its CUDA ordinal, which CUDA_VISIBLE_DEVICES makes differ between
 * processes. Taking two ranks' GPU 0 for one would show them as sharing it. */
void gt_nsys_map_gpus(gt_nsys *nsys)
{
    gt_scan scan;
    gt_scan_open(&scan, &nsys->dialect.file, "TARGET_INFO_GPU", "cuDevice", NULL, NULL);
    while (gt_scan_next(&scan))
        *(int64_t *)gt_map_put(&nsys->gpus, GT_NONE, gt_scan_number(&scan, "cuDevice"), NULL) =
            gpu_id(&scan);
    gt_scan_open(&scan, &nsys->dialect.file, "TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid", NULL,
                 NULL);
    while (gt_scan_next(&scan)) {
        int64_t pid = gt_scan_number(&scan, "pid"), ordinal = gt_scan_number(&scan, "cudaId");
        *(int64_t *)gt_map_put(&nsys->gpus, pid, ordinal, NULL) = gt_scan_number(&scan, "gpuId");
    }
}

int64_t gt_nsys_device(gt_dialect *dialect, int64_t process, int64_t ordinal)
{
    const gt_nsys *nsys = (const gt_nsys *)dialect;
    gt_catalog *catalog = &dialect->file.stage->catalog;
    const int64_t *gpu =
        gt_map_find(&nsys->gpus, catalog->processes.items[process - 1].pid, ordinal);
    gpu = gpu ? gpu : gt_map_find(&nsys->gpus, GT_NONE, ordinal);
    return gt_catalog_device(catalog, gpu ? *gpu : ordinal, ordinal);
}

static void describe_gpu(gt_scan *scan, gt_device_row *device)
{
    const char *uuid = gt_scan_text(scan, "uuid");
    if (uuid && *uuid) {
        char *whole = gt_format("%s%s", gt_text_starts(uuid, "GPU-") ? "" : "GPU-", uuid);
        device->uuid = keep(scan, whole);
        free(whole);
    }
    device->name = keep(scan, gt_scan_text(scan, "name"));
    int64_t major = gt_scan_number(scan, "computeMajor");
    device->capability = gt_activity_capability(major, gt_scan_number(scan, "computeMinor"));
    device->memory_bytes = gt_scan_number(scan, "totalMemory");
    device->multiprocessors = gt_scan_number(scan, "smCount");
    device->threads_per_multiprocessor = gt_activity_threads(gt_scan_number(scan, "maxWarpsPerSm"));
    device->blocks_per_multiprocessor = gt_scan_number(scan, "maxBlocksPerSm");
    device->registers_per_multiprocessor = gt_scan_number(scan, "maxRegistersPerSm");
    device->shared_bytes_per_multiprocessor = gt_scan_number(scan, "maxShmemPerSm");
    device->copy_engines = gt_scan_number(scan, "asyncEngines");
}

static void describe_gpus(gt_foreign *file)
{
    gt_catalog *catalog = &file->stage->catalog;
    gt_scan scan;
    bool described = gt_scan_open(&scan, file, "TARGET_INFO_GPU", "", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_device_row *device = gt_catalog_find_device(catalog, gpu_id(&scan));
        if (device)
            describe_gpu(&scan, device);
    }
    described |= gt_scan_open(&scan, file, "TARGET_INFO_CUDA_GPU", "deviceId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_device_row *device = gt_catalog_find_device(catalog, gt_scan_number(&scan, "deviceId"));
        if (device && device->multiprocessors == GT_NONE) {
            device->name = keep(&scan, gt_scan_text(&scan, "name"));
            gt_activity_describe_device(&scan, device);
        }
    }
    if (!described && catalog->devices.count > 0)
        gt_writer_note(file->stage->writer,
                       "The source has no table TARGET_INFO_GPU, so the GPU's name and size are "
                       "not known, nor which kernels fill it.");
}

/* Tables of streams name their process by its parts. */
static gt_stream_row *find_stream(gt_scan *scan, const char *stream_column)
{
    gt_catalog *catalog = &scan->file->stage->catalog;
    int64_t machine = (gt_scan_number(scan, "hwId") & 0xff) << 8;
    machine |= gt_scan_number(scan, "vmId") & 0xff;
    int64_t global_id = (int64_t)((uint64_t)machine << 48) |
                        gt_nsys_low_id(gt_scan_number(scan, "processId")) << 24;
    const gt_process_row *process =
        gt_catalog_find_process(catalog, gt_nsys_process_key(global_id));
    if (process == NULL && catalog->processes.count == 1 &&
        catalog->processes.items[0].pid == gt_scan_number(scan, "processId"))
        process = &catalog->processes.items[0];
    const gt_context_row *context =
        process ? gt_catalog_find_context(catalog, process->id, gt_scan_number(scan, "contextId"))
                : NULL;
    return context
               ? gt_catalog_find_stream(catalog, context->id, gt_scan_number(scan, stream_column))
               : NULL;
}

static void mark_legacy_streams(gt_foreign *file, const char *table, const char *column)
{
    gt_scan scan;
    gt_scan_open(&scan, file, table, column, NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_stream_row *stream = find_stream(&scan, column);
        if (stream)
            stream->kind = GT_STREAM_LEGACY;
    }
}

static void describe_streams(gt_foreign *file)
{
    gt_scan scan;
    gt_scan_open(&scan, file, "TARGET_INFO_CUDA_STREAM", "streamId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_stream_row *stream = find_stream(&scan, "streamId");
        int64_t priority = gt_scan_number(&scan, "priority");
        if (stream) {
            stream->kind = gt_activity_stream_kind(gt_scan_number(&scan, "flag"));
            stream->priority = priority == GT_NONE ? GT_NONE : (int32_t)priority;
        }
    }
    mark_legacy_streams(file, "TARGET_INFO_CUDA_NULL_STREAM", "streamId");
    mark_legacy_streams(file, "TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId");
    gt_scan_open(&scan, file, "TARGET_INFO_NVTX_CUDA_STREAM", "streamId name", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_stream_row *stream = find_stream(&scan, "streamId");
        if (stream)
            stream->name = keep(&scan, gt_scan_text(&scan, "name"));
    }
}

static void name_processes(gt_foreign *file, gt_catalog *catalog)
{
    gt_scan scan;
    gt_scan_open(&scan, file, "ThreadNames", "globalTid nameId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        int64_t id = gt_scan_number(&scan, "globalTid");
        gt_process_row *process = gt_catalog_find_process(catalog, gt_nsys_process_key(id));
        gt_thread_row *thread = gt_nsys_find_thread(catalog, id);
        if (thread)
            thread->name = keep(&scan, gt_scan_string(&scan, "nameId"));
        if (process && thread && thread->tid == process->pid)
            process->name = thread->name;
    }
    gt_scan_open(&scan, file, "PROCESSES", "globalPid name", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_process_row *process = gt_catalog_find_process(
            catalog, gt_nsys_process_key(gt_scan_number(&scan, "globalPid")));
        const char *name = gt_path_base(gt_scan_text(&scan, "name"));
        if (process && name && *name)
            process->name = keep(&scan, name);
    }
}

/* The export holds the whole environment. A trace keeps only what changes how CUDA behaves. */
static void keep_variable(gt_stage *stage, const char *assignment)
{
    static const char *const names[] = {
        "CUDA_LAUNCH_BLOCKING=", "CUDA_MODULE_LOADING=", "CUDA_VISIBLE_DEVICES=",
        "CUDA_DEVICE_MAX_CONNECTIONS=", "PYTORCH_CUDA_ALLOC_CONF="};
    for (size_t i = 0; i < GT_COUNT(names) && stage->catalog.processes.count == 1; i++) {
        if (gt_text_starts(assignment, names[i])) {
            char *name = gt_format("%.*s", (int)strlen(names[i]) - 1, names[i]);
            gt_writer_add(stage->writer, &gt_environment_table,
                          &(gt_environment_row){0, 1, name, assignment + strlen(names[i])});
            free(name);
        }
    }
}

/* What nsys started may be only a launcher, such as bash or mpirun. */
static bool is_first_process(const gt_catalog *catalog, const char *command)
{
    return catalog->processes.count == 0 || catalog->processes.items[0].name == NULL ||
           gt_text_starts(gt_path_base(command), catalog->processes.items[0].name);
}

static void read_facts(gt_foreign *file, const char *table)
{
    gt_writer *writer = file->stage->writer;
    gt_scan scan;
    gt_scan_open(&scan, file, table, "name value", NULL, NULL);
    while (gt_scan_next(&scan)) {
        const char *name = gt_scan_text(&scan, "name"), *value = gt_scan_text(&scan, "value");
        if (value == NULL || *value == '\0')
            continue;
        if (gt_text_equal(name, "EXPORT_PRODUCT_VERSION")) {
            char *producer = gt_format("Nsight Systems %s", value);
            gt_writer_meta(writer, "producer", producer);
            free(producer);
        } else if (gt_text_equal(name, "PROCESS_0:COMMAND") &&
                   is_first_process(&file->stage->catalog, value)) {
            gt_writer_meta(writer, "command", value);
        } else if (gt_text_equal(name, "PROCESS_0:ENVIRONMENT_VARIABLE")) {
            keep_variable(file->stage, value);
        } else if (gt_text_equal(name, "Hostname")) {
            gt_writer_meta(writer, "host", value);
        } else if (gt_text_equal(name, "NvDriverVersion")) {
            gt_writer_meta(writer, "driver_version", value);
        }
    }
}

void gt_nsys_describe(gt_nsys *nsys)
{
    gt_foreign *file = &nsys->dialect.file;
    gt_stage *stage = file->stage;
    describe_gpus(file);
    describe_streams(file);
    name_processes(file, &stage->catalog);
    name_processes(file, &stage->sampled);
    gt_writer_meta(stage->writer, "producer", "Nsight Systems");
    if (stage->catalog.processes.count > 0 && stage->catalog.processes.items[0].name)
        gt_writer_meta(stage->writer, "command", stage->catalog.processes.items[0].name);
    read_facts(file, "EXPORT_META_DATA");
    read_facts(file, "META_DATA_EXPORT");
    read_facts(file, "META_DATA_CAPTURE");
    read_facts(file, "TARGET_INFO_SYSTEM_ENV");
    gt_scan scan;
    gt_scan_open(&scan, file, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", NULL, NULL);
    while (gt_scan_next(&scan))
        stage->epoch_ns = gt_scan_number(&scan, "utcEpochNs");
}
