#include "analyzer/attribution/frame.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"
#include "schemas/calls.h"

static const char cuda_functions[] =
    "cuda[A-Z]*|cu[A-Z]*|__cuda*|cudart::*|libcudart_static_*|__cudart*";
static const char launch_stubs[] = "__device_stub_*|__wrapper__device_stub_*";
static const char system_functions[] = "_start|__libc_*|Py[A-Z_]*|_Py[A-Z_]*";
static const char finalizers[] = "~*|__del__|*_dealloc|*tp_dealloc_*|*__dealloc__";
/* Functions that only pass a call on. */
static const char plumbing[] =
    "_*call_impl|__call__|*wrap*|inner|decorate_*|_fn|_use_grad|<*>|"
    "lambda|__Pyx_*|operator()|dispatcher|_FUN|TypeError_to_NotImplemented_|__pyx_tp_*";

static gt_side side_of(const gt_options *options, const char *function, const char *file,
                       const char *module)
{
    gt_side side = gt_border_side(module);
    gt_side of_file = gt_border_side(file);
    if (side == GT_SIDE_CUDA || of_file == GT_SIDE_CUDA ||
        gt_pattern_matches(launch_stubs, function))
        return GT_SIDE_CUDA;
    if (gt_border_chosen(options, file, &side))
        return side;
    /* A library's headers stay its own in a module that is the user's. */
    if (gt_border_chosen(options, module, &side) && side == GT_SIDE_LIBRARY)
        return side;
    if (side == GT_SIDE_USER)
        side = of_file;
    if (file && side == GT_SIDE_USER)
        return side;
    if (gt_pattern_matches(cuda_functions, function))
        return GT_SIDE_CUDA;
    return gt_pattern_matches(system_functions, function) ? GT_SIDE_SYSTEM : side;
}

/* "torch.cuda.synchronize" for synchronize in torch/cuda/__init__.py; "Tensor.backward" stays. */
static char *python_entry(const char *function, const char *file)
{
    const char *package = gt_path_within_packages(file);
    if (package == NULL || *package == '/' || *package == '.' || strchr(function, '.'))
        return gt_strdup(function);
    gt_text name = {0};
    for (const char *slash; (slash = strchr(package, '/')) != NULL; package = slash + 1)
        if (*package != '_')
            gt_text_add(&name, "%.*s.", (int)(slash - package), package);
    gt_text_add(&name, "%s", function);
    return gt_text_take(&name);
}

/* Cython writes "__pyx_pw_4cupy_5_core_4core_13_ndarray_base_163get": the parts of the name with
 * their lengths, and last a serial number and the function. */
static char *cython_entry(const char *function)
{
    const char *at = function + strcspn(function, "0123456789");
    gt_text name = {0};
    while (isdigit((unsigned char)*at)) {
        char *word;
        size_t length = strtoul(at, &word, 10);
        at = word;
        if (length >= strlen(word) || word[length] != '_' || word[length + 1] == '\0')
            break;
        if (name.length == 0)
            gt_text_add(&name, "%.*s.", (int)length, word);
        else if (gt_text_starts(word, "_ndarray_base"))
            gt_text_add(&name, "ndarray.");
        at = word + length + 1;
    }
    gt_text_add(&name, "%s", at);
    return gt_text_take(&name);
}

static char *native_entry(const char *function)
{
    if (gt_text_starts(function, "__pyx_"))
        return cython_entry(function);
    for (GT_EACH_FRAMEWORK(framework)) {
        char *entry = framework->entry_name ? framework->entry_name(function) : NULL;
        if (entry)
            return entry;
    }
    const char *last = gt_symbol_last(function);
    return *last == '~' ? gt_strdup(last) : gt_calls_plain_name(function);
}

/* NULL for a function that only passes a call on. `last` is its name without class or namespace. */
static char *entry_of(const gt_framework *framework, const char *function, const char *last,
                      const char *file, bool python)
{
    char *own =
        python && framework && framework->entry_name ? framework->entry_name(function) : NULL;
    if (own || gt_pattern_matches(plumbing, last) ||
        (framework && gt_pattern_matches(framework->plumbing, last)))
        return own;
    return python ? python_entry(function, file) : native_entry(function);
}

static const char *keep(gt_intern *names, char *string)
{
    const char *kept = gt_intern_keep(names, string);
    free(string);
    return kept;
}

gt_frame_facts gt_frame_judge(const gt_trace *trace, const gt_options *options,
                              const gt_frame_row *frame, gt_intern *names)
{
    const gt_module_row *module = gt_trace_module(trace, frame->module);
    const char *file = gt_trace_text(trace, frame->file);
    const char *raw = gt_trace_text(trace, frame->function);
    bool python = frame->kind == GT_FRAME_PYTHON;
    for (const char *inner; python && raw && (inner = strstr(raw, "<locals>.")) != NULL;)
        raw = inner + strlen("<locals>.");
    const char *function = python ? gt_intern_keep(names, raw) : keep(names, gt_symbol_plain(raw));
    const char *last =
        python && raw && strchr(raw, '.') ? strrchr(raw, '.') + 1 : gt_symbol_last(function);
    gt_frame_facts facts = {
        .side = side_of(options, function, file, module->path),
        .function = function,
        .has_line = file && frame->line > 0,
        .in_executable = module->executable,
        .is_destructor = gt_pattern_matches(finalizers, last),
        .is_launch_stub = gt_pattern_matches(launch_stubs, function),
    };
    /* The interpreter frees objects of every type through the same few functions. */
    facts.is_destructor &=
        facts.side != GT_SIDE_CUDA && (facts.side != GT_SIDE_SYSTEM || gt_text_starts(last, "~"));
    if (facts.side == GT_SIDE_LIBRARY)
        facts.framework = gt_framework_of_frame(function, file, module->path);
    if (function)
        facts.entry = keep(names, entry_of(facts.framework, function, last, file, python));
    for (GT_EACH_FRAMEWORK(framework)) {
        facts.is_autograd |= gt_pattern_matches(framework->autograd.engine, function);
        facts.starts_backward |= facts.framework == framework &&
                                 gt_pattern_matches(framework->autograd.entries, facts.entry);
        if (function && !facts.node && framework->autograd.node_name)
            facts.node = keep(names, framework->autograd.node_name(function));
    }
    return facts;
}
