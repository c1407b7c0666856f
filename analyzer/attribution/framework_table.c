/* The frameworks that the analyzer knows. To add one, add a row at the end of this file;
 * framework.h explains the fields. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/attribution/framework.h"
#include "analyzer/attribution/pytorch_advice.h"
#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/pattern.h"
#include "common/text.h"
#include "schemas/kinds.h"

#define READS GT_TOPICS_READS
#define FREES GT_TOPICS_FREES
#define UPLOAD .direction = GT_COPY_TO_DEVICE
#define DOWNLOAD .direction = GT_COPY_TO_HOST
#define PINNED .memory = GT_HOST_PINNED
#define FOLDERS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The part of a C++ name between a prefix and its last "::". */
static char *scope_after(const char *prefix, const char *function)
{
    const char *start = function + strlen(prefix);
    return gt_format("%.*s", (int)(gt_symbol_last(function) - 2 - start), start);
}

static char *pytorch_operator(const char *function)
{
    if (!gt_pattern_matches("at::_ops::*::*", function))
        return NULL;
    char *operator_name = scope_after("at::_ops::", function);
    char *entry = gt_format("aten::%s", operator_name);
    free(operator_name);
    return entry;
}

/* A function's name ends with that of its overload: "add__Tensor" is "add_". */
static char *pytorch_plain_operator(const char *function)
{
    /* Those in lower case, which are taken off in this order. */
    static const char *const overloads[] = {
        "_out",     "_out_mode",   "_output", "_grad_input",    "_dtype_layout",
        "_dtype",   "_device",     "_stable", "_values",        "_int",
        "_dim_max", "_dim_min",    "_dim",    "_dims",          "_vec",
        "_self",    "_correction", "_start",  "_src",           "_value",
        "_two",     "_float",      "_from",   "_memory_format", "_tensor_lr",
    };
    char *name = pytorch_operator(function);
    for (char *at = name; at && (at = strchr(at + 1, '_')) != NULL;)
        if (at[1] >= 'A' && at[1] <= 'Z')
            at[0] = at[1] = '\0';
    for (size_t i = 0; name && i < GT_COUNT(overloads); i++)
        if (gt_text_ends(name, overloads[i]) &&
            strlen(name) > strlen("aten::") + strlen(overloads[i]))
            name[strlen(name) - strlen(overloads[i])] = '\0';
    return name;
}

static char *pytorch_entry(const char *function)
{
    const char *last = gt_symbol_last(function);
    if (gt_text_equal(function, "compile_wrapper"))
        return gt_strdup("torch.compile");
    if (gt_text_starts(last, "THPVariable_")) {
        const char *name = last + strlen("THPVariable_");
        if (gt_pattern_matches("getitem|setitem", name))
            return gt_format("Tensor.__%s__", name);
        if (gt_text_equal(name, "_unique2"))
            return gt_strdup("torch.unique");
        if (gt_pattern_matches("linalg_*|fft_*|special_*", name))
            return gt_format("torch.%.*s.%s", (int)strcspn(name, "_"), name, strchr(name, '_') + 1);
        bool is_method = gt_pattern_matches("item|to*|cpu|cuda|numpy|*_|*_scalar|new*", name);
        return gt_format("%s.%s", is_method ? "Tensor" : "torch", name);
    }
    return pytorch_operator(function);
}

static char *pytorch_node(const char *function)
{
    return gt_pattern_matches("torch::autograd::generated::*::apply", function)
               ? scope_after("torch::autograd::generated::", function)
               : NULL;
}

/* Inductor names a file "c" and 51 digits of a hash in base 32. */
static bool is_inductors(const char *name)
{
    return name[0] == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == 52 &&
           name[52] == '.';
}

static const gt_phase_marker pytorch_phases[] = {
    {"*", "at::cuda::*Workspace*|at::cuda::*BlasHandle*|caching_allocator_warmup", GT_PHASE_OTHER},
    {"torch/autograd/__init__.py", "backward|grad", GT_PHASE_BACKWARD},
    /* Lightning runs the forward and the backward pass inside the optimizer's step. */
    {"*lightning/*", "*closure", GT_PHASE_OTHER},
    {"torch/nn/modules/module.py", "*_call_impl", GT_PHASE_FORWARD},
    {"*.py", "*.forward|forward", GT_PHASE_FORWARD},
    {"torch/nn/functional.py", "*", GT_PHASE_FUNCTIONAL},
    {"torch/nn/modules/*", "*__init__|*_apply", GT_PHASE_MODEL},
    {"torch/nn/parameter.py|transformers/core_model_loading.py", "*", GT_PHASE_MODEL},
    {"transformers/model*|transformers/pytorch_utils.py|torchvision/models/*|timm/*|diffusers/"
     "models/*",
     "*__init__|*from_pretrained", GT_PHASE_MODEL},
    {"torch/optim/*", "*_init_group|*.__init__|*load_state_dict", GT_PHASE_OPTIMIZER_STATE},
    {"torch/optim/optimizer.py", "*wrapper", GT_PHASE_OPTIMIZER},
    {"torch/optim/*", "*.step|step", GT_PHASE_OPTIMIZER},
    {0},
};

static const gt_task_marker pytorch_tasks[] = {
    {"torch/utils/data/_utils/worker.py:_worker_loop", GT_TASK_WORKER},
    {"torch/utils/data/_utils/fetch.py:*fetch", GT_TASK_FETCH},
    {"torch/utils/data/dataloader.py:*_get_iterator|torch/utils/data/dataloader.py:*_shutdown_*",
     GT_TASK_RESTART},
    {"torch/utils/data/dataloader.py:*__next__|torch/utils/data/dataloader.py:*__iter__",
     GT_TASK_LOAD},
    {"torch/_dynamo/convert_frame.py:*_compile|torch/_dynamo/convert_frame.py:*compile_inner|"
     "torch/_inductor/compile_fx.py:*compile*|torch/_inductor/async_compile.py:*|"
     "torch/_inductor/runtime/triton_heuristics.py:*precompile*|"
     "torch/_inductor/runtime/triton_heuristics.py:*autotune_to_one_config|"
     "torch/utils/cpp_extension.py:_jit_compile|*time_sorted_plan*|*:cudnnFind*",
     GT_TASK_COMPILE},
    {"torch/_dynamo/eval_frame.py:*compile_wrapper", GT_TASK_COMPILED},
    {0},
};

static const gt_task_marker cupy_tasks[] = {
    {"cupy/cuda/compiler.py:*compile*", GT_TASK_COMPILE},
    {0},
};

static const gt_advice cupy_advice[] = {
    {FREES, .fix = "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop."},
    {READS, UPLOAD,
     .fix = "upload once before the loop, or from a cupyx.empty_pinned array with array.set(host), "
            "and do not change that until the copy is done."},
    {READS, "*.get|*asnumpy|*tolist",
     .fix = "if the CPU can read the values later, copy into a cupyx.empty_pinned array with "
            "get(out=host, blocking=False), and synchronize before reading them."},
    {READS, "*__nonzero__|*__bool__",
     .fix =
         "do not branch on an array's value each step: use cupy.where, or test it only every few "
         "steps."},
    {READS, "*etitem__|*nonzero|*where",
     .title = "a boolean mask or nonzero reads back the size of its result",
     .fix = "keep shapes fixed with cupy.where(mask, x, 0)."},
    {READS, "*__float__|*__int__|*__complex__|*__index__|*.item|*__str__|*__repr__|*__format__",
     .fix = "keep the value in a CuPy array, and call float() or .get() once after the loop."},
    {READS, .cause = "library", .outlook = GT_UNAVOIDABLE,
     .title = "CuPy reads a value back from the GPU",
     .fix = "none known: CuPy itself needs the value. Fewer, larger calls wait less often."},

    {"compile", .fix = "make each kernel once, and pass what changes as its arguments, not in its "
                       "source."},
    {"alloc-churn", .fix = "let the pool keep its cache: take free_all_blocks() out of the loop."},
    {"leak/plan", .fix = "pad the inputs to a few sizes, or call "
                         "cupy.fft.config.get_plan_cache().set_size() with a small number."},
    {"unused-reserve/*", .fix = "cap the pool with CUPY_GPU_MEMORY_LIMIT, or call its "
                                "free_all_blocks() when the sizes change."},
    {"failed-alloc/idle-pool",
     .fix = "call the pool's free_all_blocks() first, or allocate this through CuPy."},
    {"slow-copy/tiny", "*array|*.set|*setitem*", UPLOAD,
     .fix = "gather the values in one NumPy array and upload that, or keep them on the GPU."},
    {"slow-copy/upload|slow-copy/download",
     .fix = "keep the host's data in one array from cupyx.empty_pinned, or leave it on the GPU."},
    {0},
};

static char *jax_entry(const char *function)
{
    return gt_pattern_matches("*PjitFunction*", function) ? gt_strdup("a jitted function") : NULL;
}

/* "energy" for "XlaCompile:#module=jit_energy#". */
static char *jax_compiled_function(const char *range)
{
    const char *name = strstr(range, "module=jit_");
    name = name ? name + strlen("module=jit_") : NULL;
    return name ? gt_format("%.*s", (int)strcspn(name, "#,"), name) : NULL;
}

static const gt_task_marker jax_tasks[] = {
    {"jax/_src/pjit.py:_trace_for_jit|jax/_src/pjit.py:_create_pjit_jaxpr|"
     "jax/_src/pjit.py:_resolve_and_lower|jax/_src/compiler.py:*compile*|"
     "jax/_src/interpreters/pxla.py:*compile|jax/_src/interpreters/pxla.py:lower_sharding_*",
     GT_TASK_COMPILE},
    {"jax/_src/array.py:*_value|jax/_src/api.py:_device_get|*jax*:*PyHostValue::AsNumPyArray*",
     GT_TASK_READ},
    {"jax/_src/api.py:*block_until_ready*|*jax*:*PyArray::BlockUntilReady*", GT_TASK_SYNCHRONIZE},
    {0},
};

#define JAX_READ_LATER "keep the value as a JAX array, and read it some steps later."

static const gt_advice jax_advice[] = {
    {.within = "*:xla::*Autotun*|*:xla::gpu::GpuProfiler::*|*:xla::ConfigRunner::*",
     .cause = GT_CAUSE_AUTOTUNE,
     .outlook = GT_UNAVOIDABLE,
     .title = "XLA times kernels while it compiles",
     .fix = "none for the wait, which is part of compiling. If it recurs after warm-up, a jitted "
            "function gets new shapes: pad its inputs to a few sizes."},
    {READS,
     "*__float__|*__int__|*__bool__|*__array__|*item|*_value|*device_get|*tolist|*__str__|*__"
     "format__",
     .fix = JAX_READ_LATER},
    {"library-sync/read", .fix = JAX_READ_LATER},
    {READS, .cause = "library", .outlook = GT_UNAVOIDABLE, .title = "XLA waits for the GPU",
     .fix = "none known: XLA waits for reasons of its own, such as the condition of a loop."},
    {"unused-reserve/preallocation",
     .fix = "if the GPU is shared, set XLA_PYTHON_CLIENT_PREALLOCATE=false, or a smaller "
            "XLA_PYTHON_CLIENT_MEM_FRACTION. memory_stats() of a jax.Device tells what is in use."},
    {"compile", .fix = "pad the inputs to a few fixed shapes, keep static arguments few, and call "
                       "jax.jit once, outside the loop."},
    {"launch-bound", .fix = "use larger batches, or put more of the step in one jitted function."},
    {"slow-copy/upload", .fix = "pass JAX arrays, not NumPy's, for data that does not change."},
    {"slow-copy/download", .fix = "keep the result as a JAX array, and read less of it."},
    {0},
};

static char *thrust_entry(const char *function)
{
    return gt_text_equal(function, "thrust::device_vector::device_vector")
               ? gt_strdup("thrust::device_vector")
               : NULL;
}

#define THRUST_TEMPORARY                                                                           \
    "the temporary is the algorithm's own. Give it a caching allocator, such as a "                \
    "thrust::mr::allocator on a pool: pass thrust::cuda::par_nosync(allocator) as its first "      \
    "argument, and synchronize before the CPU needs the result."

static const gt_advice thrust_advice[] = {
    {FREES, .within = "*:thrust::*temporary_array*|*:thrust::*return_temporary_buffer",
     .title = "a Thrust algorithm frees its temporary, which waits for the whole GPU",
     .fix = THRUST_TEMPORARY},
    {"destructor-sync", "~temporary_array", .fix = THRUST_TEMPORARY},
    {"destructor-sync", .fix = "declare the vector outside the loop and reuse it, or give it a "
                               "pooled allocator (thrust::mr::allocator)."},
    {READS "|free-sync", "thrust::device_vector|*::resize|*::reserve|*::push_back|*::vector_base",
     .fix = "a device_vector waits whenever it is made, filled or resized: make it once, outside "
            "the loop."},
    {"free-sync", "*_vector*|*vector_base*",
     .fix = "the vector gets a new buffer when it grows: make it once, at its largest size."},
    {"free-sync", .fix = THRUST_TEMPORARY},
    {READS, UPLOAD, PINNED, .title = "Thrust waits for each upload",
     .fix = "upload with cudaMemcpyAsync to thrust::raw_pointer_cast(vector.data()), and do not "
            "change the host data until the copy is done."},
    {READS, UPLOAD, .title = "Thrust uploads from pageable memory, and waits for that",
     .fix = "upload once before the loop. Or keep the host data in memory from cudaMallocHost, "
            "upload with cudaMemcpyAsync to thrust::raw_pointer_cast(vector.data()), and do not "
            "change it until the copy is done."},
    {READS, "*operator*|*_vector*|*vector_base*|*reference*|thrust::copy*", DOWNLOAD,
     .title = "Thrust waits for each download",
     .fix = "keep the data on the GPU, and download it once. Each read of one element of a "
            "device_vector is a copy that waits."},
    {READS, DOWNLOAD,
     .fix = "the algorithm returns a value to the CPU. Use CUB's form, such as cub::DeviceReduce, "
            "which leaves it on the GPU."},
    {READS, .fix = "pass thrust::cuda::par_nosync.on(stream), and synchronize before the CPU needs "
                   "the result."},
    {"slow-copy/tiny", "*operator*|*reference*|*push_back",
     .fix = "each element that the host touches is a copy. Work on a host_vector, and assign it "
            "whole."},
    {"slow-copy/upload|slow-copy/download",
     .fix = "copy from or to host memory that is allocated once with cudaMallocHost, or keep the "
            "data on the GPU."},
    {0},
};

static const gt_advice openacc_advice[] = {
    {READS "|" FREES,
     .fix = "keep the data on the GPU in an enclosing data region, and add an async clause."},
    {"alloc-churn",
     .fix = "put a data region around the loop, so that the arrays stay on the GPU."},
    {"idle-context",
     .fix = "call acc_shutdown(acc_device_nvidia) before a long pause, but not after every call."},
    {"context-churn",
     .fix = "keep the context between calls, and call acc_shutdown only before a long pause."},
    {0},
};

static const gt_task_marker triton_tasks[] = {
    {"triton/compiler/*:compile|triton/runtime/autotuner.py:*bench*", GT_TASK_COMPILE},
    {0},
};

static const gt_advice triton_advice[] = {
    {.within = "triton/runtime/autotuner.py:*bench*",
     .cause = GT_CAUSE_AUTOTUNE,
     .outlook = GT_UNAVOIDABLE,
     .title = "Triton times a kernel's configurations",
     .fix = "none for the wait, which is part of autotuning. It recurs for each new value of the "
            "kernel's key, so keep those few."},
    {0},
};

const gt_framework gt_frameworks[] = {
    {
        .name = "PyTorch",
        .file_names = "libtorch*.so*|libc10*.so*|<eval_with_key>*",
        .folders = FOLDERS("/include/ATen/", "/include/c10/"),
        .generated_folder = "/torchinductor_",
        .is_generated = is_inductors,
        .packages = "torch/*|torchvision/*|torchaudio/*|diffusers/*|deepspeed/*",
        .paths = "*/include/ATen/*|torch/*|*libtorch*|*libc10*",
        .functions = "at::*|Tensor.*|c10::*|torch::*",
        .wrappers =
            "torch/_*|torch/functional.py|torch/overrides.py|torch/nn/functional.py|"
            "torch/nn/modules/module.py|torch/cuda/*|torch/autograd/*|torch/utils/_*|numpy/*",
        .operators = "aten::*|*autograd*|*Backward*",
        .kernels = "*at::native::*|*at_cuda_detail::*",
        .upload = "a PyTorch upload",
        .download = "a PyTorch download",
        .plumbing = "fn|_return_*|_consecutive_return_*|_unique*_impl|*custom_eval_frame*|dynamo_*|"
                    "eval_custom*|__torch_function__",
        .entry_name = pytorch_entry,
        .operator_name = pytorch_plain_operator,
        .tf32_setting = "torch.backends.cuda.matmul.allow_tf32 = True",
        .capture_rules = gt_pytorch_capture_rules,
        .autograd = {"torch::autograd::Engine::*|BackwardCFunction.apply",
                     "*backward|*autograd.grad", "autograd::engine*|*Backward|*Backward[0-9]",
                     pytorch_node},
        .phases = pytorch_phases,
        .wrapper_modules =
            "Sequential|CheckpointFunction|CheckpointWrapper|*DataParallel|OptimizedModule|"
            "CompiledFunction",
        .step_ranges = "ProfilerStep",
        .compile_ranges = "*compile* (dynamo_timed)",
        .loader_ranges = "enumerate(DataLoader)*",
        .tasks = pytorch_tasks,
        .workers_setting = "num_workers",
        .pool = {"tensor", "*CUDACachingAllocator*", "*libc10_cuda.so*", GT_POOL_PYTORCH, "pytorch",
                 .has_own_module = true, .pins_powers_of_two = true, .workspace_library = "cuBLAS"},
        .advice = gt_pytorch_advice,
    },
    {
        .name = "CuPy",
        .packages = "cupy/*",
        .paths = "cupy*/*",
        .functions = "__pyx_*cupy*",
        .wrappers = "cupy/*",
        .tasks = cupy_tasks,
        .pool = {"array", "*cupy*MemoryPool*", "*cupy/cuda/memory.*", GT_POOL_CUPY, "cupy"},
        .advice = cupy_advice,
    },
    {
        .name = "JAX",
        .paths = "jax*/*",
        .functions = "xla::*",
        .wait_entries = "*block_until_ready*",
        .wrappers = "jax/*",
        .entry_name = jax_entry,
        .compile_ranges = "XlaCompile*",
        .compiled_function = jax_compiled_function,
        .tasks = jax_tasks,
        .owns_streams = true,
        .pool = {"array", "*BFCAllocator*", .preallocates = true, .asks_for_less = true},
        .advice = jax_advice,
    },
    {
        .name = "Thrust",
        .folders = FOLDERS("/include/thrust/"),
        .paths = "*/thrust/*",
        .functions = "thrust::*",
        .entry_name = thrust_entry,
        .advice = thrust_advice,
    },
    {
        .name = "OpenACC",
        .file_names = "libgomp*|libacc[dh]*.so*",
        .paths = "*libgomp*|*libacc*",
        .functions = "GOACC_*|__pgi_uacc_*",
        .wait_entries = "*acc_wait*|*ACC_wait*",
        .advice = openacc_advice,
    },
    {
        .name = "Triton",
        .file_names = "__triton_launcher*.so|cuda_utils.*so",
        .generated_folder = "/.triton/",
        .packages = "triton/*",
        .tasks = triton_tasks,
        .advice = triton_advice,
    },
    /* Libraries on top of PyTorch, whose calls are PyTorch's but which have settings of their own.
     */
    {.name = "TorchMetrics", .packages = "torchmetrics/*", .advice = gt_torchmetrics_advice},
    {.name = "Lightning",
     .packages = "lightning/*|pytorch_lightning/*|lightning_fabric/*|lightning_utilities/*",
     .advice = gt_lightning_advice},
    {.name = "Transformers",
     .packages = "transformers/*|accelerate/*",
     .advice = gt_transformers_advice},
    {.name = "PyG",
     .file_names = "*_propagate_????????.py|*_edge_updater_????????.py",
     .packages = "torch_geometric/*",
     .advice = gt_geometric_advice},
};

const size_t gt_framework_count = GT_COUNT(gt_frameworks);
_Static_assert(GT_COUNT(gt_frameworks) < GT_MOST_FRAMEWORKS, "raise GT_MOST_FRAMEWORKS");
