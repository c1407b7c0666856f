/* A framework is a library that the user writes against instead of CUDA, such as PyTorch or Thrust.
 * All that the analyzer knows of one is its row in framework_table.c: how its code, ranges and
 * memory pool are recognised, and what to advise in its terms. No other file names a framework, but
 * for PyTorch's long list of advice.
 *
 * Every string in a row is a list of patterns (common/pattern.h) unless its comment shows a plain
 * value, and NULL matches nothing. */
#ifndef GT_ATTRIBUTION_FRAMEWORK_H
#define GT_ATTRIBUTION_FRAMEWORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analyzer/attribution/advice.h"

enum {
    GT_MOST_FRAMEWORKS = 32, /* every index is below this */
};

/* A framework's caching allocator, which takes segments from CUDA and hands out parts of them. */
typedef struct {
    const char *noun;      /* what it hands out: "tensor". NULL if the framework has no allocator */
    const char *functions; /* its frames, by demangled function */
    const char *modules;   /* or by module */
    int64_t kind;          /* GT_POOL_*, if the collector can record its inside; otherwise 0 */
    const char *key;       /* that kind in JSON and SQL: "pytorch" */
    bool has_own_module;   /* native stacks show it, so memory taken without it is not a segment */
    bool preallocates;     /* by default, its first segment is a fixed share of the GPU */
    bool pins_powers_of_two;       /* its pool of pinned memory rounds each request up to one */
    const char *workspace_library; /* "cuBLAS": it gives each new handle one block, for good */
    bool asks_for_less; /* after a refusal it tries smaller sizes, so a refusal is no failure */
} gt_framework_pool;

/* A backward pass that runs on the framework's own threads, whose stacks have no user code. */
typedef struct {
    const char *engine;  /* functions that show such a thread */
    const char *entries; /* entry points that start a backward pass */
    const char *ranges;  /* operator ranges that run a part of one */
    /* The name of the graph node that a function runs, or NULL. The caller frees it. */
    char *(*node_name)(const char *function);
} gt_framework_autograd;

/* The part of a training program that a stack is in. */
typedef enum {
    GT_PHASE_NONE,
    GT_PHASE_MODEL,      /* building, loading or moving a model */
    GT_PHASE_FORWARD,    /* inside a module */
    GT_PHASE_FUNCTIONAL, /* a layer or loss called as a function, outside any module */
    GT_PHASE_BACKWARD,
    GT_PHASE_OPTIMIZER,
    GT_PHASE_OPTIMIZER_STATE, /* where an optimizer makes nothing but its state */
    GT_PHASE_OTHER,           /* none of these, whatever its callers are in */
} gt_phase;

/* Frames that match both patterns are in that phase. A list of these ends with a zeroed one. */
typedef struct {
    const char *paths, *functions;
    gt_phase phase;
} gt_phase_marker;

/* What a framework is doing on the host. */
typedef enum {
    GT_TASK_NONE,
    GT_TASK_LOAD,     /* gets the program its next batch */
    GT_TASK_RESTART,  /* and for that, starts or ends worker processes */
    GT_TASK_WORKER,   /* is one of those workers */
    GT_TASK_FETCH,    /* reads and prepares the samples of a batch, in a worker or not */
    GT_TASK_COMPILE,  /* or autotunes */
    GT_TASK_COMPILED, /* calls a function of the user's that it compiles on demand */
    /* These two are for a framework that waits for the GPU on a lock, with no CUDA call. */
    GT_TASK_READ,
    GT_TASK_SYNCHRONIZE,
    GT_TASK_IMPORT,
} gt_host_task;

#define GT_TASK_BIT(task) (1U << (task))

/* A frame whose label (advice.h) matches shows that task. A list ends with a zeroed row, and its
 * first match wins. */
typedef struct {
    const char *labels;
    gt_host_task task;
} gt_task_marker;

/* What a framework's own code does about the capture of a CUDA graph. A rule is for the calls whose
 * stack has a frame with each of its labels (advice.h). A list ends with a zeroed row. */
typedef struct {
    const char *within, *and_within; /* the second may be NULL */
    /* One of these. The first is the library that leaves out such a wait: "transformers 5". The
     * second is why such a launch cannot be captured, as a clause that follows its line. */
    const char *skipped_by, *refusal;
} gt_capture_rule;

typedef struct {
    const char *name; /* "PyTorch" */

    /* Code that is not the user's, wherever it is installed. */
    const char *file_names;
    const char *const *folders; /* parts of paths, "/include/ATen/"; the list ends with NULL */
    /* Names below it come from the user's code. Unless it ends in a slash, the user's own name
     * completes it: "/torchinductor_". */
    const char *generated_folder;
    /* Whether a file's name shows it to be generated, wherever its cache was put. */
    bool (*is_generated)(const char *file_name);
    const char *packages; /* relative paths, as PyTorch's profiler writes them */

    /* Library frames that are this framework's. A path starts after "site-packages/". */
    const char *paths, *functions;
    const char *operators; /* names of the operator ranges that its profiler records */
    /* Where a trace has no stacks or operators: its kernels, if it synchronizes after each of its
     * blocking copies, and the `via` for such a copy each way: "a PyTorch upload". */
    const char *kernels, *upload, *download;
    const char *wrappers;     /* Python files that only pass on the user's call to an operator */
    const char *plumbing;     /* its functions that only pass a call on, and so are never `via` */
    const char *wait_entries; /* entry points whose purpose is to wait */
    /* What the user calls a function, or NULL to leave its name. The caller frees it. */
    char *(*entry_name)(const char *function);
    /* The operator that a function runs, or NULL. The caller frees it. */
    char *(*operator_name)(const char *function);
    const char *tf32_setting; /* lets its FP32 matrix products use tensor cores */
    const gt_capture_rule *capture_rules;
    gt_framework_autograd autograd;
    const gt_phase_marker *phases;
    const char *wrapper_modules; /* classes of module that only call others */

    const char *step_ranges;    /* ranges that mark one iteration each, without serial numbers */
    const char *compile_ranges; /* ranges in which it compiles or autotunes */
    const char *loader_ranges;  /* ranges in which the program waits for its next batch */
    /* The function that such a range compiles, or NULL. The caller frees it. */
    char *(*compiled_function)(const char *range);
    const gt_task_marker *tasks;
    const char *workers_setting; /* how many workers its loader has: "num_workers" */

    bool owns_streams; /* it decides which work goes on which stream, and the user cannot */

    gt_framework_pool pool;
    const gt_advice *advice;
} gt_framework;

/* The table. Where several rows match, the first wins. */
extern const gt_framework gt_frameworks[];
extern const size_t gt_framework_count;

/* The loop `for (GT_EACH_FRAMEWORK(framework))`. */
#define GT_EACH_FRAMEWORK(name)                                                                    \
    const gt_framework *name = gt_frameworks;                                                      \
    (name) < gt_frameworks + gt_framework_count;                                                   \
    (name)++

/* In all of these, a NULL framework stands for none. */

/* From 1, and 0 for none. */
static inline int gt_framework_index(const gt_framework *framework)
{
    return framework ? (int)(framework - gt_frameworks) + 1 : 0;
}

static inline bool gt_framework_has_pool(const gt_framework *framework)
{
    return framework && framework->pool.noun;
}

/* The framework of a frame in a library. Each argument may be NULL. */
const gt_framework *gt_framework_of_frame(const char *function, const char *file,
                                          const char *module);
/* The framework whose caching allocator a frame belongs to. */
const gt_framework *gt_framework_of_allocator(const char *function, const char *module);
const gt_framework *gt_framework_of_operator(const char *name);
/* `kind` is a pool's, GT_POOL_*. */
const gt_framework *gt_framework_of_pool(int64_t kind);
/* Whether any framework marks its steps with ranges of this name. */
bool gt_framework_marks_steps(const char *stem);
/* The framework that compiles in ranges of this name. */
const gt_framework *gt_framework_of_compiling(const char *name);
/* Whether one of the frames is among those whose waits have the cause GT_CAUSE_AUTOTUNE. */
bool gt_framework_autotunes(const gt_library_frame *frames, size_t count);
/* The first rule that is for a call with these frames, or NULL. */
const gt_capture_rule *gt_framework_capture_rule(const gt_library_frame *frames, size_t count);
/* The framework whose data loader has ranges of this name. */
const gt_framework *gt_framework_of_loader(const char *name);

/* The framework's fix for a topic, or else `otherwise`. */
const char *gt_framework_fix(const gt_framework *framework, const char *topic,
                             const char *otherwise);
/* The first row of any framework that the query's frames match, or NULL. Sets `by_frames`. */
const gt_advice *gt_framework_advice_by_frames(gt_advice_query *query);

/* A path from its package's own folder on, since an environment may be named after anything. */
const char *gt_path_within_packages(const char *path);

#endif
