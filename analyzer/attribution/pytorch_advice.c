#include "analyzer/attribution/pytorch_advice.h"

#define READS GT_TOPICS_READS
#define FREES GT_TOPICS_FREES
#define UPLOAD .direction = GT_COPY_TO_DEVICE
#define DOWNLOAD .direction = GT_COPY_TO_HOST
#define PINNED .memory = GT_HOST_PINNED

#define CUDNN_SEARCH                                                                               \
    .cause = GT_CAUSE_AUTOTUNE, .title = "cuDNN times its algorithms for each new input shape",    \
    .fix = "if shapes vary, set torch.backends.cudnn.benchmark = False, or pad the inputs to a "   \
           "few sizes. With fixed shapes it happens only once."
#define MOVING_A_MODULE "torch/nn/modules/module.py:*convert|torch/nn/modules/module.py:*<lambda>"
#define EX_FORM(name)                                                                              \
    "use torch.linalg." name "_ex, which leaves its error flag on the GPU, and check that later."

const gt_advice gt_pytorch_advice[] = {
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
    {"launch-bound|host-work|host-blocked",
     .within = "torch/distributed/distributed_c10d.py:_new_process_group_helper|*initNCCLComm*",
     .title = "the GPU idles while NCCL sets up a communicator",
     .fix = "that happens once for each process group: make and use the group before the part that "
            "you time."},
    {"launch-bound", .fix = "use larger batches, or torch.compile with mode=\"reduce-overhead\", "
                            "which fuses kernels and launches them as a CUDA graph."},
    {"slow-copy/tiny", "*.to|*::to|*cuda|*copy_|*.tensor|*as_tensor|*setitem*", UPLOAD,
     .fix = "gather the values in one tensor on the CPU and upload that, or keep them on the GPU."},
    {"loader-wait", .fix = "raise the DataLoader's num_workers, or do less work on each sample."},
    {"compile", .within = "*run_cudnn_SDP*",
     .title = "cuDNN compiles its attention again for each length of sequence",
     .fix = "call torch.backends.cuda.enable_cudnn_sdp(False), or pad to a few fixed lengths."},
    {"compile", .fix = "pad the inputs to a few fixed shapes, or give torch.compile dynamic=True. "
                       "TORCH_LOGS=recompiles tells which function is compiled again, and why."},
    {"loader-wait/restart", .fix = "give the DataLoader persistent_workers=True."},
    {"cpu-starved/threads",
     .fix = "use fewer DataLoader workers, or fewer threads (OMP_NUM_THREADS, "
            "torch.set_num_threads), so that a core stays free for this thread."},
    {0},
};

const gt_advice gt_torchmetrics_advice[] = {
    {READS, .within = "torchmetrics/*:*_tensor_validation", .cause = "validate",
     .title = "a metric checks its inputs, which reads from the GPU",
     .fix = "make the metric with validate_args=False."},
    {0},
};

const gt_advice gt_lightning_advice[] = {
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

const gt_advice gt_transformers_advice[] = {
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
            "tokens for each wait."},
    {"launch-bound", .within = "transformers/generation/utils.py:*_sample",
     .fix = "use a larger batch, or give generate() cache_implementation=\"static\". It then "
            "compiles the model once, and launches each token's kernels as a CUDA graph."},
    {0},
};

const gt_advice gt_geometric_advice[] = {
    {READS, .within = "torch_geometric/nn/conv/gcn_conv.py:*forward",
     .at = "torch_geometric/utils/loop.py:*", .cause = "normalize",
     .title = "GCNConv adds self-loops in each call, which reads from the GPU",
     .fix = "if the graph is the same in every step, make the layer with cached=True."},
    {0},
};

const gt_capture_rule gt_pytorch_capture_rules[] = {
    /* These ask is_tracing() first, which is true during a capture. */
    {"transformers/masking_utils.py:find_packed_sequence_indices|"
     "transformers/masking_utils.py:_ignore_*_mask_sdpa|"
     "transformers/masking_utils.py:create_recurrent_attention_mask|"
     "transformers/modeling_attn_mask_utils.py:_prepare_4d_*_for_sdpa|"
     "transformers/modeling_utils.py:*warn_if_padding_and_no_attention_mask",
     .skipped_by = "transformers 5"},
    /* Only without that setting does Adam pass its step sizes as a list of the CPU's numbers. */
    {"torch/optim/adam.py:_multi_tensor_adam", "*:at::_ops::_foreach_addcdiv__ScalarList::*",
     .refusal = "steps an optimizer that needs capturable=True"},
    {0},
};
