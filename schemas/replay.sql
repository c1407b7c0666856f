-- Derived, like findings.sql: where the GPUs' time went, and what replay did.
--
-- The C row types are generated from this file: keep one column on each line.

-- One row for each GPU that ran anything. The times add up to summary.duration_ns.
CREATE TABLE gpu_time (
    id INTEGER PRIMARY KEY,
    device INTEGER,                              -- ordinal
    busy_ns INTEGER NOT NULL,
    startup_ns INTEGER NOT NULL,                 -- idle before the first step, or the first work
    after_waits_ns INTEGER NOT NULL,             -- idle because a wait had held the CPU back
    launch_bound_ns INTEGER NOT NULL,            -- short gaps until the next launch
    host_work_ns INTEGER NOT NULL,               -- long ones
    queued_ns INTEGER NOT NULL,                  -- work was queued, and had yet to start
    shutdown_ns INTEGER NOT NULL                 -- idle after the last work
);

-- Where the window's time goes, averaged over the GPUs that work in it. The rows add up to
-- summary.window_ns.
CREATE TABLE budget (
    id INTEGER PRIMARY KEY,
    cause TEXT NOT NULL,                         -- a finding's kind, gpu-work or unexplained
    ns INTEGER NOT NULL,
    finding INTEGER REFERENCES finding,
    text TEXT NOT NULL,                          -- what happens, in a few words
    function TEXT,                               -- the site, as in a finding
    file TEXT,
    line INTEGER,
    module TEXT,
    offset INTEGER,
    from_function TEXT,                          -- for host work, the site before the gap
    from_file TEXT,
    from_line INTEGER,
    from_module TEXT,
    from_offset INTEGER
);

-- Every step, if the window is the steps. The first summary.warm_up_steps of them lie before it.
CREATE TABLE step_time (
    id INTEGER PRIMARY KEY,                      -- its number, from 1
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL
);

-- The budget within each of the slowest steps.
CREATE TABLE step_cost (
    id INTEGER PRIMARY KEY,
    step INTEGER REFERENCES step_time,
    budget INTEGER REFERENCES budget,
    ns INTEGER NOT NULL
);

-- What followed each wait.
CREATE TABLE aftermath (
    id INTEGER PRIMARY KEY,                      -- the stall's
    gpu_idle_ns INTEGER NOT NULL,                -- that it caused: at most as long as it blocked
    idle_start_ns INTEGER,                       -- that idle time is the GPU's gaps between these
    idle_end_ns INTEGER,
    device INTEGER REFERENCES device,
    held_launch INTEGER,                         -- the gpu_op that the thread queued next
    held_sequence INTEGER
);

-- One row, if the trace could be replayed. It covers the whole trace, whatever --range says.
CREATE TABLE replay (
    id INTEGER PRIMARY KEY,
    recorded_ns INTEGER NOT NULL,
    replayed_ns INTEGER NOT NULL,                -- with nothing changed
    untraced_ns INTEGER NOT NULL,                -- with the tracer's cost taken out
    range_reason TEXT                            -- why the saving from all fixes is a range
);

-- What replay changes to fix a finding.
CREATE TABLE remedy (
    id INTEGER PRIMARY KEY,
    finding INTEGER REFERENCES finding,          -- NULL for fixing them all
    cause INTEGER NOT NULL,                      -- as analyzer/replay/cause.h numbers them
    changes INTEGER NOT NULL                     -- gt_change flags
);

-- Host time that replay takes out to fix a finding: what the process spent between its calls here.
CREATE TABLE host_cut (
    id INTEGER PRIMARY KEY,
    finding INTEGER REFERENCES finding,          -- NULL for fixing them all
    process INTEGER REFERENCES process,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL
);

-- The GPU's time in the window, for each line, operator, module and kernel that occur together.
CREATE TABLE gpu_line (
    id INTEGER PRIMARY KEY,
    function TEXT,                               -- the site, as in a finding
    file TEXT,
    line INTEGER,
    module TEXT,
    offset INTEGER,
    operator_name TEXT,                          -- the innermost
    layer TEXT,                                  -- the class of the model's innermost module
    kernel TEXT,                                 -- or (copy) or (memset)
    backward INTEGER NOT NULL,
    ns INTEGER NOT NULL,
    count INTEGER NOT NULL,                      -- 0 if it runs only outside the window
    waste TEXT                                   -- a clause on what is wasteful in the kernel
);

-- A line that would keep the step from being captured as a CUDA graph.
CREATE TABLE capture_blocker (
    id INTEGER PRIMARY KEY,
    reason TEXT NOT NULL,                        -- wait, allocation, difference, setting, stream
    call TEXT,
    function TEXT,
    file TEXT,
    line INTEGER,
    module TEXT,
    offset INTEGER,
    steps INTEGER NOT NULL                       -- in how many
);

CREATE VIEW gpu_lines AS
SELECT function, file, line, operator_name AS operator, layer AS module, kernel, backward, ns, count,
       waste
  FROM gpu_line WHERE count > 0 ORDER BY ns DESC;
