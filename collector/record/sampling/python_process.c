#include "collector/record/sampling/python_process.h"

#include "common/path.h"
#include "common/text.h"

static void close_interpreter(gt_python_process *python)
{
    gt_interpreter_close(python->interpreter);
    python->interpreter = NULL;
    python->binary = NULL;
    python->refreshed_ns = 0;
    gt_map_free(&python->texts);
}

void gt_python_process_free(gt_python_process *python)
{
    close_interpreter(python);
    gt_map_free(&python->turned_down);
}

static void try_mapping(gt_python_process *python, gt_address_space *space, uint64_t address,
                        gt_error *problem)
{
    const gt_mapping *code = gt_address_space_code(space, address);
    const gt_binary *binary = code ? code->binary : NULL;
    if (binary == NULL || gt_map_find(&python->turned_down, binary->number, 0))
        return;
    gt_error error;
    python->interpreter =
        gt_interpreter_open(space->pid, binary->path, code->bias + gt_binary_base(binary), &error);
    if (python->interpreter) {
        python->binary = binary;
        python->code_address = address;
        python->bias = code->bias;
        return;
    }
    gt_map_put(&python->turned_down, binary->number, 0, NULL);
    if (*error.message)
        *problem = error;
}

static void search(gt_python_process *python, gt_address_space *space, gt_error *problem)
{
    python->searched_version = space->version;
    python->turned_down.value_size = sizeof(bool);
    python->texts.value_size = sizeof(const char *);
    for (size_t i = 0; i < space->mappings.count && python->interpreter == NULL; i++) {
        const gt_mapping *mapping = &space->mappings.items[i];
        if (mapping->is_program || gt_text_starts(gt_path_base(mapping->path), "libpython"))
            try_mapping(python, space, mapping->start, problem);
    }
}

static bool is_still_loaded(const gt_python_process *python, gt_address_space *space)
{
    const gt_mapping *code = gt_address_space_code(space, python->code_address);
    return code && code->binary == python->binary && code->bias == python->bias;
}

gt_interpreter *gt_python_process_read(gt_python_process *python, gt_address_space *space,
                                       int64_t age_ns, gt_error *problem)
{
    if (python->interpreter && !is_still_loaded(python, space))
        close_interpreter(python);
    if (python->interpreter == NULL && space->can_read &&
        python->searched_version != space->version)
        search(python, space, problem);
    if (python->interpreter == NULL)
        return NULL;
    if (space->now_ns > python->refreshed_ns + age_ns) {
        python->is_running = gt_interpreter_refresh(python->interpreter);
        python->refreshed_ns = space->now_ns;
    }
    return python->is_running ? python->interpreter : NULL;
}

const char *gt_python_process_keep(gt_python_process *python, gt_intern *lasting, const char *text)
{
    bool added;
    const char **kept = gt_map_put(&python->texts, (intptr_t)text, 0, &added);
    if (added)
        *kept = gt_intern_keep(lasting, text);
    return *kept;
}
