#include "analyzer/import/kineto/metadata.h"

#include <string.h>

#include "analyzer/import/activity.h"
#include "analyzer/import/kineto/collectives.h"

void gt_kineto_read_metadata(gt_kineto_reader *read, const gt_object *event)
{
    const char *what = gt_kineto_label(event, GT_LABEL_NAME);
    bool of_thread = strcmp(what, "thread_name") == 0;
    if (!of_thread && strcmp(what, "process_name") != 0)
        return;
    int64_t pid = gt_kineto_key(read, event, GT_FIELD_PID);
    int64_t tid = of_thread ? gt_kineto_key(read, event, GT_FIELD_TID) : GT_NONE;
    *(const char **)gt_map_put(&read->given_names, pid, tid, NULL) =
        gt_intern_keep(&read->stage->catalog.text, gt_kineto_label(event, GT_LABEL_GIVEN_NAME));
}

void gt_kineto_read_device(void *context, const gt_object *object)
{
    gt_kineto_reader *read = context;
    const int64_t *numbers = object->numbers;
    gt_device_row device = gt_device_blank;
    device.ordinal = numbers[GT_FIELD_DEVICE];
    if (object->labels[GT_LABEL_NAME].length > 0)
        device.name =
            gt_intern_keep(&read->stage->catalog.text, gt_kineto_label(object, GT_LABEL_NAME));
    device.memory_bytes = numbers[GT_FIELD_BYTES];
    device.capability = gt_activity_capability(numbers[GT_FIELD_MAJOR], numbers[GT_FIELD_MINOR]);
    device.multiprocessors = numbers[GT_FIELD_MULTIPROCESSORS];
    device.threads_per_multiprocessor = numbers[GT_FIELD_THREADS];
    device.registers_per_multiprocessor = numbers[GT_FIELD_REGISTERS];
    device.shared_bytes_per_multiprocessor = numbers[GT_FIELD_SHARED_BYTES];
    gt_vector_push(&read->devices, device);
}

static const char *given_name(const gt_kineto_reader *read, int64_t pid, int64_t tid)
{
    const char *const *name = gt_map_find(&read->given_names, pid, tid);
    return name && **name ? *name : NULL;
}

static void name_threads(const gt_kineto_reader *read, gt_catalog *catalog, int64_t rank)
{
    for (size_t i = 0; i < catalog->processes.count; i++) {
        gt_process_row *process = &catalog->processes.items[i];
        process->name = given_name(read, process->pid, GT_NONE);
        process->rank = rank;
    }
    for (size_t i = 0; i < catalog->threads.count; i++) {
        gt_thread_row *thread = &catalog->threads.items[i];
        if (thread->tid != GT_NONE)
            thread->name =
                given_name(read, catalog->processes.items[thread->process - 1].pid, thread->tid);
    }
}

static void describe_catalog(gt_kineto_reader *read, int64_t rank)
{
    gt_catalog *catalog = &read->stage->catalog;
    for (size_t i = 0; i < read->devices.count; i++) {
        gt_device_row described = read->devices.items[i];
        gt_device_row *device = gt_catalog_find_device(catalog, described.ordinal);
        if (device) {
            described.id = device->id;
            described.ordinal = device->ordinal;
            *device = described;
        }
    }
    name_threads(read, catalog, rank);
    name_threads(read, &read->stage->sampled, rank);
}

static void describe_coverage(const gt_kineto_reader *read)
{
    gt_writer *writer = read->stage->writer;
    if (read->python_stacks)
        gt_writer_recorded(writer, "python_stacks");
    if (read->waits)
        gt_writer_recorded(writer, "call_streams");
    if (read->events)
        gt_writer_recorded(writer, "events");
    if (read->python_functions)
        gt_writer_note(writer, "The PyTorch profiler gives the line where a function begins, not "
                               "the line in it that made the call.");
    if (!read->pieces)
        gt_writer_note(writer, "The source holds no allocations. For a memory report, give "
                               "torch.profiler.profile the argument profile_memory=True.");
    if (read->sizes_only)
        gt_writer_note(writer, "This version of PyTorch gave only the sizes of allocations. Frees "
                               "are matched by size, and what was allocated before profiling began "
                               "is not counted.");
}

void gt_kineto_read_file(void *context, const gt_object *file)
{
    gt_kineto_reader *read = context;
    gt_stage *stage = read->stage;
    describe_catalog(read, file->numbers[GT_FIELD_RANK]);
    describe_coverage(read);
    gt_kineto_place_rank(read, file->numbers[GT_FIELD_RANK], file->numbers[GT_FIELD_WORLD_SIZE]);
    stage->epoch_ns = gt_or(file->numbers[GT_FIELD_BASE_NS], 0);
    gt_writer_meta(stage->writer, "producer", "PyTorch profiler");
    if (file->numbers[GT_FIELD_RANK] != GT_NONE)
        gt_writer_meta_number(stage->writer, "rank", file->numbers[GT_FIELD_RANK]);
    if (file->numbers[GT_FIELD_WORLD_SIZE] != GT_NONE)
        gt_writer_meta_number(stage->writer, "world_size", file->numbers[GT_FIELD_WORLD_SIZE]);
    if (file->labels[GT_LABEL_HOST].length > 0)
        gt_writer_meta(stage->writer, "host", gt_kineto_label(file, GT_LABEL_HOST));
    if (stage->catalog.processes.count > 0 && stage->catalog.processes.items[0].name)
        gt_writer_meta(stage->writer, "command", stage->catalog.processes.items[0].name);
}
