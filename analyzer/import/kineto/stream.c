#include "analyzer/import/kineto/stream.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/import/kineto/mend.h"
#include "common/number.h"

enum {
    /* The bytes that must be in hand to tell whether an event or a key starts at some place. */
    LOOKAHEAD = 4096,
    /* An event's own text can look like the end of the array this often. */
    FALSE_ENDS = 4,
};

void gt_json_stream_mark(gt_json_stream *stream)
{
    stream->event = stream->fed + (int64_t)yajl_get_bytes_consumed(stream->parser);
}

static int64_t window_end(const gt_json_stream *stream)
{
    return stream->window_at + (int64_t)stream->window.length;
}

static const char *bytes_at(const gt_json_stream *stream, int64_t offset)
{
    return gt_text_string(&stream->window) + (offset - stream->window_at);
}

static bool is_one_of(const gt_json_stream *stream, int64_t offset, const char *bytes)
{
    return *bytes_at(stream, offset) && strchr(bytes, *bytes_at(stream, offset));
}

/* Takes in the input's block. Keeps what lies after `needed`, and the event in hand unless that is
 * too long to mend. */
static bool refill(gt_json_stream *stream, int64_t needed, gt_error *error)
{
    gt_text *window = &stream->window;
    if (stream->event >= stream->window_at && needed - stream->event <= GT_JSON_LONGEST)
        needed = gt_min(needed, stream->event);
    size_t dropped = (size_t)(needed - stream->window_at);
    if (dropped)
        memmove(window->data, window->data + dropped, window->length -= dropped);
    stream->window_at = needed;
    gt_text_add_bytes(window, stream->input->block, stream->input->length);
    if (!stream->progress(stream->progress_context, gt_input_fraction(stream->input)))
        return gt_error_set(error, "cancelled");
    return gt_input_advance(stream->input, error);
}

static bool look_ahead(gt_json_stream *stream, int64_t from, gt_error *error)
{
    while (window_end(stream) - from < LOOKAHEAD && stream->input->length > 0)
        if (!refill(stream, from, error))
            return false;
    return true;
}

static bool parse(gt_json_stream *stream, const char *bytes, size_t length)
{
    return yajl_parse(stream->parser, (const unsigned char *)bytes, length) == yajl_status_ok;
}

/* Starts a parser that has read `opening`, and goes on at that offset. */
static void restart(gt_json_stream *stream, const char *opening, int64_t offset)
{
    if (stream->parser)
        yajl_free(stream->parser);
    stream->parser = yajl_alloc(stream->callbacks, NULL, stream);
    /* PyTorch copies names into the file as they are, UTF-8 or not. */
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    stream->depth = stream->events_depth = 0;
    parse(stream, opening, strlen(opening));
    stream->fed = stream->event = offset;
}

static void restart_events(gt_json_stream *stream, int64_t offset)
{
    restart(stream, stream->is_bare ? "[" : "{\"traceEvents\":[", offset);
}

static bool refuse_size(const gt_json_stream *stream, int64_t offset, gt_error *error)
{
    if (stream->too_deep)
        return gt_error_set(error,
                            "%s nests deeper than the limit of %d levels, at byte %" PRId64
                            "; no profiler writes that",
                            stream->input->path, GT_JSON_DEEPEST, offset);
    return gt_error_set(error,
                        "%s has a string or number longer than the limit of %d MiB, before "
                        "byte %" PRId64 "; no profiler writes that",
                        stream->input->path, GT_JSON_LONGEST >> 20, offset);
}

static void describe_flaw(const gt_json_stream *stream, int64_t offset, gt_error *error)
{
    char *reason = (char *)yajl_get_error(stream->parser, 0, NULL, 0);
    const char *words = reason ? reason : "";
    int length = (int)strcspn(words, "\n");
    gt_error_set(error, "%s is not valid JSON at byte %" PRId64 " (%.*s)", stream->input->path,
                 offset, length - (length > 0 && words[length - 1] == '.'), words);
    yajl_free_error(stream->parser, (unsigned char *)reason);
}

typedef enum {
    NO_END,
    BEFORE_EVENT,
    BEFORE_BRACKET,
} event_end;

/* Whether an event can end with the byte at `offset`. *next is what comes after it. */
static event_end end_at(const gt_json_stream *stream, int64_t offset, int64_t *next)
{
    const char *start = bytes_at(stream, offset);
    const char *end = start + gt_min(LOOKAHEAD, window_end(stream) - offset);
    if (*start != '}')
        return NO_END;
    const char *at = gt_mend_skip_blanks(start + 1, end);
    while (at < end && *at == ',')
        at = gt_mend_skip_blanks(at + 1, end);
    *next = offset + (at - start);
    return at < end && *at == ']'                     ? BEFORE_BRACKET
           : gt_mend_is_event_key_after('{', at, end) ? BEFORE_EVENT
                                                      : NO_END;
}

static bool take_mended(gt_json_stream *stream, int64_t start, int64_t end)
{
    gt_text mended = {0};
    bool ok = start >= stream->window_at && end - start <= GT_JSON_LONGEST &&
              gt_mend_event(bytes_at(stream, start), bytes_at(stream, end), &mended);
    if (ok) {
        restart_events(stream, start);
        parse(stream, mended.data, mended.length);
        stream->flaws.mended++;
    }
    gt_text_free(&mended);
    return ok;
}

/* Passes over damaged text up to the next event or key of the file, or the end. If the text is an
 * event, from `start` on, it is mended where that is possible. */
static bool pass_damage(gt_json_stream *stream, int64_t start, bool in_events, gt_error *error)
{
    int brackets = 0;
    int64_t at = gt_max(start, stream->window_at), next = 0;
    for (;; at++) {
        if (!look_ahead(stream, at, error))
            return false;
        if (at == window_end(stream))
            break;
        event_end end = in_events ? end_at(stream, at, &next) : NO_END;
        bool is_mended =
            (end == BEFORE_EVENT || (end == BEFORE_BRACKET && brackets++ < FALSE_ENDS)) &&
            take_mended(stream, start, at + 1);
        if (is_mended || end == BEFORE_EVENT) {
            stream->flaws.skipped += !is_mended;
            if (stream->too_deep || stream->too_long)
                return refuse_size(stream, at, error);
            return restart_events(stream, next), true;
        }
        if (!stream->is_bare &&
            gt_mend_is_key(bytes_at(stream, at), bytes_at(stream, window_end(stream)),
                           stream->file_keys))
            break;
    }
    bool is_over = at == window_end(stream);
    stream->flaws.cut_short |= in_events && is_over && brackets == 0;
    stream->flaws.skipped += in_events && !stream->flaws.cut_short;
    stream->flaws.other += !in_events;
    restart(stream, is_over ? "" : "{", at);
    return true;
}

/* `flaw` is the offset just after the byte at which the parser gave up. */
static bool recover(gt_json_stream *stream, int64_t flaw, gt_error *error)
{
    if (stream->too_deep || stream->too_long)
        return refuse_size(stream, flaw, error);
    /* What follows a whole trace may be a second one, which must not be mixed in. */
    if (stream->depth == 0)
        return describe_flaw(stream, flaw, error), false;
    if (stream->flaws.first.message[0] == '\0')
        describe_flaw(stream, flaw, &stream->flaws.first);
    if (!stream->events_depth)
        return pass_damage(stream, gt_min(gt_max(flaw - 1, stream->event + 1), window_end(stream)),
                           false, error);
    stream->is_bare = stream->events_depth == 1;
    int64_t start = stream->event;
    if (start < stream->window_at)
        return pass_damage(stream, start, true, error);
    for (;; start++) {
        if (!look_ahead(stream, start, error))
            return false;
        if (start == window_end(stream) || !is_one_of(stream, start, ", \t\r\n"))
            break;
    }
    /* Between events, a comma too many or too few costs nothing. */
    bool is_between = stream->depth == stream->events_depth && flaw <= start + 1;
    if (!is_between || (start < window_end(stream) && !is_one_of(stream, start, "{]")))
        return pass_damage(stream, start, true, error);
    stream->flaws.other++;
    return restart_events(stream, start), true;
}

bool gt_json_stream_read(gt_json_stream *stream, gt_input *input, size_t from, gt_error *error)
{
    stream->input = input;
    restart(stream, "", 0);
    bool ok = refill(stream, 0, error);
    stream->fed = (int64_t)from;
    /* YAJL gathers a token whole before it calls back, so an endless one must be caught here. */
    size_t gathered = 0;
    while (ok && stream->fed < window_end(stream)) {
        size_t length = (size_t)(window_end(stream) - stream->fed);
        stream->moved = false;
        if (parse(stream, bytes_at(stream, stream->fed), length))
            stream->fed += (int64_t)length;
        else
            ok = recover(stream, stream->fed + (int64_t)yajl_get_bytes_consumed(stream->parser),
                         error);
        gathered = stream->moved ? 0 : gathered + length;
        ok = ok && (gathered <= GT_JSON_LONGEST || refuse_size(stream, stream->fed, error)) &&
             look_ahead(stream, stream->fed, error);
    }
    stream->flaws.cut_short |= stream->depth > 0;
    yajl_free(stream->parser);
    gt_text_free(&stream->window);
    return ok;
}
