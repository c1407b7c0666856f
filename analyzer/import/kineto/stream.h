/* Feeds a Chrome trace to YAJL, and goes on after invalid JSON. An invalid event is mended
 * (mend.h) or else skipped, and a new parser starts at the next one. */
#ifndef GT_IMPORT_KINETO_STREAM_H
#define GT_IMPORT_KINETO_STREAM_H

#include <yajl_parse.h>

#include "analyzer/import/input.h"
#include "common/text.h"

enum {
    GT_JSON_DEEPEST = 64,
    GT_JSON_LONGEST = 1 << 20, /* bytes in one string or number, or in an event that is mended */
};

typedef struct {
    bool cut_short;
    int64_t mended, skipped; /* events; damage that runs over several counts as one */
    int64_t other;           /* flaws that cost no event */
    gt_error first;          /* empty if the JSON is valid */
} gt_json_flaws;

typedef struct {
    const yajl_callbacks *callbacks; /* their context is the stream */
    const char *const *file_keys;    /* at which reading can go on outside the events */
    bool (*progress)(void *context, double fraction);
    void *progress_context;
    gt_json_flaws flaws;

    /* The callbacks keep these, and stop the parser after setting either of the last two. */
    int depth;
    int events_depth; /* that inside the array of events, while it is open; else 0 */
    bool moved, too_deep, too_long;

    /* The rest is the stream's own. */
    gt_input *input;
    yajl_handle parser;
    gt_text window;     /* what has been read, from the event in hand on */
    int64_t window_at;  /* this and the next two are offsets in the file */
    int64_t fed, event; /* how far the parser has come; where the last whole event ends */
    bool is_bare;       /* the file is only an array of events */
} gt_json_stream;

/* For the callbacks: the array of events has just opened, or an object in it has just closed. */
void gt_json_stream_mark(gt_json_stream *stream);
/* `from` is the offset at which the JSON starts. */
bool gt_json_stream_read(gt_json_stream *stream, gt_input *input, size_t from, gt_error *error);

#endif
