#include "analyzer/findings/kind.h"

#include <stddef.h>
#include <strings.h>

const gt_kind gt_kinds[GT_KIND_COUNT] = {
    [GT_KIND_DESTRUCTOR_SYNC] =
        {"destructor-sync", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a destructor waits for the GPU",
         "An object that owns GPU memory or a library handle gives it back when it dies, and that "
         "waits for the work on every stream. The source shows only a closing brace, a `del` or an "
         "assignment.",
         "keep the object alive outside the loop, or give it memory from cudaMallocAsync and "
         "cudaFreeAsync."},
    [GT_KIND_FREE_SYNC] =
        {"free-sync", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a free waits for the whole GPU",
         "The driver does not know which kernels use a buffer, so cudaFree, cudaFreeHost, "
         "cudaFreeArray and cudaHostUnregister first wait for all work on the GPU, on every "
         "stream. The thread launches nothing meanwhile, and the GPU runs dry.",
         "keep the buffer outside the loop, or use cudaMallocAsync and cudaFreeAsync."},
    [GT_KIND_BLOCKING_COPY] =
        {"blocking-copy", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a synchronous copy waits for the GPU",
         "cudaMemcpy to or from the host runs in the default stream. However small it is, it first "
         "waits for that stream and for every stream made without cudaStreamNonBlocking.",
         "use cudaMemcpyAsync with pinned memory, and wait only where the data is needed."},
    [GT_KIND_PAGEABLE_COPY] =
        {"pageable-copy", GT_FAMILY_WAITS, GT_WEIGHT_FAULT,
         "an async copy blocks because its host memory is pageable",
         "The GPU can only copy to and from pinned memory. For other memory the calling thread "
         "passes the data through the driver's buffer, so cudaMemcpyAsync waits for its stream: "
         "always on the way to the host, and for large sizes on the way to the GPU.",
         "allocate the host buffer once with cudaMallocHost, and wait only where the data is "
         "needed."},
    [GT_KIND_ALLOC_SYNC] =
        {"alloc-sync", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "an allocation waits for the GPU",
         "An allocation does not usually wait. It does when the memory that it needs is still held "
         "by queued work, as after cudaFreeAsync on a nearly full GPU.",
         "allocate before the loop, or take the memory from the same pool with cudaMallocAsync."},
    [GT_KIND_LAZY_LOAD] =
        {"lazy-load", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "loading GPU code waits for the whole GPU",
         "CUDA loads a module when one of its kernels is first used, and loading waits for all "
         "work on the GPU. So does cuModuleLoad.",
         "use each kernel once before the work that matters, or set CUDA_MODULE_LOADING=EAGER."},
    [GT_KIND_QUEUE_FULL] =
        {"queue-full", GT_FAMILY_WAITS, GT_WEIGHT_INFORMATION,
         "launches wait for room in the queue: the GPU is the bottleneck",
         "A stream holds about a thousand operations. When the CPU is that far ahead, each launch "
         "waits for an earlier one to finish. The GPU stays busy, so no time is lost.",
         "nothing on the CPU's side. Only faster or fewer kernels shorten this part."},
    [GT_KIND_LOCK_WAIT] =
        {"lock-wait", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a call waits for another thread's call",
         "Some calls hold a lock in the driver for as long as they run: pinning memory, freeing, "
         "loading code. Other threads cannot launch or copy until they return.",
         "make the other thread's call before the loop, and reuse what it makes."},
    [GT_KIND_LIBRARY_SYNC] =
        {"library-sync", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a library call waits for the GPU",
         "The library synchronizes for reasons of its own, most often because it returns a value "
         "that the GPU computes: .item(), a boolean mask, a dot product, a reduction.",
         "keep the result on the GPU, and read it later or less often."},
    [GT_KIND_EXPLICIT_SYNC] =
        {"explicit-sync", GT_FAMILY_WAITS, GT_WEIGHT_INFORMATION,
         "the program asks to wait for the GPU",
         "A synchronize call or a polling loop that the program wrote itself, or whose caller the "
         "trace does not show. It is not hidden, and often it is needed.",
         "if the CPU does not need the result here, wait later, or order the streams with "
         "cudaStreamWaitEvent."},
    [GT_KIND_IMPLICIT_SYNC] =
        {"implicit-sync", GT_FAMILY_WAITS, GT_WEIGHT_FAULT, "a call waits for the GPU",
         "Any CUDA call may wait. Known cases are cudaMemset of pinned memory, changing a limit, "
         "unloading a module, and a launch that needs more local memory than any before it.",
         "make this call before the loop, while the GPU is idle."},

    [GT_KIND_LEGACY_STREAM] =
        {"legacy-stream", GT_FAMILY_CONCURRENCY, GT_WEIGHT_FAULT,
         "work on the default stream keeps other streams from overlapping",
         "Work on the legacy default stream starts only when every blocking stream has drained, "
         "and they then wait for it. The CPU does not wait, so no call looks slow.",
         "give this work a stream, create the others with cudaStreamNonBlocking, or build with "
         "--default-stream per-thread."},
    [GT_KIND_NO_OVERLAP] =
        {"no-overlap", GT_FAMILY_CONCURRENCY, GT_WEIGHT_FAULT, "streams do not overlap",
         "Work on different streams may overlap, but does so only if it is queued in time, no "
         "event orders it, and the GPU has a free copy engine or free multiprocessors.",
         "queue the work of all streams before waiting for any."},
    [GT_KIND_INTERFERENCE] =
        {"interference", GT_FAMILY_CONCURRENCY, GT_WEIGHT_FAULT,
         "another process delays this one's GPU work",
         "A GPU runs one process's kernels at a time and switches between them. Work that is ready "
         "starts late while another process has its turn, though it may run no slower. Copies "
         "from pinned memory use their own engine and do not interfere.",
         "give each process its own GPU, do the work in one process, or share the GPU through "
         "MPS."},

    [GT_KIND_MANAGED_MIGRATION] =
        {"managed-migration", GT_FAMILY_MANAGED, GT_WEIGHT_FAULT, "managed memory moves on demand",
         "A managed page moves when the other side touches it, and the kernel or thread stands "
         "still for each fault. That is many times slower than moving it ahead of time.",
         "call cudaMemPrefetchAsync before the memory is used."},
    [GT_KIND_MANAGED_THRASHING] =
        {"managed-thrashing", GT_FAMILY_MANAGED, GT_WEIGHT_FAULT, "managed pages go back and forth",
         "The CPU and the GPU take turns at the same page, often through unrelated variables that "
         "share it, and it moves each time.",
         "keep what each side writes in an allocation of its own, or put small shared values in "
         "pinned memory."},

    [GT_KIND_SLOW_COPY] =
        {"slow-copy", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "copies take much of the time",
         "No kernel runs during these copies, and they are slower than they need be. Pageable "
         "memory goes through the driver's buffer, a tiny copy costs as much as one of many "
         "kilobytes, and data that goes to the host and back makes both trips for nothing.",
         "allocate the host buffer once with cudaMallocHost."},
    [GT_KIND_LAUNCH_BOUND] =
        {"launch-bound", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT,
         "the CPU cannot launch as fast as the GPU works",
         "Each kernel ends before the next is launched. A launch takes a few microseconds in C++, "
         "and tens of them through a framework, however little the kernel does.",
         "give each launch more work, fuse kernels, or capture the step as a CUDA graph."},
    [GT_KIND_HOST_WORK] =
        {"host-work", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "the GPU idles until the CPU gets here",
         "The GPU has nothing queued, and the thread that launches next computes. Samples give its "
         "line. A trace without them shows only the CUDA calls on either side of the pause, and "
         "not whether the thread computes, loads data, compiles or sleeps.",
         "shorten what runs between the two lines, or queue the GPU's next work before it. "
         "A recording with samples of the CPU names the line."},
    [GT_KIND_HOST_BLOCKED] =
        {"host-blocked", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "the GPU idles while the CPU waits",
         "The GPU has nothing queued, and the thread that launches next sleeps, or waits for a "
         "file, a socket, a lock or a child process.",
         "leave the wait to another thread, or queue the GPU's next work before it."},
    [GT_KIND_LOADER_WAIT] =
        {"loader-wait", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "the GPU idles while a batch is loaded",
         "The GPU has nothing queued, and samples or ranges show the program in its data loader: "
         "it waits for the workers, or has none and prepares the batch itself.",
         "load with more workers, or do less work on each sample."},
    [GT_KIND_GIL_WAIT] =
        {"gil-wait", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT,
         "the GPU idles while another thread holds Python's GIL",
         "Only one thread runs Python at a time. The launching thread gives up the GIL in each "
         "operator, and may then wait 5 ms to get it back from a thread that computes.",
         "move the other thread's work to a process of its own, or let that thread block instead "
         "of polling."},
    [GT_KIND_GC_PAUSE] =
        {"gc-pause", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT,
         "the GPU idles while Python collects garbage",
         "Python's cycle collector stops every thread, and a full collection visits every live "
         "object that can hold others. It runs when enough such objects have been made, or when "
         "gc.collect() is called.",
         "call gc.freeze() once before the loop, so that the objects made until then are skipped, "
         "and do not call gc.collect() in it."},
    [GT_KIND_CPU_STARVED] =
        {"cpu-starved", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT,
         "the GPU idles while the launching thread waits for a core",
         "The thread is ready to run, but other threads have the cores that it may use, or its "
         "container has spent its CPU quota.",
         "give the program more cores, or run less beside it."},
    [GT_KIND_COMPILE] =
        {"compile", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "code is compiled again after warm-up",
         "A framework compiles or autotunes for each new shape, type or constant that a function "
         "is given. Samples, ranges or stacks show that it does so in the steps that should be "
         "steady.",
         "pad the inputs to a few fixed shapes."},
    [GT_KIND_SLOW_STEP] =
        {"slow-step", GT_FAMILY_BUDGET, GT_WEIGHT_INFORMATION,
         "some steps take much longer than the others",
         "They take at least twice the median, and a millisecond more. The finding names the rows "
         "of the budget that grew in them. Those rows have the fixes and the savings.",
         "see to the rows that grew. If these steps evaluate or save, do that less often."},
    [GT_KIND_STRAGGLER] =
        {"straggler", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT, "the other ranks wait for one",
         "A collective ends when its last member has arrived, so the others wait inside their "
         "kernels, where they look busy. A rank is named if they wait a tenth of the window for "
         "it. That takes the traces of all ranks.",
         "see to what the late rank does before it arrives."},
    [GT_KIND_EXPOSED_COMMUNICATION] =
        {"exposed-communication", GT_FAMILY_BUDGET, GT_WEIGHT_FAULT,
         "the GPU only communicates, or waits for other ranks",
         "No other kernel, copy or memset runs while an NCCL kernel does. A part of that time is "
         "the transfer, and the rest is waiting for other ranks to arrive.",
         "give `gputrace analyze` the traces of all ranks, to tell waiting for a late rank from "
         "transfer. Only transfer gains from sending less, or from overlap with other work."},

    [GT_KIND_LEAK] = {"leak", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT, "memory is never freed",
                      "The same line keeps allocating memory, or making streams, events, graphs, "
                      "handles or plans, and never gives them back. Memory "
                      "that is taken once and held until exit is not counted.",
                      "free it at the end of each iteration, or allocate it once."},
    [GT_KIND_GROWTH] =
        {"growth", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT, "memory grows with each iteration",
         "It is freed in the end, but a longer run would need more: a list of results, a cache "
         "without a limit, or tensors that keep their autograd graph.",
         "let go of each iteration's memory, or put a limit on what is kept."},
    [GT_KIND_ALLOC_CHURN] =
        {"alloc-churn", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT,
         "the same buffer is allocated and freed again and again",
         "Each allocation and free goes to the driver and takes from tens of microseconds to "
         "milliseconds, even on an idle GPU.",
         "allocate it once, or take it from a pool with cudaMallocAsync."},
    [GT_KIND_HANDLE_CHURN] =
        {"handle-churn", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT,
         "a library handle is created and destroyed again and again",
         "A handle or plan owns a workspace, so making one allocates and destroying it frees and "
         "waits for the GPU.",
         "create it once and reuse it."},
    [GT_KIND_FAILED_ALLOC] =
        {"failed-alloc", GT_FAMILY_MEMORY, GT_WEIGHT_FAILURE, "an allocation failed",
         "A request can hit several limits: a sub-allocator's segment, a pool's cap, the device, "
         "or "
         "what other processes leave of it. Only the last two show in nvidia-smi.",
         "raise the limit that was hit, or free the largest owners first."},
    [GT_KIND_FRAGMENTATION] =
        {"fragmentation", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT,
         "free memory is in pieces too small to use",
         "A pool has enough free bytes, but live blocks lie between them and no single gap fits.",
         "allocate long-lived buffers first, or use fewer different sizes."},
    [GT_KIND_PADDING] =
        {"padding", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT, "alignment wastes memory",
         "An allocator rounds each request up. For many small requests the padding can exceed the "
         "data.",
         "allocate many small items as one block, or lower the alignment."},
    [GT_KIND_UNUSED_RESERVE] = {"unused-reserve", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT,
                                "a pool reserves far more than it uses",
                                "A pool keeps what it has taken from CUDA, and nvidia-smi shows "
                                "all of it. It takes more when "
                                "no free piece fits a request, or it takes a fixed share of the "
                                "GPU at start. Other processes "
                                "and libraries cannot have that memory.",
                                "use fewer different sizes, or put a limit on the pool."},
    [GT_KIND_DRIVER_MEMORY] = {"driver-memory", GT_FAMILY_MEMORY, GT_WEIGHT_FAULT,
                               "a setting makes the driver hold much memory",
                               "The driver reserves a stack for every thread that the GPU could "
                               "run at once, the whole heap "
                               "for malloc in kernels, and with eager loading every kernel of "
                               "every library. No allocation "
                               "shows these, but nvidia-smi does.",
                               "lower the limit to what the kernels need."},
    [GT_KIND_FOOTPRINT] =
        {"footprint", GT_FAMILY_MEMORY, GT_WEIGHT_INFORMATION, "start-up takes time and memory",
         "Loading libraries, cuInit, each context, each library handle and its first use all take "
         "host and device memory before the program allocates any.",
         "link and create only what is used, and leave CUDA_MODULE_LOADING at LAZY."},

    [GT_KIND_IDLE_CONTEXT] =
        {"idle-context", GT_FAMILY_CONTEXTS, GT_WEIGHT_FAULT,
         "an idle context holds memory and keeps the clocks up",
         "Freeing every allocation does not close the context. It keeps its own memory, and the "
         "GPU stays out of its lowest power state.",
         "release the context before a long pause, if the time to make it again is acceptable."},
    [GT_KIND_STRAY_CONTEXT] =
        {"stray-context", GT_FAMILY_CONTEXTS, GT_WEIGHT_FAULT,
         "a context is made on a GPU that never gets work",
         "The first CUDA call of a thread that has not chosen a device makes a context on GPU 0, "
         "which takes hundreds of MiB there.",
         "choose the device before any other CUDA call, or set CUDA_VISIBLE_DEVICES."},
    [GT_KIND_CONTEXT_CHURN] =
        {"context-churn", GT_FAMILY_CONTEXTS, GT_WEIGHT_FAULT,
         "the context is destroyed and made again",
         "Each new context takes a tenth of a second or more, and loads its code again.",
         "keep the context between uses, and release it only before a long pause."},
    [GT_KIND_FAILED_CALL] =
        {"failed-call", GT_FAMILY_ERRORS, GT_WEIGHT_FAILURE, "a CUDA call failed",
         "CUDA refused a call, so its work was never done, or returned the error of a kernel that "
         "went wrong earlier. A program that does not look at the results runs on with wrong "
         "data. Errors that a library provokes and handles are not counted.",
         "correct the call's arguments, and check the result of every CUDA call."},
};

const gt_kind *gt_kind_find(const char *name)
{
    for (int kind = 0; name && kind < GT_KIND_COUNT; kind++)
        if (strcasecmp(gt_kinds[kind].name, name) == 0)
            return &gt_kinds[kind];
    return NULL;
}
