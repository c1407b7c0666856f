/* Streams a file in the Chrome trace format, handing over one event at a time. Keys may come in any
 * order, numbers may be quoted, and the events may stand in a bare array. */
#ifndef GT_IMPORT_KINETO_EVENTS_H
#define GT_IMPORT_KINETO_EVENTS_H

#include "analyzer/import/kineto/stream.h"
#include "common/number.h"
#include "common/text.h"

/* The numbers that are kept: of an event and its `args`, of a GPU, and of the whole file. */
typedef enum {
    GT_FIELD_PID,
    GT_FIELD_TID,
    GT_FIELD_START_NS,
    GT_FIELD_DURATION_NS,
    GT_FIELD_CORRELATION,
    GT_FIELD_DEVICE,
    GT_FIELD_CONTEXT,
    GT_FIELD_STREAM,
    GT_FIELD_BYTES,
    GT_FIELD_REGISTERS,
    GT_FIELD_SHARED_BYTES,
    GT_FIELD_GRID,
    GT_FIELD_BLOCK = GT_FIELD_GRID + 3,
    GT_FIELD_GRAPH_NODE = GT_FIELD_BLOCK + 3,
    GT_FIELD_EVENT,
    GT_FIELD_EVENT_STREAM,
    GT_FIELD_EVENT_RECORD,
    GT_FIELD_ADDRESS,
    GT_FIELD_DEVICE_TYPE,
    GT_FIELD_ALLOCATED,
    GT_FIELD_RESERVED,
    GT_FIELD_MAJOR,
    GT_FIELD_MINOR,
    GT_FIELD_MULTIPROCESSORS,
    GT_FIELD_THREADS,
    GT_FIELD_BASE_NS,
    GT_FIELD_RANK,
    GT_FIELD_WORLD_SIZE,
    GT_FIELD_ELEMENTS_IN,
    GT_FIELD_ELEMENTS_OUT,
    GT_FIELD_GROUP_SIZE,
    GT_FIELD_SEQUENCE,
    GT_FIELD_PEER,
    GT_FIELD_COUNT,
} gt_field;

/* Likewise the strings. An id that is no number stays a string. */
typedef enum {
    GT_LABEL_PID,
    GT_LABEL_TID,
    GT_LABEL_PHASE,
    GT_LABEL_CATEGORY,
    GT_LABEL_NAME,
    GT_LABEL_GIVEN_NAME, /* args.name */
    GT_LABEL_CALL_STACK,
    GT_LABEL_HOST,
    GT_LABEL_COLLECTIVE,
    GT_LABEL_ELEMENT_TYPE,
    GT_LABEL_GROUP_NAME,
    GT_LABEL_GROUP_RANKS,
    GT_LABEL_COUNT,
} gt_label;

/* What the object lacks is GT_NONE or empty. */
typedef struct {
    int64_t numbers[GT_FIELD_COUNT];
    gt_text labels[GT_LABEL_COUNT];
} gt_object;

/* Flow events, which only repeat the correlation ids, are not handed over. */
typedef struct {
    void *context;
    void (*event)(void *context, const gt_object *event);
    void (*device)(void *context, const gt_object *device);
    void (*file)(void *context, const gt_object *file); /* last */
    bool (*progress)(void *context, double fraction);   /* false stops the reading */
} gt_event_handler;

/* Whether the input begins like JSON. */
bool gt_events_recognize(const gt_input *input);
/* A file that stops early or has invalid JSON is no failure: *flaws tells of it. */
bool gt_events_read(gt_input *input, const gt_event_handler *handler, gt_json_flaws *flaws,
                    gt_error *error);

#endif
