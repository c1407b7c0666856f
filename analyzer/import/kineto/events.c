#include "analyzer/import/kineto/events.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/import/kineto/decimal.h"
#include "common/alloc.h"
#include "common/vector.h"

/* What kind of object or array the parser is in. */
typedef enum {
    IN_NOTHING, /* of interest */
    IN_FILE,
    IN_JOB,
    IN_DEVICES,
    IN_DEVICE,
    IN_EVENTS,
    IN_EVENT,
    IN_ARGUMENTS,
    IN_TRIPLE,
} place;

typedef enum {
    IS_NUMBER,
    IS_MICROSECONDS,
    IS_ID, /* a number or a label, at the same index */
    IS_LABEL,
    IS_TRIPLE,
    IS_OBJECT, /* `index` is its place */
    IS_ARRAY,
} value_type;

typedef struct {
    place within;
    const char *name;
    value_type type;
    int index;
} known_key;

static const known_key known_keys[] = {
    {IN_FILE, "traceEvents", IS_ARRAY, IN_EVENTS},
    {IN_FILE, "deviceProperties", IS_ARRAY, IN_DEVICES},
    {IN_FILE, "distributedInfo", IS_OBJECT, IN_JOB},
    {IN_FILE, "baseTimeNanoseconds", IS_NUMBER, GT_FIELD_BASE_NS},
    {IN_FILE, "host_name", IS_LABEL, GT_LABEL_HOST},
    {IN_JOB, "rank", IS_NUMBER, GT_FIELD_RANK},
    {IN_JOB, "world_size", IS_NUMBER, GT_FIELD_WORLD_SIZE},
    {IN_DEVICE, "id", IS_NUMBER, GT_FIELD_DEVICE},
    {IN_DEVICE, "name", IS_LABEL, GT_LABEL_NAME},
    {IN_DEVICE, "totalGlobalMem", IS_NUMBER, GT_FIELD_BYTES},
    {IN_DEVICE, "computeMajor", IS_NUMBER, GT_FIELD_MAJOR},
    {IN_DEVICE, "computeMinor", IS_NUMBER, GT_FIELD_MINOR},
    {IN_DEVICE, "numSms", IS_NUMBER, GT_FIELD_MULTIPROCESSORS},
    {IN_DEVICE, "maxThreadsPerMultiprocessor", IS_NUMBER, GT_FIELD_THREADS},
    {IN_DEVICE, "regsPerMultiprocessor", IS_NUMBER, GT_FIELD_REGISTERS},
    {IN_DEVICE, "sharedMemPerMultiprocessor", IS_NUMBER, GT_FIELD_SHARED_BYTES},
    {IN_EVENT, "ph", IS_LABEL, GT_LABEL_PHASE},
    {IN_EVENT, "cat", IS_LABEL, GT_LABEL_CATEGORY},
    {IN_EVENT, "name", IS_LABEL, GT_LABEL_NAME},
    {IN_EVENT, "pid", IS_ID, GT_FIELD_PID},
    {IN_EVENT, "tid", IS_ID, GT_FIELD_TID},
    {IN_EVENT, "ts", IS_MICROSECONDS, GT_FIELD_START_NS},
    {IN_EVENT, "dur", IS_MICROSECONDS, GT_FIELD_DURATION_NS},
    {IN_EVENT, "args", IS_OBJECT, IN_ARGUMENTS},
    {IN_ARGUMENTS, "name", IS_LABEL, GT_LABEL_GIVEN_NAME},
    {IN_ARGUMENTS, "Call stack", IS_LABEL, GT_LABEL_CALL_STACK},
    {IN_ARGUMENTS, "correlation", IS_NUMBER, GT_FIELD_CORRELATION},
    {IN_ARGUMENTS, "device", IS_NUMBER, GT_FIELD_DEVICE},
    {IN_ARGUMENTS, "context", IS_NUMBER, GT_FIELD_CONTEXT},
    /* A copy between GPUs names three of each: from, to, and the one whose stream it is in. */
    {IN_ARGUMENTS, "inDevice", IS_NUMBER, GT_FIELD_DEVICE},
    {IN_ARGUMENTS, "inContext", IS_NUMBER, GT_FIELD_CONTEXT},
    {IN_ARGUMENTS, "stream", IS_NUMBER, GT_FIELD_STREAM},
    {IN_ARGUMENTS, "bytes", IS_NUMBER, GT_FIELD_BYTES},
    {IN_ARGUMENTS, "registers per thread", IS_NUMBER, GT_FIELD_REGISTERS},
    {IN_ARGUMENTS, "shared memory", IS_NUMBER, GT_FIELD_SHARED_BYTES},
    {IN_ARGUMENTS, "grid", IS_TRIPLE, GT_FIELD_GRID},
    {IN_ARGUMENTS, "block", IS_TRIPLE, GT_FIELD_BLOCK},
    {IN_ARGUMENTS, "graph node id", IS_NUMBER, GT_FIELD_GRAPH_NODE},
    {IN_ARGUMENTS, "event_id", IS_NUMBER, GT_FIELD_EVENT},
    {IN_ARGUMENTS, "wait_on_cuda_event_id", IS_NUMBER, GT_FIELD_EVENT},
    {IN_ARGUMENTS, "wait_on_stream", IS_NUMBER, GT_FIELD_EVENT_STREAM},
    {IN_ARGUMENTS, "wait_on_cuda_event_record_corr_id", IS_NUMBER, GT_FIELD_EVENT_RECORD},
    {IN_ARGUMENTS, "Addr", IS_NUMBER, GT_FIELD_ADDRESS},
    {IN_ARGUMENTS, "Bytes", IS_NUMBER, GT_FIELD_BYTES},
    {IN_ARGUMENTS, "Device Id", IS_NUMBER, GT_FIELD_DEVICE},
    {IN_ARGUMENTS, "Device Type", IS_NUMBER, GT_FIELD_DEVICE_TYPE},
    {IN_ARGUMENTS, "Total Allocated", IS_NUMBER, GT_FIELD_ALLOCATED},
    {IN_ARGUMENTS, "Total Reserved", IS_NUMBER, GT_FIELD_RESERVED},
    {IN_ARGUMENTS, "Collective name", IS_LABEL, GT_LABEL_COLLECTIVE},
    {IN_ARGUMENTS, "dtype", IS_LABEL, GT_LABEL_ELEMENT_TYPE},
    {IN_ARGUMENTS, "Process Group Name", IS_LABEL, GT_LABEL_GROUP_NAME},
    {IN_ARGUMENTS, "Process Group Ranks", IS_LABEL, GT_LABEL_GROUP_RANKS},
    {IN_ARGUMENTS, "In msg nelems", IS_NUMBER, GT_FIELD_ELEMENTS_IN},
    {IN_ARGUMENTS, "Out msg nelems", IS_NUMBER, GT_FIELD_ELEMENTS_OUT},
    {IN_ARGUMENTS, "Group size", IS_NUMBER, GT_FIELD_GROUP_SIZE},
    {IN_ARGUMENTS, "Seq", IS_NUMBER, GT_FIELD_SEQUENCE},
    {IN_ARGUMENTS, "Src Rank", IS_NUMBER, GT_FIELD_PEER},
    {IN_ARGUMENTS, "Dst Rank", IS_NUMBER, GT_FIELD_PEER},
};

_Static_assert((int)GT_FIELD_PID == GT_LABEL_PID && (int)GT_FIELD_TID == GT_LABEL_TID,
               "an id has one index");

enum {
    KEY_SLOTS = 1024
};

typedef struct {
    gt_json_stream stream; /* first, since it is the callbacks' context */
    const gt_event_handler *handler;
    struct {
        const known_key *key;
        size_t length;
    } slots[KEY_SLOTS];
    place places[GT_JSON_DEEPEST + 1];
    const known_key *key; /* of the value that comes next; NULL if it is of no interest */
    int next_of_triple, end_of_triple;
    gt_object file, item;
    bool has_events;
} parser;

static size_t first_slot(place within, const char *name, size_t length)
{
    return (within * 101 + length * 37 + (unsigned char)name[0] * 5 +
            (unsigned char)name[length - 1]) %
           KEY_SLOTS;
}

static void index_keys(parser *parse)
{
    for (size_t i = 0; i < GT_COUNT(known_keys); i++) {
        size_t length = strlen(known_keys[i].name);
        size_t slot = first_slot(known_keys[i].within, known_keys[i].name, length);
        while (parse->slots[slot].key)
            slot = (slot + 1) % KEY_SLOTS;
        parse->slots[slot].key = &known_keys[i];
        parse->slots[slot].length = length;
    }
}

static void clear(gt_object *object)
{
    for (int i = 0; i < GT_FIELD_COUNT; i++)
        object->numbers[i] = GT_NONE;
    for (int i = 0; i < GT_LABEL_COUNT; i++) {
        object->labels[i].length = 0;
        if (object->labels[i].data)
            object->labels[i].data[0] = '\0';
    }
}

/* False, which stops the parser, for a token past the limit. */
static bool admit(parser *parse, size_t length)
{
    parse->stream.moved = true;
    parse->stream.too_long = length > GT_JSON_LONGEST;
    return !parse->stream.too_long;
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    parser *parse = context;
    place within = parse->places[parse->stream.depth];
    parse->key = NULL;
    if (within == IN_NOTHING || length == 0)
        return admit(parse, length);
    for (size_t slot = first_slot(within, (const char *)bytes, length);
         parse->slots[slot].key && !parse->key; slot = (slot + 1) % KEY_SLOTS) {
        const known_key *key = parse->slots[slot].key;
        if (parse->slots[slot].length == length && key->within == within &&
            memcmp(key->name, bytes, length) == 0)
            parse->key = key;
    }
    return admit(parse, length);
}

static void keep_label(parser *parse, gt_object *object, int index, const char *text, size_t length)
{
    if (index == GT_LABEL_PHASE && length == 1 && (*text == 's' || *text == 'f')) {
        parse->places[parse->stream.depth] = IN_NOTHING;
        return;
    }
    object->labels[index].length = 0;
    gt_text_add_bytes(&object->labels[index], text, strnlen(text, length));
}

static int on_value(void *context, const char *text, size_t length)
{
    parser *parse = context;
    const known_key *key = parse->key;
    parse->key = NULL;
    if (key == NULL) {
        if (parse->places[parse->stream.depth] == IN_TRIPLE &&
            parse->next_of_triple < parse->end_of_triple)
            parse->item.numbers[parse->next_of_triple++] = gt_decimal_parse(text, length, 0);
        return admit(parse, length);
    }
    gt_object *object = key->within <= IN_JOB ? &parse->file : &parse->item;
    if (key->type <= IS_ID)
        object->numbers[key->index] =
            gt_decimal_parse(text, length, key->type == IS_MICROSECONDS ? 3 : 0);
    if (key->type == IS_LABEL || (key->type == IS_ID && object->numbers[key->index] == GT_NONE))
        keep_label(parse, object, key->index, text, length);
    return admit(parse, length);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return on_value(context, (const char *)text, length);
}

static int on_null(void *context)
{
    parser *parse = context;
    parse->key = NULL;
    return admit(parse, 0);
}

static int on_boolean(void *context, int value)
{
    (void)value;
    return on_null(context);
}

static int enter(parser *parse, place inner)
{
    parse->key = NULL;
    parse->stream.too_deep = parse->stream.depth == GT_JSON_DEEPEST;
    if (parse->stream.too_deep)
        return false;
    parse->places[++parse->stream.depth] = inner;
    return admit(parse, 0);
}

static int on_object(void *context)
{
    parser *parse = context;
    place outer = parse->places[parse->stream.depth];
    if (outer == IN_EVENTS || outer == IN_DEVICES) {
        clear(&parse->item);
        return enter(parse, outer == IN_EVENTS ? IN_EVENT : IN_DEVICE);
    }
    if (parse->stream.depth == 0)
        return enter(parse, IN_FILE);
    return enter(parse, parse->key && parse->key->type == IS_OBJECT ? (place)parse->key->index
                                                                    : IN_NOTHING);
}

static int on_array(void *context)
{
    parser *parse = context;
    place inner = IN_NOTHING;
    if (parse->key && parse->key->type == IS_ARRAY)
        inner = (place)parse->key->index;
    if (parse->key && parse->key->type == IS_TRIPLE) {
        inner = IN_TRIPLE;
        parse->next_of_triple = parse->key->index;
        parse->end_of_triple = parse->key->index + 3;
    }
    if (parse->stream.depth == 0 || inner == IN_EVENTS) {
        inner = IN_EVENTS;
        parse->has_events = true;
        parse->stream.events_depth = parse->stream.depth + 1;
        gt_json_stream_mark(&parse->stream);
    }
    return enter(parse, inner);
}

static int on_end(void *context)
{
    parser *parse = context;
    place left = parse->places[parse->stream.depth--];
    if (left == IN_EVENTS)
        parse->stream.events_depth = 0;
    else if (parse->places[parse->stream.depth] == IN_EVENTS)
        gt_json_stream_mark(&parse->stream);
    if (left == IN_EVENT)
        parse->handler->event(parse->handler->context, &parse->item);
    else if (left == IN_DEVICE)
        parse->handler->device(parse->handler->context, &parse->item);
    return on_null(context);
}

static size_t byte_order_mark(const gt_input *input)
{
    return input->length >= 3 && memcmp(input->block, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool gt_events_recognize(const gt_input *input)
{
    size_t at = byte_order_mark(input);
    while (at < input->length && input->block[at] && strchr(" \t\r\n", input->block[at]))
        at++;
    return at < input->length && (input->block[at] == '{' || input->block[at] == '[');
}

bool gt_events_read(gt_input *input, const gt_event_handler *handler, gt_json_flaws *flaws,
                    gt_error *error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_value,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    parser *parse = GT_NEW(parser);
    parse->handler = handler;
    index_keys(parse);
    clear(&parse->file);
    const char *file_keys[GT_COUNT(known_keys) + 1] = {0};
    for (size_t i = 0, count = 0; i < GT_COUNT(known_keys); i++)
        if (known_keys[i].within == IN_FILE)
            file_keys[count++] = known_keys[i].name;
    parse->stream = (gt_json_stream){&callbacks, file_keys, handler->progress,
                                     .progress_context = handler->context};
    bool ok = gt_json_stream_read(&parse->stream, input, byte_order_mark(input), error);
    *flaws = parse->stream.flaws;
    if (ok && !parse->has_events && *flaws->first.message)
        ok = gt_error_set(error, "%s", flaws->first.message);
    if (ok && !parse->has_events)
        ok = gt_error_set(error,
                          flaws->cut_short
                              ? "%s is cut short before its first event; export it again"
                              : "%s is JSON, but has no \"traceEvents\"; write one with "
                                "PyTorch's export_chrome_trace()",
                          input->path);
    if (ok)
        handler->file(handler->context, &parse->file);
    for (int i = 0; i < GT_LABEL_COUNT; i++) {
        gt_text_free(&parse->file.labels[i]);
        gt_text_free(&parse->item.labels[i]);
    }
    free(parse);
    return ok;
}
