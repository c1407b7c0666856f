/* Every constant of the analyzer that describes CUDA, CUPTI or a GPU, with the command that
 * measures it. They are priors, for what a trace does not show. A threshold that says how much
 * evidence a finding needs is a choice and not a measurement, and stays with its detector.
 *
 * Unless stated otherwise they are from an H200 with driver 580 and CUDA 13.0. */
#ifndef GT_CUDA_MEASURED_H
#define GT_CUDA_MEASURED_H

/* CUPTI's share of a traced launch call, which no trace can show. `make bench-gpu` measures it as
 * 1 - none / floor for one thread. It depends on the host: 5.1 and 8.06 us on one machine gave this
 * value, while the machine of docs/figures.md gives 28. */
#define GT_CUPTI_LAUNCH_PERCENT 37

/* An asynchronous upload from pageable memory of up to this size goes through the driver's buffer,
 * and does not wait. The blocking-calls sample in `make check-gpu` finds no wait at 1 MiB and a
 * wait at 16 MiB; sizes between them are not measured. */
#define GT_STAGED_UPLOAD_BYTES (1 << 20)

/* A launch blocks when its thread is about this many launches ahead of the GPU. The same sample
 * finds no wait at 500 and a wait at 2,000. In a trace of the queue-full sample, the kernels that
 * have not ended when the first launch waits give the depth. */
#define GT_LAUNCH_QUEUE_DEPTH 1024

/* On an idle GPU, a call that queues one operation takes this long, the operation starts this long
 * after the call returns, and queued operations follow each other with this gap. Replay measures
 * all three in each trace (gt_typical), and uses these round figures only if the trace has no
 * example. `make bench-gpu` prints the first. */
#define GT_USUAL_CALL_NS 5000
#define GT_USUAL_LATENCY_NS 2000
#define GT_USUAL_GAP_NS 1000

/* In a graph, a kernel starts this long after the one before it. In a trace of the graph-replay
 * sample, `gputrace query` on gpu_ops gives the least time between two on one stream: 95 ns. */
#define GT_GRAPH_GAP_NS 100

/* A loop that launches a graph and waits for it takes this much longer than the graph's work: the
 * sum of the usual call and latency above, and as long again as the latency to wake. */
#define GT_GRAPH_ROUND_TRIP_NS (GT_USUAL_CALL_NS + 2 * GT_USUAL_LATENCY_NS)

/* CUPTI maps GPU times onto the CPU's clock, and they may be off by this much. In any trace,
 * `gputrace query TRACE "SELECT max(c.start_ns - o.start_ns) FROM gpu_op o JOIN call c ON c.id =
 * o.launch"` shows how far an operation seems to start before its launch. */
#define GT_CLOCK_SKEW_NS 5000

/* GB/s of a copy from pinned memory, by compute capability: about 80% of the PCIe link that such a
 * GPU is built for. Used only if a trace has no large pinned copy. `gputrace query` on a trace of
 * the pageable-copy sample's fixed mode gives bytes / duration_ns; only Hopper's is measured. */
#define GT_PINNED_GBPS_HOPPER 50
#define GT_PINNED_GBPS_AMPERE 25
#define GT_PINNED_GBPS_OLDER 12

#endif
