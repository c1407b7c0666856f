/* Maps the stream handles in calls to the stream numbers in CUPTI's GPU records, and tracks
 * which streams are being captured into a graph. */
#ifndef GT_COLLECTOR_INJECT_STREAMS_H
#define GT_COLLECTOR_INJECT_STREAMS_H

#include "collector/inject/open_call.h"

enum {
    GT_CACHED_STREAMS = 64
};

/* One thread's. All zeros is an empty cache. */
struct gt_stream_cache {
    uint64_t generation;
    struct gt_cached_stream {
        uint64_t key;
        uint32_t context, stream;
    } entries[GT_CACHED_STREAMS];
};

/* Sets the call's stream and context. Unless the handle `is_sound`, because the driver has just
 * accepted it, it is only looked up: CUPTI could crash on a bad one. */
void gt_streams_identify(struct gt_stream_cache *cache, const struct gt_open_call *open,
                         bool is_sound, struct gt_wire_call *call);
void gt_streams_made(const struct gt_open_call *open, struct gt_wire_call *call);
/* The stream is being destroyed; NULL for a context's default streams. */
void gt_streams_forget(void *handle);
void gt_streams_name(void *handle, const char *name);

/* After a call on a stream: says whether it went into a graph instead of running. */
bool gt_streams_follow_capture(const struct gt_open_call *open, int result);

#endif
