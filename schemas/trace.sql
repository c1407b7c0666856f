-- The recorded part of a trace.
--
-- Script against the views at the end: they keep their names and columns for good.
--
-- Times are nanoseconds since the start of the trace, on one clock. NULL is "not recorded".
-- In a table whose second column is start_ns or time_ns, id is a time key: odd, unique and
-- increasing with that time, so that reading by id is reading in time order. In other tables it
-- counts from 1 without gaps. Numbered kinds are listed in the views and in schemas/kinds.h.
--
-- The C row types are generated from this file: keep one column on each line.
--
-- A new format only adds: tables, columns at the end of a table, views, and columns of views. Raise
-- user_version, and mark each new table and column on its own line with the comment `since format
-- N`. store/upgrade.c then makes older traces read like new ones.

PRAGMA application_id = 0x47505554;
PRAGMA user_version = 3;

-- Facts about the whole trace:
--   source       gputrace, nsys, nvprof or kineto
--   producer     the program and version that made the records
--   state        recording, complete or incomplete; `reason` says why it is incomplete
--   mode         full, or light where GPU operations were not traced
--   duration_ns  from the start of the trace to its end
--   origin_ns    the start of the trace, in nanoseconds since the Unix epoch
--   window_start_ns, window_end_ns   where calls were traced for only a part of the run
--   module_loading  eager, if CUDA_MODULE_LOADING was EAGER in a traced process
--   xla_graphs   off, if `record` turned off the CUDA graphs of a program that uses XLA
--   no_cuda      1, if the program never reached a GPU
--   command, host, directory, rank, world_size, exit_status, signal, driver_version, cupti_version
CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT
) WITHOUT ROWID;

-- What the producer was watching, which tells "none happened" from "not recorded":
--   calls, gpu_ops, stacks, python_stacks, ranges, allocations, contexts, overhead, readings,
--   call_streams (calls name their stream), events (calls name their event), migrations, faults,
--   host_samples, host_states (they tell ready from running, and one way of blocking from another),
--   collectives (NCCL's operations are in collective_call)
CREATE TABLE recorded (
    what TEXT PRIMARY KEY
) WITHOUT ROWID;

-- Records that were lost or odd. Always present where they can be known:
--   dropped     never reached the trace
--   unmatched   GPU operations without the call that launched them
--   impossible  had zero or backward times, and are stored without a duration
CREATE TABLE counter (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;

-- What the producer wants a reader to know, in whole sentences.
CREATE TABLE note (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL
);

CREATE TABLE string (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL
);

CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    pid INTEGER,
    parent_pid INTEGER,
    name TEXT,
    rank INTEGER,                                -- in an MPI, Slurm or torchrun job
    started_ns INTEGER,                          -- when the process began
    cuda_started_ns INTEGER,                     -- when it began to initialize CUDA
    ended_ns INTEGER,
    exited INTEGER                               -- 1 if it ran its exit handlers, 0 if not
);

-- Only variables that change how CUDA or its libraries behave.
CREATE TABLE environment (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    name TEXT NOT NULL,
    value TEXT NOT NULL
);

CREATE TABLE thread (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    tid INTEGER,
    name TEXT
);

CREATE TABLE device (
    id INTEGER PRIMARY KEY,
    ordinal INTEGER NOT NULL,                    -- the number that reports call it by
    name TEXT,
    uuid TEXT,
    memory_bytes INTEGER,
    capability INTEGER,                          -- 90 for compute capability 9.0
    multiprocessors INTEGER,
    threads_per_multiprocessor INTEGER,
    blocks_per_multiprocessor INTEGER,
    registers_per_multiprocessor INTEGER,
    shared_bytes_per_multiprocessor INTEGER,
    copy_engines INTEGER
);

-- A context made again after a reset is a new row.
CREATE TABLE context (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    device INTEGER REFERENCES device,
    number INTEGER,                              -- the producer's own number for it
    created_ns INTEGER,
    destroyed_ns INTEGER,
    thread INTEGER REFERENCES thread,            -- who created it
    stack INTEGER REFERENCES stack
);

CREATE TABLE stream (
    id INTEGER PRIMARY KEY,
    context INTEGER REFERENCES context,
    number INTEGER,                              -- the producer's own number for it
    kind INTEGER NOT NULL,                       -- gt_stream_kind
    priority INTEGER,
    name TEXT
);

CREATE TABLE module (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    build_id TEXT,
    executable INTEGER NOT NULL                  -- 1 for a process's main program
);

CREATE TABLE frame (
    id INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,                       -- gt_frame_kind
    function INTEGER REFERENCES string,          -- demangled
    file INTEGER REFERENCES string,
    line INTEGER,
    module INTEGER REFERENCES module,
    offset INTEGER                               -- of the call instruction, in the module
);

-- A stack is its innermost frame and the stack of its caller, which has a lower id.
CREATE TABLE stack (
    id INTEGER PRIMARY KEY,
    caller INTEGER REFERENCES stack,
    frame INTEGER REFERENCES frame
);

CREATE TABLE api (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,                          -- without suffixes: cudaMemcpy
    symbol TEXT NOT NULL                         -- as reported: cudaMemcpy_ptds_v7000
);

-- Calls of the CUDA runtime and driver.
CREATE TABLE call (
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,                         -- NULL if it never returned or is impossible
    thread INTEGER REFERENCES thread,
    api INTEGER REFERENCES api,
    depth INTEGER NOT NULL,                      -- 0, or 1 and more inside another call
    flags INTEGER NOT NULL,                      -- gt_call_flags
    correlation INTEGER,                         -- CUPTI's id, widened so that it never wraps
    result INTEGER,                              -- 0 is success
    overhead_ns INTEGER,                         -- the tracer's own time around this call
    stack INTEGER REFERENCES stack,
    context INTEGER REFERENCES context,
    stream INTEGER REFERENCES stream,            -- the default stream, if it uses that
    object INTEGER,                              -- the event, graph, address or limit (kinds.h) that it names
    bytes INTEGER,
    source INTEGER NOT NULL,                     -- gt_memory_kind that it copies from
    target INTEGER NOT NULL                      -- gt_memory_kind that it writes, makes or frees
);

-- The outermost call that each thread was in when the trace was last written.
CREATE TABLE open_call (
    id INTEGER PRIMARY KEY,
    thread INTEGER REFERENCES thread,
    api INTEGER REFERENCES api,
    since_ns INTEGER NOT NULL,
    stack INTEGER REFERENCES stack
);

-- How a kernel was launched.
CREATE TABLE shape (
    id INTEGER PRIMARY KEY,
    grid_x INTEGER,
    grid_y INTEGER,
    grid_z INTEGER,
    block_x INTEGER,
    block_y INTEGER,
    block_z INTEGER,
    registers INTEGER,                           -- for each thread
    shared_bytes INTEGER,                        -- for each block, static and dynamic
    local_bytes INTEGER                          -- for each thread
);

-- Kernels, copies and memsets, in the order of their launches.
CREATE TABLE gpu_op (
    launch INTEGER NOT NULL,                     -- the outermost call's id; even if unmatched
    sequence INTEGER NOT NULL,                   -- tells apart the operations of one call
    kind INTEGER NOT NULL,                       -- gt_op_kind
    start_ns INTEGER,
    duration_ns INTEGER,                         -- NULL if its times are missing or impossible
    stream INTEGER REFERENCES stream,
    name INTEGER REFERENCES string,              -- a kernel's, demangled
    shape INTEGER REFERENCES shape,
    bytes INTEGER,
    source INTEGER NOT NULL,                     -- gt_memory_kind
    target INTEGER NOT NULL,
    graph_node INTEGER,
    PRIMARY KEY (launch, sequence)
) WITHOUT ROWID;

-- NVTX ranges and marks, framework operators, OpenACC regions and checkpoints.
CREATE TABLE time_range (
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,                         -- 0 for a mark; NULL if it never ended
    thread INTEGER REFERENCES thread,
    kind INTEGER NOT NULL,                       -- gt_range_kind
    name INTEGER REFERENCES string,
    domain INTEGER REFERENCES string,
    stack INTEGER REFERENCES stack
);

-- An allocator that hands out pieces of larger allocations.
CREATE TABLE pool (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    device INTEGER REFERENCES device,
    kind INTEGER NOT NULL,                       -- gt_pool_kind
    name TEXT,
    address INTEGER,                             -- of an announced region
    bytes INTEGER,                               -- its size, or the pool's limit
    alignment INTEGER,
    stack INTEGER REFERENCES stack
);

-- Memory is live from the end of the call that makes it to the start of the one that frees it.
-- A release belongs to the last allocation with the same process, layer and address.
CREATE TABLE memory_event (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER NOT NULL,
    action INTEGER NOT NULL,                     -- gt_memory_action
    kind INTEGER NOT NULL,                       -- gt_memory_kind; GT_MEMORY_PIECE is a layer apart
    process INTEGER REFERENCES process,
    thread INTEGER REFERENCES thread,
    device INTEGER REFERENCES device,
    context INTEGER REFERENCES context,
    address INTEGER,                             -- or the handle, for arrays and cuMemCreate
    bytes INTEGER,                               -- after the allocator's rounding, where known
    requested_bytes INTEGER,                     -- only if it differs
    pool INTEGER REFERENCES pool,
    call INTEGER REFERENCES call,
    stack INTEGER REFERENCES stack
);

-- A pool's own totals, when what it has reserved changes and just before each refusal. In between,
-- its use follows its pieces. CUDA's own pools have no pieces: see the stream-ordered allocations.
CREATE TABLE pool_sample (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER NOT NULL,
    pool INTEGER REFERENCES pool,
    reserved_bytes INTEGER,
    used_bytes INTEGER,
    limit_bytes INTEGER                          -- the most it may reserve, if that is limited
);

-- What NVML and the kernel say of a process and a GPU, on a timer or around a call.
-- The readings that have a cause were taken inside the process, and form a chain. Whatever changed
-- since its last one (on that GPU, for device memory) came about during calls of that cause.
CREATE TABLE reading (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER NOT NULL,
    occasion INTEGER NOT NULL,                   -- gt_reading_occasion
    process INTEGER REFERENCES process,
    thread INTEGER REFERENCES thread,            -- whose call it was taken around
    device INTEGER REFERENCES device,
    process_bytes INTEGER,                       -- what nvidia-smi charges the process
    device_used_bytes INTEGER,                   -- by all processes, without the reserved part
    device_free_bytes INTEGER,
    device_reserved_bytes INTEGER,
    anonymous_bytes INTEGER,                     -- resident host memory
    file_bytes INTEGER,
    shared_bytes INTEGER,
    tracer_bytes INTEGER,                        -- the part of host memory that is the tracer's
    clock_mhz INTEGER,
    memory_clock_mhz INTEGER,
    power_mw INTEGER,
    performance_state INTEGER,
    utilization INTEGER,                         -- percent
    cause INTEGER,                               -- gt_reading_cause
    stack INTEGER REFERENCES stack,              -- of the call it was taken around
    tracer_device_bytes INTEGER                  -- the part of process_bytes that is the tracer's
);

-- A process that is not traced, seen on a GPU. A row is added when its memory changes.
CREATE TABLE neighbour (
    id INTEGER PRIMARY KEY,
    time_ns INTEGER NOT NULL,
    device INTEGER REFERENCES device,
    pid INTEGER,
    name TEXT,
    bytes INTEGER                                -- 0 once it has left
);

-- Managed memory: transfers, page faults, the driver's countermeasures, and the program's requests
-- (prefetches and advice, with no device where they name the host).
CREATE TABLE migration (
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,
    kind INTEGER NOT NULL,                       -- gt_migration_kind
    cause INTEGER NOT NULL,                      -- gt_migration_cause
    process INTEGER REFERENCES process,
    device INTEGER REFERENCES device,
    address INTEGER,
    bytes INTEGER,
    faults INTEGER,
    stack INTEGER REFERENCES stack               -- the host code behind a CPU fault
);

-- Time that CUPTI or the driver spent on something other than the call it was in.
CREATE TABLE overhead (
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,
    kind INTEGER NOT NULL,                       -- gt_overhead_kind
    thread INTEGER REFERENCES thread
);

-- A process that was sampled from outside, whether or not it used CUDA. Where it did, its pid and
-- its threads' tids are those of `process` and `thread`.
CREATE TABLE host_process (                      -- since format 2
    id INTEGER PRIMARY KEY,
    pid INTEGER,
    parent INTEGER REFERENCES host_process,
    name TEXT,
    cores INTEGER,                               -- that its CPU affinity allows
    quota_percent INTEGER                        -- of one core, if its cgroup has a CPU quota
);

CREATE TABLE host_thread (                       -- since format 2
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES host_process,
    tid INTEGER,
    name TEXT
);

-- What a thread did for a stretch of time: one sample, or a run of equal ones. A thread's rows do
-- not overlap. Time between them was not sampled.
CREATE TABLE host_sample (                       -- since format 2
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    thread INTEGER REFERENCES host_thread,
    state INTEGER NOT NULL,                      -- gt_thread_state
    stack INTEGER REFERENCES stack,              -- NULL if it could not be read
    system_call INTEGER REFERENCES string,       -- in which it was blocked: "read", "wait4"
    holder INTEGER REFERENCES host_thread        -- of the GIL that it waited for
);

-- One rank's part in a group of ranks that communicate.
CREATE TABLE communicator (                      -- since format 3
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    device INTEGER REFERENCES device,
    name TEXT,                                   -- equal on all of its ranks, and on no others
    size INTEGER,
    rank INTEGER                                 -- within it, from 0
);

-- An operation that the program asked of NCCL. Where only its kernel tells of it, it starts with
-- its launch and has no duration. Operations that were issued as a group can share a launch.
--
-- Rows of one communicator name and sequence are one collective. Sends and receives are counted
-- apart, for each peer and direction, so a send and its receive have the same sequence.
CREATE TABLE collective_call (                   -- since format 3
    id INTEGER PRIMARY KEY,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,                         -- on the host; NULL if it never returned
    thread INTEGER REFERENCES thread,
    operation INTEGER NOT NULL,                  -- gt_collective_kind
    communicator INTEGER REFERENCES communicator,
    sequence INTEGER,
    bytes INTEGER,                               -- one rank's share, if it gathers or scatters
    peer INTEGER,                                -- or the root: a rank in the communicator
    launch INTEGER,                              -- gpu_op.launch of its kernel; NULL if it has none
    stack INTEGER REFERENCES stack
);

CREATE VIEW memory_kinds (id, name) AS
VALUES (1, 'pageable'), (2, 'pinned'), (3, 'device'), (4, 'array'), (5, 'managed'),
       (6, 'static'), (7, 'managed-static'), (8, 'stream-ordered'), (9, 'virtual'),
       (10, 'registered'), (11, 'piece'), (12, 'host');

-- Depth 0 is the innermost frame.
CREATE VIEW stacks AS
WITH RECURSIVE walk (stack, depth, caller, frame) AS (
    SELECT id, 0, caller, frame FROM stack
    UNION ALL
    SELECT walk.stack, depth + 1, s.caller, s.frame FROM walk JOIN stack s ON s.id = walk.caller)
SELECT walk.stack, depth, (SELECT text FROM string WHERE id = f.function) AS function,
       (SELECT text FROM string WHERE id = f.file) AS file, f.line, m.path AS module, f.offset,
       CASE f.kind WHEN 0 THEN 'native' WHEN 1 THEN 'inlined' WHEN 2 THEN 'python' END AS kind
  FROM walk JOIN frame f ON f.id = walk.frame LEFT JOIN module m ON m.id = f.module;

CREATE VIEW calls AS
SELECT c.id, a.name, c.start_ns, c.start_ns + c.duration_ns AS end_ns, c.duration_ns, p.pid, t.tid,
       c.depth, c.result, c.correlation, s.number AS stream, c.bytes, c.flags & 1 AS captured,
       c.overhead_ns, c.stack
  FROM call c LEFT JOIN api a ON a.id = c.api LEFT JOIN thread t ON t.id = c.thread
  LEFT JOIN process p ON p.id = t.process LEFT JOIN stream s ON s.id = c.stream;

CREATE VIEW gpu_ops AS
SELECT CASE o.kind WHEN 1 THEN 'kernel' WHEN 2 THEN 'copy' WHEN 3 THEN 'memset' END AS kind,
       n.text AS name, o.start_ns, o.start_ns + o.duration_ns AS end_ns, o.duration_ns, p.pid,
       d.ordinal AS device, s.number AS stream,
       CASE s.kind WHEN 1 THEN 'legacy' WHEN 2 THEN 'blocking' WHEN 3 THEN 'non-blocking'
                   WHEN 4 THEN 'per-thread' END AS stream_kind,
       o.bytes, (SELECT name FROM memory_kinds WHERE id = o.source) AS source,
       (SELECT name FROM memory_kinds WHERE id = o.target) AS target,
       CASE WHEN o.launch & 1 THEN o.launch END AS call_id, o.graph_node,
       h.grid_x, h.grid_y, h.grid_z, h.block_x, h.block_y, h.block_z, h.registers, h.shared_bytes
  FROM gpu_op o LEFT JOIN string n ON n.id = o.name LEFT JOIN stream s ON s.id = o.stream
  LEFT JOIN context x ON x.id = s.context LEFT JOIN process p ON p.id = x.process
  LEFT JOIN device d ON d.id = x.device LEFT JOIN shape h ON h.id = o.shape;

-- end_ns is NULL for memory that was never freed, and for a request that failed.
CREATE VIEW allocations AS
SELECT e.id, e.time_ns AS start_ns, CASE WHEN e.action = 1 THEN e.next_ns END AS end_ns,
       (SELECT name FROM memory_kinds WHERE id = e.kind) AS kind, e.address, e.bytes,
       coalesce(e.requested_bytes, e.bytes) AS requested_bytes, e.action = 3 AS failed, p.pid,
       d.ordinal AS device, (SELECT name FROM pool WHERE id = e.pool) AS pool,
       (SELECT a.name FROM call c JOIN api a ON a.id = c.api WHERE c.id = e.call) AS call,
       e.call AS call_id, e.stack
  FROM (SELECT *, lead(time_ns) OVER (PARTITION BY process, CASE kind WHEN 11 THEN pool END,
                                      address, action = 3 ORDER BY id) AS next_ns
          FROM memory_event) e
  LEFT JOIN process p ON p.id = e.process LEFT JOIN device d ON d.id = e.device
 WHERE e.action <> 2;

CREATE VIEW ranges AS
SELECT r.id, n.text AS name, r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
       CASE r.kind WHEN 1 THEN 'nvtx' WHEN 2 THEN 'nvtx-start-end' WHEN 3 THEN 'mark'
                   WHEN 4 THEN 'operator' WHEN 5 THEN 'openacc' WHEN 6 THEN 'checkpoint' END AS kind,
       (SELECT text FROM string WHERE id = r.domain) AS domain, p.pid, t.tid, r.stack
  FROM time_range r LEFT JOIN string n ON n.id = r.name LEFT JOIN thread t ON t.id = r.thread
  LEFT JOIN process p ON p.id = t.process;

CREATE VIEW migrations AS
SELECT m.id, m.start_ns, m.start_ns + m.duration_ns AS end_ns, m.duration_ns,
       CASE m.kind WHEN 1 THEN 'to-device' WHEN 2 THEN 'to-host' WHEN 3 THEN 'cpu-fault'
                   WHEN 4 THEN 'gpu-fault' WHEN 5 THEN 'thrashing' WHEN 6 THEN 'throttling'
                   WHEN 7 THEN 'remote-map' WHEN 8 THEN 'between-devices'
                   WHEN 100 THEN 'request' END AS kind,
       CASE m.cause WHEN 1 THEN 'prefetch' WHEN 2 THEN 'fault' WHEN 3 THEN 'speculation'
                    WHEN 4 THEN 'eviction' WHEN 5 THEN 'access-counters'
                    WHEN 101 THEN 'set-read-mostly' WHEN 102 THEN 'unset-read-mostly'
                    WHEN 103 THEN 'set-preferred-location' WHEN 104 THEN 'unset-preferred-location'
                    WHEN 105 THEN 'set-accessed-by' WHEN 106 THEN 'unset-accessed-by' END AS cause,
       m.address, m.bytes, m.faults, p.pid, d.ordinal AS device, m.stack
  FROM migration m LEFT JOIN process p ON p.id = m.process LEFT JOIN device d ON d.id = m.device;

-- The kernel's times are NULL where it has none, as with one rank, or never ended.
CREATE VIEW collectives AS
SELECT c.id, CASE c.operation WHEN 1 THEN 'all-reduce' WHEN 2 THEN 'all-gather'
                  WHEN 3 THEN 'reduce-scatter' WHEN 4 THEN 'all-to-all' WHEN 5 THEN 'broadcast'
                  WHEN 6 THEN 'reduce' WHEN 7 THEN 'gather' WHEN 8 THEN 'scatter'
                  WHEN 9 THEN 'send' WHEN 10 THEN 'receive' END AS operation,
       c.start_ns, c.start_ns + c.duration_ns AS end_ns, p.pid, t.tid, d.ordinal AS device,
       m.name AS communicator, m.size, m.rank, c.sequence, c.bytes, c.peer,
       CASE WHEN c.launch & 1 THEN c.launch END AS call_id,
       (SELECT min(start_ns) FROM gpu_op WHERE launch = c.launch) AS kernel_start_ns,
       (SELECT max(start_ns + duration_ns) FROM gpu_op WHERE launch = c.launch) AS kernel_end_ns,
       c.stack
  FROM collective_call c LEFT JOIN communicator m ON m.id = c.communicator
  LEFT JOIN thread t ON t.id = c.thread LEFT JOIN process p ON p.id = coalesce(t.process, m.process)
  LEFT JOIN device d ON d.id = m.device;
