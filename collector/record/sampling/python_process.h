/* Finds the Python interpreter among a sampled process's mappings, and follows it through exec. */
#ifndef GT_RECORD_SAMPLING_PYTHON_PROCESS_H
#define GT_RECORD_SAMPLING_PYTHON_PROCESS_H

#include "collector/record/python/interpreter.h"
#include "collector/record/sampling/address_space.h"

/* A zeroed one has found none yet. */
typedef struct {
    gt_interpreter *interpreter;
    const gt_binary *binary; /* that holds it */
    uint64_t code_address;   /* any in that binary, as it is loaded */
    uint64_t bias;
    int64_t searched_version; /* of the mappings */
    gt_map turned_down;       /* binaries that hold none */
    gt_map texts;             /* from the interpreter's to lasting ones */
    int64_t refreshed_ns;
    bool is_running;
} gt_python_process;

/* The interpreter, whose list of threads, GIL and collector are at most this old; NULL if none
 * runs. `problem` is set if one cannot be read, and left alone otherwise. */
gt_interpreter *gt_python_process_read(gt_python_process *python, gt_address_space *space,
                                       int64_t age_ns, gt_error *problem);
/* A copy in `lasting` of a frame's text, which outlives the interpreter. */
const char *gt_python_process_keep(gt_python_process *python, gt_intern *lasting, const char *text);
void gt_python_process_free(gt_python_process *python);

#endif
