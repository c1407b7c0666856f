#include "analyzer/attribution/frame.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "schemas/calls.h"

/* Shell patterns; each list ends with NULL. */
static const char *const cuda_functions[] = {
    "cuda[A-Z]*", "cu[A-Z]*", "__cuda*", "cudart::*", "libcudart_static_*", "__cudart*", NULL};
static const char *const launch_stubs[] = {"__device_stub_*", "__wrapper__device_stub_*", NULL};
static const char *const system_functions[] = {"_start", "__libc_*", "Py[A-Z_]*", "_Py[A-Z_]*",
                                               NULL};
static const char *const finalizers[] = {"~*",           "__del__", "*_dealloc", "*tp_dealloc_*",
                                         "*__dealloc__", NULL};
static const char *const tensor_methods[] = {"item", "to*",      "cpu",  "cuda", "numpy",
                                             "*_",   "*_scalar", "new*", NULL};
/* Functions that only pass a call on. */
static const char *const plumbing[] = {"_*call_impl", "__call__",
                                       "*wrap*",      "inner",
                                       "decorate_*",  "_fn",
                                       "_use_grad",   "<*>",
                                       "lambda",      "__Pyx_*",
                                       "operator()",  "dispatcher",
                                       "_FUN",        "TypeError_to_NotImplemented_",
                                       "__pyx_tp_*",  NULL};

static const struct {
    const char *path, *function;
    gt_framework framework;
} frameworks[] = {
    {"*/include/ATen/*", "at::*", GT_FRAMEWORK_PYTORCH},
    {"torch/*", "Tensor.*", GT_FRAMEWORK_PYTORCH},
    {"*libtorch*", "c10::*", GT_FRAMEWORK_PYTORCH},
    {"*libc10*", "torch::*", GT_FRAMEWORK_PYTORCH},
    {"cupy*/*", "__pyx_*cupy*", GT_FRAMEWORK_CUPY},
    {"jax*/*", "xla::*", GT_FRAMEWORK_JAX},
    {"*/thrust/*", "thrust::*", GT_FRAMEWORK_THRUST},
    {"*libgomp*", "GOACC_*", GT_FRAMEWORK_OPENACC},
    {"*libacc*", "__pgi_uacc_*", GT_FRAMEWORK_OPENACC},
};

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, 0) == 0;
}

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !matches(*patterns, text))
        patterns++;
    return *patterns != NULL;
}

static gt_side side_of(const gt_options *options, const char *function, const char *file,
                       const char *module)
{
    gt_side side = gt_border_side(module);
    gt_side of_file = gt_border_side(file);
    if (side == GT_SIDE_CUDA || of_file == GT_SIDE_CUDA || matches_any(launch_stubs, function))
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
    if (matches_any(cuda_functions, function))
        return GT_SIDE_CUDA;
    return matches_any(system_functions, function) ? GT_SIDE_SYSTEM : side;
}

/* The path from the package's own folder on: an environment may be named after anything. */
static const char *within_packages(const char *path)
{
    for (const char *next; path && (next = strstr(path, "-packages/")) != NULL;)
        path = next + strlen("-packages/");
    return path;
}

static gt_framework framework_of(const char *function, const char *file, const char *module)
{
    file = within_packages(file);
    module = within_packages(module);
    for (size_t i = 0; i < GT_COUNT(frameworks); i++)
        if (matches(frameworks[i].path, file) || matches(frameworks[i].path, module) ||
            matches(frameworks[i].function, function))
            return frameworks[i].framework;
    return GT_FRAMEWORK_OTHER;
}

/* "torch.cuda.synchronize" for synchronize in torch/cuda/__init__.py; "Tensor.backward" stays. */
static char *python_entry(const char *function, const char *file)
{
    const char *package = within_packages(file);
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
    const char *last = gt_symbol_last(function);
    if (matches("thrust::device_vector::device_vector", function))
        return gt_strdup("thrust::device_vector");
    if (gt_text_starts(function, "__pyx_"))
        return cython_entry(function);
    if (gt_text_equal(last, "THPVariable_getitem") || gt_text_equal(last, "THPVariable_setitem"))
        return gt_format("Tensor.__%s__", last + strlen("THPVariable_"));
    if (gt_text_starts(last, "THPVariable_"))
        return gt_format("%s.%s",
                         matches_any(tensor_methods, last + strlen("THPVariable_")) ? "Tensor"
                                                                                    : "torch",
                         last + strlen("THPVariable_"));
    if (matches("at::_ops::*::*", function))
        return gt_format("aten::%.*s", (int)(last - function) - 12, function + 10);
    return *last == '~' ? gt_strdup(last) : gt_calls_plain_name(function);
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
        .is_destructor = matches_any(finalizers, last),
        .is_launch_stub = matches_any(launch_stubs, function),
        .is_autograd = gt_text_starts(function, "torch::autograd::Engine::"),
    };
    /* The interpreter frees objects of every type through the same few functions. */
    facts.is_destructor &=
        facts.side != GT_SIDE_CUDA && (facts.side != GT_SIDE_SYSTEM || gt_text_starts(last, "~"));
    if (facts.side == GT_SIDE_LIBRARY)
        facts.framework = framework_of(function, file, module->path);
    if (function && !matches_any(plumbing, last))
        facts.entry = keep(names, python ? python_entry(function, file) : native_entry(function));
    if (matches("torch::autograd::generated::*::apply", function))
        facts.node = keep(names, gt_format("%.*s", (int)(last - function) - 30, function + 28));
    return facts;
}
