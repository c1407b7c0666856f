/* Looks up the trace's database row (a call, GPU operation, range or migration) behind an event on
 * the timeline, and the timeline's event for a row. */
#ifndef GT_TIMELINE_RECORDS_H
#define GT_TIMELINE_RECORDS_H

#include "analyzer/timeline/timeline.h"

typedef GT_VECTOR(gt_event) gt_events;

/* A stall, with what it waited for and what followed. Times are on its trace's clock. */
typedef struct {
    int64_t call;   /* its id; 0 if the stall could not be read */
    int64_t end_ns; /* of the call */
    gt_event waited;
    gt_aftermath_row after; /* its id is 0 if that is not known */
} gt_wait;

/* Each leaves the blank row and returns false if the trace has none for the event. */
bool gt_records_call(const gt_event *event, gt_call_row *row);
bool gt_records_op(const gt_event *event, gt_gpu_op_row *row);
bool gt_records_range(const gt_event *event, gt_time_range_row *row);
bool gt_records_migration(const gt_event *event, gt_migration_row *row);
bool gt_records_refusal(const gt_event *event, gt_memory_event_row *row);
/* The longest of the samples with which a state or a frame begins. */
bool gt_records_sample(const gt_event *event, gt_host_sample_row *row);
bool gt_records_call_by_id(const gt_timeline *timeline, int64_t id, gt_call_row *row);
/* Cheap enough to ask for in every frame. */
gt_wait gt_records_wait(const gt_event *event);

/* None if the call is on no track. */
gt_event gt_records_call_event(const gt_timeline *timeline, int64_t id);
/* A call that starts, or else one that ends, at exactly that moment. */
gt_event gt_records_call_at(const gt_timeline *timeline, int64_t time_ns);
/* A call's GPU work, or the call behind a GPU operation. The caller frees the vector. */
gt_events gt_records_links(const gt_event *event);

#endif
