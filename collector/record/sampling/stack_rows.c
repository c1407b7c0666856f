#include "collector/record/sampling/stack_rows.h"

#include "common/text.h"
#include "schemas/kinds.h"

enum {
    BRIEF_NATIVE_FRAMES = 3,
    MOST_PLACES = 1 << 17,
    /* Without symbols, addresses this close are taken for one place. */
    PROGRAM_GRAIN = 32,
    LIBRARY_GRAIN = 4096,
};

void gt_stack_rows_init(gt_stack_rows *rows, gt_session *session)
{
    *rows = (gt_stack_rows){.session = session,
                            .modules = GT_MAP(gt_module_row),
                            .python_frames = GT_MAP(int64_t),
                            .places = GT_MAP(uint64_t)};
}

void gt_stack_rows_free(gt_stack_rows *rows)
{
    gt_map_free(&rows->modules);
    gt_map_free(&rows->python_frames);
    gt_map_free(&rows->places);
}

static gt_module_row module_of(gt_stack_rows *rows, const gt_sampled_frame *frame)
{
    const gt_binary *binary = frame->binary;
    bool added;
    gt_module_row *module = gt_map_put(&rows->modules, binary->number, frame->is_program, &added);
    if (added) {
        *module = (gt_module_row){0, binary->path, *binary->build_id ? binary->build_id : NULL,
                                  frame->is_program};
        module->id = gt_writer_module(rows->session->writer, module);
    }
    return *module;
}

/* The first address that was seen of those that have a key. */
static uint64_t first_seen(gt_stack_rows *rows, const gt_module_row *module, int64_t key,
                           uint64_t address)
{
    bool added;
    uint64_t *first = gt_map_put(&rows->places, -module->id, key, &added);
    return added ? *first = address : *first;
}

/* A running thread is at another instruction in each sample. One address therefore stands for a
 * whole line, and for a whole function where there are no lines or they are the system's. */
static uint64_t choose_stand_in(gt_stack_rows *rows, const gt_module_row *module, uint64_t address)
{
    gt_instruction_place place = gt_symbols_place(rows->session->symbols, module, address);
    bool is_system =
        gt_text_starts(module->path, "/usr/lib") || gt_text_starts(module->path, "/lib");
    if (place.line_key && !(is_system && place.function_start))
        return first_seen(rows, module, place.line_key, address);
    if (place.function_start)
        return place.function_start;
    return first_seen(rows, module,
                      (int64_t)(address / (module->executable ? PROGRAM_GRAIN : LIBRARY_GRAIN)),
                      address);
}

static uint64_t stand_in_for(gt_stack_rows *rows, const gt_module_row *module, uint64_t address)
{
    const uint64_t *known = gt_map_find(&rows->places, module->id, (int64_t)address);
    if (known)
        return *known;
    if (rows->places.count > MOST_PLACES)
        gt_map_free(&rows->places);
    uint64_t chosen = choose_stand_in(rows, module, address);
    return *(uint64_t *)gt_map_put(&rows->places, module->id, (int64_t)address, NULL) = chosen;
}

static int64_t push_native(gt_stack_rows *rows, int64_t caller, const gt_sampled_frame *frame,
                           bool is_mid_flight)
{
    gt_module_row module = module_of(rows, frame);
    uint64_t address = (uint64_t)frame->place;
    return gt_symbols_push(rows->session->symbols, caller, &module,
                           is_mid_flight ? stand_in_for(rows, &module, address) : address,
                           &(bool){false});
}

static int64_t push_python(gt_stack_rows *rows, int64_t caller, const gt_sampled_frame *frame)
{
    gt_writer *writer = rows->session->writer;
    int64_t key[] = {(intptr_t)frame->file, frame->place};
    bool added;
    int64_t *id = gt_map_put(&rows->python_frames, (intptr_t)frame->function,
                             (int64_t)gt_hash_bytes(key, sizeof key), &added);
    if (added) {
        gt_frame_row row = gt_frame_blank;
        row.kind = GT_FRAME_PYTHON;
        row.function = gt_writer_string(writer, frame->function);
        row.file = gt_writer_string(writer, frame->file);
        row.line = frame->place > 0 ? frame->place : GT_NONE;
        *id = gt_writer_frame(writer, &row);
    }
    return gt_writer_stack(writer, caller, *id);
}

static size_t innermost_kept(const gt_stack_rows *rows, const gt_sampled_stack *stack)
{
    size_t native = 0;
    while (native < stack->count && stack->frames[native].binary)
        native++;
    return rows->is_brief && native < stack->count && native > BRIEF_NATIVE_FRAMES
               ? native - BRIEF_NATIVE_FRAMES
               : 0;
}

int64_t gt_stack_rows_store(gt_stack_rows *rows, gt_sampled_stack *stack)
{
    if (stack == NULL || stack->id)
        return stack ? stack->id : 0;
    for (size_t i = stack->count, last = innermost_kept(rows, stack); i-- > last;) {
        const gt_sampled_frame *frame = &stack->frames[i];
        stack->id = frame->binary
                        ? push_native(rows, stack->id, frame, i == 0 && stack->is_mid_flight)
                        : push_python(rows, stack->id, frame);
    }
    return stack->id;
}
