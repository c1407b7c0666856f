/* The frameworks that the analyzer knows. To add one, add a row at the end of this file;
 * framework.h explains the fields. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/attribution/framework.h"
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
    if (!gt_pattern_matches("at::_ops::*::*", function))
        return NULL;
    char *operator_name = scope_after("at::_ops::", function);
    char *entry = gt_format("aten::%s", operator_name);
    free(operator_name);
    return entry;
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

#define CUDNN_SEARCH                                                                               \
    .cause = GT_CAUSE_AUTOTUNE, .title = "cuDNN times its algorithms for each new input shape",    \
    .fix = "if shapes vary, set torch.backends.cudnn.benchmark = False, or pad the inputs to a "   \
           "few sizes. With fixed shapes it happens only once."
#define MOVING_A_MODULE "torch/nn/modules/module.py:*convert|torch/nn/modules/module.py:*<lambda>"
#define EX_FORM(name)                                                                              \
    "use torch.linalg." name "_ex, which leaves its error flag on the GPU, and check that later."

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
    {0},
};

static const gt_advice pytorch_advice[] = {
    {.within = "*time_sorted_plan*|*:cudnnFind*", CUDNN_SEARCH},
    /* Each search ends by giving back the workspaces that it tried. */
    {FREES, .within = "*:*emptyCache*", .at = "torch/nn/modules/conv.py:*", CUDNN_SEARCH},
    {FREES, "*[.:]conv*|Conv*Backward*", .within = "*:*emptyCache*", CUDNN_SEARCH},
    {.within = "torch/_inductor/*:*benchmark_all_configs|torch/_inductor/*:*autotun*|"
               "torch/_inductor/select_algorithm.py:*|torch/_inductor/fx_passes/pad_mm.py:*",
     .cause = GT_CAUSE_AUTOTUNE,
     .outlook = GT_UNAVOIDABLE,
     .title = "torch.compile times the kernels that it has made",
     .fix = "none for the wait, which is part of compiling. If it recurs after warm-up, pad the "
            "inputs to a few sizes."},
    {READS,
     .within = "torch/distributions/distribution.py:*__init__|"
               "torch/distributions/distribution.py:*_validate_sample",
     .cause = "validate", .title = "a distribution checks its arguments, which reads from the GPU",
     .fix = "pass validate_args=False, or call "
            "torch.distributions.Distribution.set_default_validate_args(False) once."},
    {READS, .within = "torch/*/grad_scaler.py:*_maybe_opt_step", .cause = "grad-scaler",
     .title = "GradScaler reads back whether the gradients overflowed",
     .fix =
         "make the optimizer (Adam, AdamW or SGD) with fused=True, which checks that on the GPU."},
    {READS, "*.to|*.cuda", UPLOAD, .within = MOVING_A_MODULE, .cause = "move-model",
     .outlook = GT_UNAVOIDABLE_ONCE,
     .title = "moving a model to the GPU waits for each of its tensors",
     .fix = "move the model once, before the loop. That one move has to wait."},
    {READS, "*.to|*.cpu", DOWNLOAD, .within = MOVING_A_MODULE, .cause = "move-model",
     .outlook = GT_UNAVOIDABLE_ONCE,
     .title = "moving a model to the host waits for each of its tensors",
     .fix = "leave the model on the GPU until the work is done. That one move has to wait."},
    {READS, .within = MOVING_A_MODULE, .cause = "move-model", .outlook = GT_UNAVOIDABLE,
     .title = "the library moves a model, which waits for each of its tensors",
     .fix = "none, because the move has to wait, and is made once for each such call."},
    {READS, .within = "torchvision/ops/boxes.py:nms|*:vision::ops::*nms*|:torchvision::nms",
     .cause = "nms", .outlook = GT_UNAVOIDABLE, .title = "NMS reads back how many boxes it keeps",
     .fix = "none, because the size of its result depends on the data."},
    {FREES "|library-sync", .within = "*:*emptyCache*", .at = "*", .cause = "empty-cache",
     .outlook = GT_UNAVOIDABLE,
     .title = "the library empties PyTorch's cache, which waits for the whole GPU",
     .fix = "none known in your code: the library's line does it."},
    {FREES "|library-sync", .within = "*:*emptyCache*|*:*empty_cache",
     .title = "emptying PyTorch's cache frees memory, which waits for the whole GPU",
     .fix =
         "do not call torch.cuda.empty_cache() in the loop; the allocator reuses what it holds."},
    {.via = "*[.:]fft[._]*|*stft",
     .call = "cu*Load*|cu*Unload*",
     .within = "*libcufft*",
     .cause = "fft-plans",
     .title = "cuFFT loads code for each new size, which waits for the whole GPU",
     .fix = "if sizes vary, pad the inputs to a few of them, so that their plans are used again."},
    /* The `to` of a library's batch, such as a tokenizer's, passes its arguments on. */
    {READS, "*.to|*.cuda", UPLOAD, .at = "*:*.to|*:*.cuda|*:to|*:*<lambda>|*:*<dictcomp>",
     .fix = "pin the batch's tensors and pass non_blocking=True, and do not change them until the "
            "copy is done."},

    {READS, "*linalg?inv|*inverse", .fix = EX_FORM("inv")},
    {READS, "*linalg?cholesky|*[.:]cholesky", .fix = EX_FORM("cholesky")},
    {READS, "*linalg?solve", .fix = EX_FORM("solve")},
    {READS, "*linalg?lu_factor", .fix = EX_FORM("lu_factor")},
    {READS, "*linalg*|*[.:]svd|*[.:]pinverse|Linalg*", .cause = "solver", .outlook = GT_UNAVOIDABLE,
     .title = "a solver reads its status back from the GPU",
     .fix = "none, because this solver always waits. One call on a batch of matrices waits less "
            "often than "
            "a call for each."},
    {READS, "*etitem*|*index*|Index*", UPLOAD,
     .title = "indexing uploads its index or value, and waits for that",
     .fix = "make the index or value a tensor on the GPU once, outside the loop."},
    {READS, "*.tensor|*as_tensor|*new_tensor", UPLOAD,
     .fix =
         "make the tensor once outside the loop, or on the GPU with torch.full or torch.arange."},
    {READS, UPLOAD, PINNED, .title = "an upload waits for the GPU",
     .fix = "pass non_blocking=True, and do not change the host tensor until the copy is done. Its "
            "memory is pinned already."},
    {READS, UPLOAD, .title = "an upload waits for the GPU",
     .fix = "pin the host tensor (pin_memory=True in a DataLoader) and pass non_blocking=True, and "
            "do not change it until the copy is done."},
    {READS, "*is_nonzero|*bool*|*allclose|*equal",
     .fix = "do not branch on a tensor's value each step: use torch.where, or torch._assert_async "
            "for a check."},
    {READS, "*repeat_interleave",
     .fix = "pass output_size, so that it need not read the sum back."},
    {READS, "*nonzero*|*etitem*|*index*|*Index*|*masked_select|*Masked*|*where",
     .title = "a boolean mask or nonzero reads back the size of its result",
     .fix = "keep shapes fixed with torch.where(mask, x, 0) or masked_fill. If the mask does not "
            "change, take its indices once with mask.nonzero(as_tuple=True), outside the loop."},
    {READS, "*unique*|*bincount", .cause = "size", .outlook = GT_UNAVOIDABLE,
     .fix = "none for this operator: the size of its result depends on the data."},
    {READS, "*.item|*::item|*_scalar*|*float*|*integral*|*format*|*repr*",
     .fix =
         "keep the value on the GPU (total += loss.detach()), and read it once every few steps."},
    {READS, "*cpu|*numpy|*__array__|*tolist|*.to|*::to|*to_copy|*copy_|* download", DOWNLOAD,
     PINNED,
     .fix =
         "if the CPU can read the values later, queue the copy with copy_(x, non_blocking=True), "
         "record a torch.cuda.Event, and synchronize on that before reading them."},
    {READS, "*cpu|*numpy|*__array__|*tolist|*.to|*::to|*to_copy|*copy_|* download", DOWNLOAD,
     .fix = "if the CPU can read the values later, keep them on the GPU and download them together "
            "after the loop. If it needs them now, it has to wait."},
    {READS, .fix = "this operator waits to read a value from the GPU, so call it less often or use "
                   "another. torch.cuda.set_sync_debug_mode(\"error\") raises at each that does."},
    {"free-sync", .fix = "PyTorch frees its cache when memory runs short. Use less, or set "
                         "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {"lazy-load|alloc-sync", .cause = "warm-up",
     .fix = "run a warm-up step of the largest shape before the part that you time."},
    {"explicit-sync", .fix = "PyTorch orders its own work, so drop this unless it is for timing; "
                             "torch.cuda.Event times without waiting."},

    {"alloc-churn",
     .fix = "let the pool keep its cache: take torch.cuda.empty_cache() out of the loop."},
    {"growth", .fix =
                   "find the list, dict or reference cycle that keeps them. To keep a result, "
                   "store x.item() or x.detach().cpu(), and run evaluation under torch.no_grad(): "
                   "a tensor with a graph keeps that graph's tensors too."},
    {"growth/graph",
     .fix = "store loss.detach() or loss.item() in sums and lists, not the tensor itself, and run "
            "evaluation under torch.no_grad()."},
    {"leak/plan", .fix = "pad the inputs to a few sizes, or set "
                         "torch.backends.cuda.cufft_plan_cache.max_size to a small number."},
    {"unused-reserve/sizes|unused-reserve/pieces",
     .fix =
         "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad the inputs to a few sizes."},
    {"unused-reserve/streams",
     .fix = "use fewer streams, give CUDA graphs one pool (torch.cuda.graph(pool=...)), or call "
            "torch.cuda.empty_cache() when a stream's work is over."},
    {"padding/pinned",
     .fix = "choose a batch size whose bytes are just under a power of two, keep fewer batches "
            "ready (prefetch_factor), or pin one buffer of your own and reuse it."},
    {"idle-context/unused",
     .fix = "keep CUDA out of this process: give torch.load map_location=\"cpu\", make no CUDA "
            "tensors at import, or start it with CUDA_VISIBLE_DEVICES empty."},
    {"failed-alloc/activations",
     .fix = "use a smaller batch and accumulate gradients, or wrap the largest modules in "
            "torch.utils.checkpoint. If this is inference, run it under torch.no_grad()."},
    {"failed-alloc/optimizer",
     .fix = "use an 8-bit or factored optimizer, or shard its state over GPUs with FSDP."},
    {"failed-alloc/gradients",
     .fix = "call zero_grad(set_to_none=True) before the forward pass, or train fewer parameters."},
    {"failed-alloc/parameters",
     .fix = "load the model in bfloat16 or quantized, or shard it over GPUs with FSDP."},
    {"failed-alloc/pool-limit",
     .fix = "raise the fraction given to torch.cuda.set_per_process_memory_fraction, or hold fewer "
            "tensors at this point."},
    {"failed-alloc/idle-pool",
     .fix = "call torch.cuda.empty_cache() first, or allocate this through PyTorch."},
    {"fragmentation", .fix = "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or allocate "
                             "what lives long before the temporaries."},
    {"stray-context", .fix = "call torch.cuda.set_device() before anything touches CUDA, give "
                             "torch.load a map_location, or set CUDA_VISIBLE_DEVICES."},

    {"slow-copy/upload", .fix = "keep the host tensor pinned: give a DataLoader pin_memory=True, "
                                "or call pin_memory() once on a tensor that you reuse."},
    {"slow-copy/download",
     .fix = "make one host tensor with pin_memory(), and copy into it with copy_()."},
    {"launch-bound", .fix = "use larger batches, or torch.compile with mode=\"reduce-overhead\", "
                            "which fuses kernels and launches them as a CUDA graph."},
    {"slow-copy/tiny", "*.to|*::to|*cuda|*copy_|*.tensor|*as_tensor|*setitem*", UPLOAD,
     .fix = "gather the values in one tensor on the CPU and upload that, or keep them on the GPU."},
    {"loader-wait", .fix = "raise the DataLoader's num_workers, or do less work on each sample."},
    {"compile", .fix = "pad the inputs to a few fixed shapes, or give torch.compile dynamic=True. "
                       "TORCH_LOGS=recompiles tells which function is compiled again, and why."},
    {"loader-wait/restart", .fix = "give the DataLoader persistent_workers=True."},
    {"cpu-starved/threads",
     .fix = "use fewer DataLoader workers, or fewer threads (OMP_NUM_THREADS, "
            "torch.set_num_threads), so that a core stays free for this thread."},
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

static const gt_advice torchmetrics_advice[] = {
    {READS, .within = "torchmetrics/*:*_tensor_validation", .cause = "validate",
     .title = "a metric checks its inputs, which reads from the GPU",
     .fix = "make the metric with validate_args=False."},
    {0},
};

static const gt_advice lightning_advice[] = {
    {READS, .within = "*lightning/*/logger_connector.py:*log_metrics", .cause = "logging",
     .title = "Lightning reads the logged values back for its logger",
     .fix = "raise the Trainer's log_every_n_steps."},
    /* enable_progress_bar=False does not stop these reads. */
    {READS, .within = "*lightning/*/result.py:*metrics", .at = "*/apply_func.py:*to_item",
     .cause = "progress-bar", .title = "Lightning reads values back for its progress bar",
     .fix = "call self.log with prog_bar=False."},
    {READS, UPLOAD, .memory = GT_HOST_PAGEABLE, .within = "*lightning/*:*batch_to_device",
     .cause = "batch", .title = "Lightning uploads each batch from pageable memory",
     .fix = "make the DataLoader with pin_memory=True."},
    {READS, .within = "*lightning/*:*teardown", .cause = "move-model", .outlook = GT_UNAVOIDABLE,
     .title = "Lightning moves the optimizer's state to the host at the end",
     .fix = "none, because it happens once, after the last step."},
    {0},
};

static const gt_advice transformers_advice[] = {
    {READS, UPLOAD, .within = "transformers/trainer.py:*",
     .at = "accelerate/utils/operations.py:*send_to_device", .cause = "batch",
     .title = "Trainer waits for each batch's upload",
     .fix = "give TrainingArguments accelerator_config={\"non_blocking\": True}, and leave "
            "dataloader_pin_memory=True."},
    {READS, UPLOAD, .within = "accelerate/data_loader.py:*", .cause = "batch",
     .title = "Accelerate waits for each batch's upload",
     .fix =
         "give the Accelerator dataloader_config=DataLoaderConfiguration(non_blocking=True), and "
         "the DataLoader pin_memory=True."},
    {READS, .within = "*:*is_nonzero*",
     .at = "transformers/trainer.py:*_run_epoch|transformers/trainer.py:*_inner_training_loop",
     .cause = "nan-filter", .title = "Trainer reads each loss back to see whether it is finite",
     .fix =
         "give TrainingArguments logging_nan_inf_filter=False. That changes only what is logged."},
    {READS, .at = "transformers/trainer.py:*_maybe_log_save_evaluate", .cause = "logging",
     .title = "Trainer reads values back to log them",
     .fix = "raise logging_steps in TrainingArguments."},
    {READS, DOWNLOAD,
     .at = "transformers/generation/utils.py:*StopCheck*|transformers/generation/utils.py:*_sample|"
           "transformers/generation/utils.py:*_has_unfinished_sequences|"
           "transformers/generation/stopping_criteria.py:*",
     .cause = "stop-check", .outlook = GT_UNAVOIDABLE,
     .title = "generate() reads back after each token whether to stop",
     .fix = "none, because it has to know when every sequence has ended. A larger batch gets more "
            "tokens "
            "for each wait."},
    {0},
};

static const gt_advice geometric_advice[] = {
    {READS, .within = "torch_geometric/nn/conv/gcn_conv.py:*forward",
     .at = "torch_geometric/utils/loop.py:*", .cause = "normalize",
     .title = "GCNConv adds self-loops in each call, which reads from the GPU",
     .fix = "if the graph is the same in every step, make the layer with cached=True."},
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
        .autograd = {"torch::autograd::Engine::*|BackwardCFunction.apply",
                     "*backward|*autograd.grad", pytorch_node},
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
        .advice = pytorch_advice,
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
    {.name = "TorchMetrics", .packages = "torchmetrics/*", .advice = torchmetrics_advice},
    {.name = "Lightning",
     .packages = "lightning/*|pytorch_lightning/*|lightning_fabric/*|lightning_utilities/*",
     .advice = lightning_advice},
    {.name = "Transformers",
     .packages = "transformers/*|accelerate/*",
     .advice = transformers_advice},
    {.name = "PyG",
     .file_names = "*_propagate_????????.py|*_edge_updater_????????.py",
     .packages = "torch_geometric/*",
     .advice = geometric_advice},
};

const size_t gt_framework_count = GT_COUNT(gt_frameworks);
_Static_assert(GT_COUNT(gt_frameworks) < GT_MOST_FRAMEWORKS, "raise GT_MOST_FRAMEWORKS");
