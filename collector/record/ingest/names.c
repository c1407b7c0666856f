#include "collector/record/ingest/names.h"

#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "schemas/wire_variables.h"

/* Most strings have one use, so each id is looked up when it is first wanted. */
typedef struct {
    int64_t api, kernel;
    char text[];
} string_entry;

typedef struct {
    int64_t id, executable;
    char build_id[2 * sizeof((struct gt_wire_module *)0)->build_id + 2];
    char path[];
} module_entry;

/* A thread has no row until something is recorded of it. */
typedef struct {
    int64_t id;
    char name[120];
} thread_entry;

static void define_string(gt_tracee *tracee, const struct gt_wire_string *string)
{
    size_t length = strlen(string->text);
    string_entry *entry =
        gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_STRING, string->id, sizeof *entry + length);
    entry->api = entry->kernel = 0;
    memcpy(entry->text, string->text, length);
}

static const string_entry *find_string(const gt_tracee *tracee, uint32_t string)
{
    return gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_STRING, string, sizeof(string_entry));
}

static string_entry *change_string(gt_tracee *tracee, uint32_t string)
{
    return gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_STRING, string,
                             gt_checkpoint_size(&tracee->checkpoint, GT_SAVED_STRING, string));
}

const char *gt_names_text(const gt_tracee *tracee, uint32_t string)
{
    const string_entry *entry = find_string(tracee, string);
    return entry ? entry->text : NULL;
}

int64_t gt_names_api(gt_tracee *tracee, uint32_t string)
{
    const string_entry *entry = find_string(tracee, string);
    if (entry && entry->api == 0)
        change_string(tracee, string)->api = gt_writer_api(tracee->writer, entry->text);
    return entry ? entry->api : 0;
}

int64_t gt_names_kernel(gt_tracee *tracee, uint32_t string)
{
    const string_entry *entry = find_string(tracee, string);
    if (entry && entry->kernel == 0)
        change_string(tracee, string)->kernel = gt_symbols_demangled(tracee->writer, entry->text);
    return entry ? entry->kernel : 0;
}

static gt_module_row module_row(const module_entry *entry)
{
    bool has_id = entry->build_id[0] && memchr(entry->build_id, 0, sizeof entry->build_id);
    return (gt_module_row){entry->id, entry->path, has_id ? entry->build_id : NULL,
                           entry->executable};
}

static void define_module(gt_tracee *tracee, const struct gt_wire_module *module)
{
    const struct gt_wire_header *header = tracee->spool.header;
    size_t length = strlen(module->text);
    module_entry *entry =
        gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_MODULE, module->id, sizeof *entry + length);
    memcpy(entry->path, module->text, length);
    gt_symbols_hex(module->build_id, (size_t)gt_min(module->build_id_size, sizeof module->build_id),
                   entry->build_id);
    entry->executable = strncmp(module->text, header->executable, sizeof header->executable) == 0;
    gt_module_row row = module_row(entry);
    entry->id = gt_writer_module(tracee->writer, &row);
}

static int64_t push_python(gt_tracee *tracee, int64_t caller, const struct gt_wire_frame *frame)
{
    gt_frame_row row = gt_frame_blank;
    row.kind = GT_FRAME_PYTHON;
    row.function = gt_writer_string(tracee->writer, gt_names_text(tracee, frame->function));
    row.file = gt_writer_string(tracee->writer, gt_names_text(tracee, frame->file));
    row.line =
        frame->address > 0 && frame->address <= INT32_MAX ? (int64_t)frame->address : GT_NONE;
    if (!tracee->state.has_python)
        gt_writer_recorded(tracee->writer, "python_stacks");
    tracee->state.has_python = true;
    return gt_writer_stack(tracee->writer, caller, gt_writer_frame(tracee->writer, &row));
}

static int64_t push_native(gt_tracee *tracee, int64_t caller, const struct gt_wire_frame *frame)
{
    uint64_t offset = (frame->address - 1) & INT64_MAX;
    const module_entry *entry =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_MODULE, frame->module, sizeof *entry);
    if (entry == NULL) {
        gt_frame_row row = gt_frame_blank;
        row.offset = (int64_t)offset;
        return gt_writer_stack(tracee->writer, caller, gt_writer_frame(tracee->writer, &row));
    }
    gt_module_row module = module_row(entry);
    bool has_line = false;
    caller = gt_symbols_push(tracee->session->symbols, caller, &module, offset, &has_line);
    if (entry->executable && !gt_text_starts(entry->path, "/usr/")) {
        tracee->state.has_own_frames = true;
        tracee->state.has_own_lines |= has_line;
    }
    return caller;
}

static void define_stack(gt_tracee *tracee, const struct gt_wire_stack *stack)
{
    int64_t id = 0;
    for (uint32_t i = stack->count; i-- > 0;) {
        const struct gt_wire_frame *frame = &stack->frames[i];
        id = frame->function ? push_python(tracee, id, frame) : push_native(tracee, id, frame);
    }
    *(int64_t *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_STACK, stack->id, sizeof id) = id;
}

int64_t gt_names_stack(const gt_tracee *tracee, uint32_t stack)
{
    const int64_t *id = gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_STACK, stack, sizeof *id);
    return id ? *id : 0;
}

static int64_t store_thread(gt_tracee *tracee, uint32_t tid, thread_entry *entry)
{
    entry->name[sizeof entry->name - 1] = '\0';
    gt_thread_row row = {entry->id, tracee->process, tid, *entry->name ? entry->name : NULL};
    return entry->id = gt_writer_add(tracee->writer, &gt_thread_table, &row);
}

static void name_thread(gt_tracee *tracee, uint32_t tid, const char *name)
{
    thread_entry *entry =
        gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_THREAD, tid, sizeof *entry);
    snprintf(entry->name, sizeof entry->name, "%s", name);
    if (entry->id)
        store_thread(tracee, tid, entry);
}

int64_t gt_names_thread(gt_tracee *tracee, uint32_t thread)
{
    const thread_entry *entry =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_THREAD, thread, sizeof *entry);
    if (thread == 0 || (entry && entry->id))
        return thread ? entry->id : 0;
    return store_thread(
        tracee, thread,
        gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_THREAD, thread, sizeof *entry));
}

bool gt_names_is_programs_thread(const gt_tracee *tracee, uint32_t thread)
{
    const thread_entry *entry =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_THREAD, thread, sizeof *entry);
    return entry && strncmp(entry->name, "gputrace", sizeof entry->name) != 0;
}

static void store_variable(gt_tracee *tracee, const struct gt_wire_variable *variable)
{
    if (variable->is_rank) {
        gt_tracee_update(tracee, "rank", gt_max(strtoll(variable->text, NULL, 10), 0));
    } else if (gt_wire_variable_is_kept(variable->text)) {
        const char *equals = strchr(variable->text, '=');
        char *name = gt_format("%.*s", (int)(equals - variable->text), variable->text);
        gt_environment_row row = {0, tracee->process, name, equals + 1};
        gt_writer_add(tracee->writer, &gt_environment_table, &row);
        free(name);
    }
}

static void follow_window(gt_tracee *tracee, const struct gt_wire_window *window)
{
    gt_tracee_state *state = &tracee->state;
    int64_t time_ns = gt_tracee_time(tracee, window->time_ns);
    state->window_closed_ns = window->open ? GT_NONE : time_ns;
    if (window->open && state->window_opened_ns == GT_NONE)
        state->window_opened_ns = time_ns;
    else if (window->open)
        gt_writer_note(tracee->writer, "The capture window opened more than once. Calls and GPU "
                                       "work between its openings were not recorded.");
}

static void store_note(gt_tracee *tracee, const struct gt_wire_note *note)
{
    const char *topic = gt_names_text(tracee, note->topic);
    gt_writer_note(tracee->writer, "%s", note->text);
    if (gt_text_equal(topic, GT_NOTE_XLA_GRAPHS_OFF))
        gt_writer_meta(tracee->writer, "xla_graphs", "off");
    if (gt_text_equal(topic, GT_NOTE_EAGER_LOADING))
        gt_writer_meta(tracee->writer, "module_loading", "eager");
    if (gt_text_equal(topic, GT_NOTE_WARNING) && !tracee->session->warned)
        gt_warn("%s", note->text);
    tracee->session->warned |= gt_text_equal(topic, GT_NOTE_WARNING);
}

void gt_names_define(gt_tracee *tracee, const struct gt_wire_head *record)
{
    const void *body = record;
    const struct gt_wire_thread *thread = body;
    const struct gt_wire_note *note = body;
    switch (record->type) {
    case GT_WIRE_STRING:
        define_string(tracee, body);
        break;
    case GT_WIRE_MODULE:
        define_module(tracee, body);
        break;
    case GT_WIRE_STACK:
        define_stack(tracee, body);
        break;
    case GT_WIRE_NOTE:
        store_note(tracee, note);
        break;
    case GT_WIRE_THREAD:
        name_thread(tracee, thread->thread, thread->text);
        break;
    case GT_WIRE_VARIABLE:
        store_variable(tracee, body);
        break;
    case GT_WIRE_WINDOW:
        follow_window(tracee, body);
        break;
    default:
        break;
    }
}
