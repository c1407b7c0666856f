/* Reads the JSON of the PyTorch profiler, in the layouts of 2021 and later. Its GPU events do not
 * name their process, which is then that of the call that launched them. */
#include <string.h>

#include "analyzer/import/formats.h"
#include "analyzer/import/kineto/cuda_events.h"
#include "analyzer/import/kineto/host_events.h"
#include "analyzer/import/kineto/losses.h"
#include "analyzer/import/kineto/metadata.h"
#include "common/alloc.h"

typedef struct {
    const char *name;
    void (*read)(gt_kineto_reader *read, const gt_object *event, int kind);
    int kind;
} known_category;

static const known_category *category_of(const gt_object *event)
{
    static const known_category categories[] = {
        {"cpu_op", gt_kineto_read_range, GT_RANGE_OPERATOR},
        {"cuda_runtime", gt_kineto_read_call, 0},
        {"kernel", gt_kineto_read_op, GT_OP_KERNEL},
        {"python_function", gt_kineto_read_function, 0},
        {"cuda_driver", gt_kineto_read_call, 0},
        {"gpu_memcpy", gt_kineto_read_op, GT_OP_COPY},
        {"gpu_memset", gt_kineto_read_op, GT_OP_MEMSET},
        {"user_annotation", gt_kineto_read_range, GT_RANGE_NVTX},
        {"cuda_sync", gt_kineto_read_wait, 0},
        {"cuda_event", gt_kineto_read_wait, 0},
        {"Operator", gt_kineto_read_range, GT_RANGE_OPERATOR},
        {"Runtime", gt_kineto_read_call, 0},
        {"Kernel", gt_kineto_read_op, GT_OP_KERNEL},
        {"Memcpy", gt_kineto_read_op, GT_OP_COPY},
        {"Memset", gt_kineto_read_op, GT_OP_MEMSET},
    };
    const char *name = gt_kineto_label(event, GT_LABEL_CATEGORY);
    for (size_t i = 0; i < GT_COUNT(categories); i++)
        if (name[0] == categories[i].name[0] && strcmp(name, categories[i].name) == 0)
            return &categories[i];
    return NULL;
}

static void read_whole(gt_kineto_reader *read, const gt_object *event)
{
    const known_category *category = category_of(event);
    if (category) {
        read->known_events++;
        category->read(read, event, category->kind);
    }
}

static void read_half(gt_kineto_reader *read, const gt_object *event, bool begins)
{
    int64_t pid = gt_kineto_key(read, event, GT_FIELD_PID),
            tid = gt_kineto_key(read, event, GT_FIELD_TID);
    const gt_object *whole = begins ? NULL : gt_event_pairs_end(&read->pairs, pid, tid, event);
    if (begins)
        gt_event_pairs_begin(&read->pairs, pid, tid, event, category_of(event));
    else if (whole)
        read_whole(read, whole);
    else
        read->unbegun_events += category_of(event) || !*gt_kineto_label(event, GT_LABEL_CATEGORY);
}

static void on_event(void *context, const gt_object *event)
{
    gt_kineto_reader *read = context;
    const char *name = gt_kineto_label(event, GT_LABEL_NAME);
    char phase = gt_kineto_label(event, GT_LABEL_PHASE)[0];
    if (phase == 'M') {
        gt_kineto_read_metadata(read, event);
    } else if (phase == 'i' || phase == 'I') {
        if (strcmp(name, "[memory]") == 0 || strcmp(name, "[OutOfMemory]") == 0) {
            read->known_events++;
            gt_kineto_read_memory(read, event, name[1] == 'O');
        }
    } else if (phase == 'X') {
        read_whole(read, event);
    } else if (phase == 'B' || phase == 'E') {
        read_half(read, event, phase == 'B');
    }
}

static bool on_progress(void *context, double fraction)
{
    return gt_stage_reading(((gt_kineto_reader *)context)->stage, fraction);
}

bool gt_kineto_read(gt_stage *stage, gt_input *input)
{
    gt_kineto_reader read = {
        .stage = stage, .given_names = GT_MAP(const char *), .communicators = GT_MAP(int64_t)};
    gt_event_handler handler = {&read, on_event, gt_kineto_read_device, gt_kineto_read_file,
                                on_progress};
    gt_error error;
    gt_json_flaws flaws;
    gt_event_pairs_open(&read.pairs);
    bool ok = gt_events_read(input, &handler, &flaws, &error);
    if (ok && read.known_events == 0 && *flaws.first.message)
        ok = gt_error_set(&error, "%s, and holds no event that can be read", flaws.first.message);
    if (ok && read.known_events == 0)
        ok = gt_error_set(&error,
                          flaws.cut_short
                              ? "%s is cut short before its first event; export it again"
                              : "%s holds no events of the PyTorch profiler; write one with "
                                "its export_chrome_trace()",
                          input->path);
    if (!ok)
        gt_stage_fail(stage, &error);
    else
        gt_losses_record(stage, &flaws, read.unbegun_events + gt_event_pairs_unended(&read.pairs));
    gt_event_pairs_close(&read.pairs);
    gt_intern_free(&read.names);
    gt_vector_free(&read.name_caches);
    gt_vector_free(&read.devices);
    gt_map_free(&read.given_names);
    gt_map_free(&read.communicators);
    return read.known_events > 0;
}
