/* The state of one import of PyTorch's JSON, and the ids of an event's name and thread. */
#ifndef GT_IMPORT_KINETO_READER_H
#define GT_IMPORT_KINETO_READER_H

#include "analyzer/import/kineto/pairs.h"
#include "analyzer/import/stage.h"
#include "common/intern.h"
#include "common/vector.h"

#define GT_KINETO_UNSET (-1)

/* The ids made from a name so far, or GT_KINETO_UNSET. Most names come thousands of times. */
typedef struct {
    int64_t string, api, frame, stack;
    gt_thread_state state; /* set with `frame` */
} gt_kineto_name_cache;

typedef struct {
    gt_stage *stage;
    gt_intern names;
    GT_VECTOR(gt_kineto_name_cache) name_caches; /* by number in `names` */
    gt_map given_names;                          /* from a pid and a tid, or GT_NONE, to a name */
    GT_VECTOR(gt_device_row) devices;
    gt_map communicators; /* from a number in `names` and a device, to an id */
    struct {
        int64_t pid, tid, id, host_id;
    } last_thread;
    gt_event_pairs pairs;
    int64_t known_events, unbegun_events;
    bool python_functions, python_stacks, waits, events, pieces, sizes_only;
} gt_kineto_reader;

static inline const char *gt_kineto_label(const gt_object *event, gt_label which)
{
    return gt_text_string(&event->labels[which]);
}

/* The result is valid until the next call. */
gt_kineto_name_cache *gt_kineto_cached_name(gt_kineto_reader *read, const gt_text *name);
/* The id of the event's name among the trace's strings. */
int64_t gt_kineto_name(gt_kineto_reader *read, const gt_object *event);
/* The event's GT_FIELD_PID or GT_FIELD_TID as a number, even where the file gives a string. */
int64_t gt_kineto_key(gt_kineto_reader *read, const gt_object *event, gt_field id);
int64_t gt_kineto_thread(gt_kineto_reader *read, const gt_object *event);
/* The sampled thread, for the event that gt_kineto_thread was last asked about. */
int32_t gt_kineto_host_thread(gt_kineto_reader *read, const gt_object *event);

#endif
