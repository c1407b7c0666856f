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
    if (gt_text_starts(last, "THPVariable_")) {
        const char *name = last + strlen("THPVariable_");
        if (gt_pattern_matches("getitem|setitem", name))
            return gt_format("Tensor.__%s__", name);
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

static const gt_advice pytorch_advice[] = {
    {READS, "*item|*_scalar*|*tolist|*float*|*integral*|*format*|*repr*",
     .fix =
         "keep the value on the GPU (total += loss.detach()), and read it once every few steps."},
    {READS, "*is_nonzero|*bool*|*allclose|*equal",
     .fix = "do not branch on a tensor's value each step: use torch.where, or torch._assert_async "
            "for a check."},
    {READS,
     "*nonzero*|*etitem*|*index*|*Index*|*masked_select|*unique*|*repeat_interleave|*bincount",
     .fix = "the result's size depends on the data. Keep shapes fixed with torch.where or "
            "masked_fill, and keep index tensors on the GPU."},
    {READS, "*linalg*|*inverse|*cholesky*",
     .fix =
         "use the _ex form, such as torch.linalg.inv_ex, which does not read the error flag back."},
    {READS, "*.tensor|*as_tensor|*new_tensor",
     .fix =
         "make the tensor once outside the loop, or on the GPU with torch.full or torch.arange."},
    {READS, "*cpu|*numpy",
     .fix =
         "copy into a pinned tensor with copy_(x, non_blocking=True), and read it after an event."},
    {READS, "*.to|*::to|*to_copy|*cuda|*copy_|* upload",
     .fix = "pin the host tensor (pin_memory=True) and pass non_blocking=True."},
    {FREES "|library-sync", "*empty*ache",
     .fix =
         "do not call torch.cuda.empty_cache() in the loop; the allocator reuses what it holds."},
    {"free-sync", .fix = "PyTorch frees its cache when memory runs short. Use less, or set "
                         "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {READS, .fix = "keep the data on the GPU. torch.cuda.set_sync_debug_mode(\"error\") shows the "
                   "operator that reads it back."},
    {"lazy-load|alloc-sync",
     .fix = "run a warm-up step of the largest shape before the part that you time."},
    {"explicit-sync", .fix = "PyTorch orders its own work, so drop this unless it is for timing; "
                             "torch.cuda.Event times without waiting."},

    {"alloc-churn",
     .fix = "let the pool keep its cache: take torch.cuda.empty_cache() out of the loop."},
    {"growth", .fix = "find the list, dict or reference cycle that keeps them. To keep a result, "
                      "store x.item() or x.detach().cpu(): a tensor with a graph keeps that "
                      "graph's tensors too."},
    {"failed-alloc/pool-limit",
     .fix = "raise the fraction given to torch.cuda.set_per_process_memory_fraction, or hold fewer "
            "tensors at this point."},
    {"failed-alloc/idle-pool",
     .fix = "call torch.cuda.empty_cache() first, or allocate this through PyTorch."},
    {"fragmentation", .fix = "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or allocate "
                             "what lives long before the temporaries."},
    {"stray-context", .fix = "call torch.cuda.set_device() before anything touches CUDA, give "
                             "torch.load a map_location, or set CUDA_VISIBLE_DEVICES."},
    {0},
};

static const gt_advice cupy_advice[] = {
    {FREES, .fix = "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop."},
    {READS, .direction = GT_COPY_TO_DEVICE,
     .fix =
         "upload once before the loop, or from a cupyx.empty_pinned array with array.set(host)."},
    {READS, "*get|*asnumpy",
     .fix = "copy into a cupyx.empty_pinned array with get(out=host, blocking=False), and "
            "synchronize where you read it."},
    {READS,
     .fix = "keep the value in a CuPy array, and call float() or .get() once after the loop."},

    {"alloc-churn", .fix = "let the pool keep its cache: take free_all_blocks() out of the loop."},
    {"failed-alloc/idle-pool",
     .fix = "call the pool's free_all_blocks() first, or allocate this through CuPy."},
    {0},
};

static const gt_advice jax_advice[] = {
    {READS, .fix = "keep the value as a JAX array, and read it some steps later."},
    {0},
};

static char *thrust_entry(const char *function)
{
    return gt_text_equal(function, "thrust::device_vector::device_vector")
               ? gt_strdup("thrust::device_vector")
               : NULL;
}

static const gt_advice thrust_advice[] = {
    {"destructor-sync", .fix = "declare the vector outside the loop and reuse it, or give it a "
                               "pooled allocator (thrust::mr::allocator)."},
    {"free-sync", .fix = "give Thrust a caching allocator for its temporaries: "
                         "thrust::cuda::par_nosync(allocator)."},
    {READS, "*device_vector*|*vector_base*",
     .fix = "a device_vector waits whenever it is made, filled or resized: make it once, outside "
            "the loop."},
    {READS, .fix = "pass thrust::cuda::par_nosync.on(stream). For a result, use CUB's form, which "
                   "leaves it on the GPU."},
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

const gt_framework gt_frameworks[] = {
    {
        .name = "PyTorch",
        .file_names = "libtorch*.so*|libc10*.so*|<eval_with_key>*",
        .folders = FOLDERS("/include/ATen/", "/include/c10/"),
        .generated_folder = "/torchinductor_",
        .packages = "torch/*|torchvision/*|torchaudio/*|transformers/*|diffusers/*|lightning/*|"
                    "pytorch_lightning/*|accelerate/*|deepspeed/*",
        .paths = "*/include/ATen/*|torch/*|*libtorch*|*libc10*",
        .functions = "at::*|Tensor.*|c10::*|torch::*",
        .operators = "aten::*|*autograd*|*Backward*",
        .kernels = "*at::native::*|*at_cuda_detail::*",
        .upload = "a PyTorch upload",
        .download = "a PyTorch download",
        .entry_name = pytorch_entry,
        .autograd = {"torch::autograd::Engine::*", "*backward|*autograd.grad", pytorch_node},
        .step_ranges = "ProfilerStep",
        .pool = {"tensor", "*CUDACachingAllocator*", "*libc10_cuda.so*", GT_POOL_PYTORCH, "pytorch",
                 .has_own_module = true},
        .advice = pytorch_advice,
    },
    {
        .name = "CuPy",
        .packages = "cupy/*",
        .paths = "cupy*/*",
        .functions = "__pyx_*cupy*",
        .pool = {"array", "*cupy*MemoryPool*", "*cupy/cuda/memory.*", GT_POOL_CUPY, "cupy"},
        .advice = cupy_advice,
    },
    {
        .name = "JAX",
        .paths = "jax*/*",
        .functions = "xla::*",
        .wait_entries = "*block_until_ready*",
        .compile_ranges = "XlaCompile*",
        .pool = {"array", "*BFCAllocator*", .asks_for_less = true},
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
        .generated_folder = "/.triton/",
        .packages = "triton/*",
    },
};

const size_t gt_framework_count = GT_COUNT(gt_frameworks);
_Static_assert(GT_COUNT(gt_frameworks) < GT_MOST_FRAMEWORKS, "raise GT_MOST_FRAMEWORKS");
