#include "analyzer/attribution/host_task.h"

#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

/* Tasks that are no framework's. */
static const gt_task_marker common_markers[] = {
    {"<frozen importlib._bootstrap*", GT_TASK_IMPORT},
    {"*libnvrtc*|*libnvJitLink*|*libnvidia-ptxjitcompiler*|*libnvidia-nvvm*", GT_TASK_COMPILE},
    {0},
};

typedef struct {
    bool known;
    gt_host_task task;
    const gt_framework *framework;
} frame_task;

typedef struct {
    bool known;
    gt_stack_tasks tasks;
} known_tasks;

struct gt_tasks {
    const gt_trace *trace;
    gt_sites *sites;
    frame_task *frames;  /* by id */
    known_tasks *stacks; /* by id */
    GT_VECTOR(int64_t) path;
    gt_intern texts;
    gt_map labels; /* by stack and the function that made the label */
};

gt_tasks *gt_tasks_new(const gt_trace *trace, gt_sites *sites)
{
    gt_tasks *tasks = GT_NEW(gt_tasks);
    tasks->trace = trace;
    tasks->sites = sites;
    tasks->frames = gt_alloc(trace->frames.count + 1, sizeof *tasks->frames);
    tasks->stacks = gt_alloc(trace->stacks.count + 1, sizeof *tasks->stacks);
    tasks->stacks[0].known = true;
    tasks->labels = GT_MAP(const char *);
    return tasks;
}

void gt_tasks_free(gt_tasks *tasks)
{
    if (tasks == NULL)
        return;
    gt_vector_free(&tasks->path);
    gt_intern_free(&tasks->texts);
    gt_map_free(&tasks->labels);
    free(tasks->frames);
    free(tasks->stacks);
    free(tasks);
}

static gt_host_task first_match(const gt_task_marker *marker, const char *label)
{
    while (marker && marker->labels && !gt_pattern_matches(marker->labels, label))
        marker++;
    return marker ? marker->task : GT_TASK_NONE;
}

static const frame_task *task_of_frame(gt_tasks *tasks, int64_t frame)
{
    frame_task *found = &tasks->frames[gt_rows_id(&tasks->trace->frames, frame)];
    if (found->known)
        return found;
    const char *label = gt_sites_frame(tasks->sites, frame).label;
    *found = (frame_task){true, first_match(common_markers, label), NULL};
    for (GT_EACH_FRAMEWORK(framework))
        if (!found->task && (found->task = first_match(framework->tasks, label)) != GT_TASK_NONE)
            found->framework = framework;
    return found;
}

static gt_stack_tasks add_frame(gt_stack_tasks outer, const frame_task *frame, int64_t stack)
{
    if (frame->task == GT_TASK_WORKER)
        outer = (gt_stack_tasks){0, GT_TASK_WORKER, frame->framework, stack};
    else if (!outer.task && (frame->task == GT_TASK_LOAD || frame->task == GT_TASK_COMPILE ||
                             frame->task == GT_TASK_READ || frame->task == GT_TASK_SYNCHRONIZE))
        outer = (gt_stack_tasks){outer.all, frame->task, frame->framework, stack};
    outer.all |= GT_TASK_BIT(frame->task);
    return outer;
}

const gt_stack_tasks *gt_tasks_of_stack(gt_tasks *tasks, int64_t stack)
{
    const gt_trace *trace = tasks->trace;
    int64_t at = stack = gt_rows_id(&trace->stacks, stack);
    for (; !tasks->stacks[at].known; at = gt_trace_stack(trace, at)->caller)
        gt_vector_push(&tasks->path, at);
    while (tasks->path.count) {
        int64_t inner = tasks->path.items[--tasks->path.count];
        const frame_task *frame = task_of_frame(tasks, gt_trace_stack(trace, inner)->frame);
        tasks->stacks[inner] =
            (known_tasks){true, add_frame(tasks->stacks[at].tasks, frame, inner)};
        at = inner;
    }
    return &tasks->stacks[stack].tasks;
}

/* The user's next line outwards from one of the user's. */
static int64_t user_caller(gt_tasks *tasks, int64_t user_stack)
{
    return gt_sites_user_stack(tasks->sites, gt_trace_stack(tasks->trace, user_stack)->caller);
}

static bool is_under_way(gt_tasks *tasks, const gt_site *line, int64_t stack)
{
    for (int64_t at = gt_sites_user_stack(tasks->sites, stack); at; at = user_caller(tasks, at)) {
        const gt_site *other = gt_sites_of_stack(tasks->sites, at);
        if (other->function == line->function && other->file == line->file &&
            other->module == line->module)
            return true;
    }
    return false;
}

const gt_site *gt_tasks_calling_line(gt_tasks *tasks, int64_t stack, int64_t before, int64_t after)
{
    enum {
        MOST_LEVELS = 64 /* keeps deep recursion from taking quadratic time */
    };
    int64_t innermost = gt_sites_user_stack(tasks->sites, stack), at = innermost;
    for (int level = 0; at && level < MOST_LEVELS; at = user_caller(tasks, at), level++) {
        const gt_site *line = gt_sites_of_stack(tasks->sites, at);
        if (is_under_way(tasks, line, before) || is_under_way(tasks, line, after))
            return line;
    }
    return gt_sites_of_stack(tasks->sites, innermost);
}

static char *user_function(gt_tasks *tasks, int64_t stack)
{
    const char *function = gt_sites_of_stack(tasks->sites, stack)->function;
    return function && *function != '<' ? gt_symbol_as_call(function) : NULL;
}

static char *user_label(gt_tasks *tasks, int64_t stack)
{
    /* A caller has a lower id than the stacks inside it. */
    if (gt_sites_user_stack(tasks->sites, stack) <= gt_tasks_of_stack(tasks, stack)->stack)
        return NULL;
    const gt_site *site = gt_sites_of_stack(tasks->sites, stack);
    char *place = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    char *function = user_function(tasks, stack);
    if (function == NULL)
        return place;
    char *label = site->file ? gt_format("%s (%s)", function, place) : gt_strdup(function);
    free(function);
    free(place);
    return label;
}

/* The innermost Python function says most of a deep library, and the entry point of a native one.
 */
static char *library_label(gt_tasks *tasks, int64_t stack)
{
    size_t count;
    const gt_library_frame *frames = gt_sites_library_frames(tasks->sites, stack, &count);
    const gt_library_frame *frame = frames;
    while (frame < frames + count && !(frame->file && frame->function && *frame->function != '<'))
        frame++;
    if (frame == frames + count) {
        const char *via = gt_sites_of_stack(tasks->sites, stack)->via;
        if (via == NULL || gt_text_starts(via, "linux-vdso"))
            return NULL;
        return strstr(via, ".so") ? gt_strdup(via) : gt_symbol_as_call(via);
    }
    char *function = gt_symbol_as_call(frame->function);
    char *label = gt_format("%s (%s)", function, frame->file);
    free(function);
    return label;
}

/* "torch" for site-packages/torch/nn/__init__.py, and "helpers" for helpers.py. */
static char *module_name(const char *file)
{
    const char *name = gt_path_within_packages(file), *base = gt_path_base(file);
    if (name == file && gt_text_equal(base, "__init__.py") && base > file + 1)
        name = memrchr(file, '/', (size_t)(base - 1 - file));
    else if (name == file)
        name = base;
    name = name ? name + (*name == '/') : file;
    return gt_format("%.*s", (int)strcspn(name, "/."), name);
}

static char *imported(gt_tasks *tasks, int64_t stack)
{
    const gt_trace *trace = tasks->trace;
    const char *file = NULL;
    for (; gt_tasks_of_stack(tasks, stack)->all & GT_TASK_BIT(GT_TASK_IMPORT);
         stack = gt_trace_stack(trace, stack)->caller) {
        const gt_frame_row *frame = gt_trace_frame(trace, gt_trace_stack(trace, stack)->frame);
        const char *path = gt_trace_text(trace, frame->file);
        if (path && *path != '<' &&
            gt_text_equal(gt_trace_text(trace, frame->function), "<module>"))
            file = path;
    }
    return file ? module_name(file) : NULL;
}

static const char *cached(gt_tasks *tasks, int64_t stack, char *(*make)(gt_tasks *, int64_t))
{
    bool added;
    const char **kept = gt_map_put(&tasks->labels, stack, (intptr_t)make, &added);
    if (added) {
        char *label = make(tasks, gt_rows_id(&tasks->trace->stacks, stack));
        *kept = gt_intern_keep(&tasks->texts, label);
        free(label);
    }
    return *kept;
}

const char *gt_tasks_user_label(gt_tasks *tasks, int64_t stack)
{
    return cached(tasks, stack, user_label);
}

const char *gt_tasks_user_function(gt_tasks *tasks, int64_t stack)
{
    return gt_tasks_user_label(tasks, stack) ? cached(tasks, stack, user_function) : NULL;
}

const char *gt_tasks_compiled_function(gt_tasks *tasks, int64_t stack)
{
    unsigned around = gt_tasks_of_stack(tasks, gt_sites_user_stack(tasks->sites, stack))->all;
    return around & GT_TASK_BIT(GT_TASK_COMPILED) ? cached(tasks, stack, user_function) : NULL;
}

const char *gt_tasks_library_label(gt_tasks *tasks, int64_t stack)
{
    return cached(tasks, stack, library_label);
}

const char *gt_tasks_imported(gt_tasks *tasks, int64_t stack)
{
    return cached(tasks, stack, imported);
}
