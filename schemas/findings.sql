-- The derived part of a trace: everything that reports show. It is rebuilt whenever its stamp is
-- stale, so only the views are an interface. It lies in the trace where that can be written, and
-- in the user's cache otherwise; the views therefore use derived tables alone. Only host_samples
-- is too large to copy, and `query` makes it again where the two parts lie apart.
--
-- The C row types are generated from this file: keep one column on each line.

-- Which analyzer, with which options, derived the rest.
CREATE TABLE stamp (
    text TEXT NOT NULL
);

-- One row of totals. With --range they cover that range alone.
CREATE TABLE summary (
    id INTEGER PRIMARY KEY,
    duration_ns INTEGER NOT NULL,
    calls INTEGER,
    failed_calls INTEGER,                        -- in failed-call findings; NULL without results
    kernels INTEGER,
    kernel_ns INTEGER,
    gpu_busy_ns INTEGER,                         -- with any operation running, averaged over GPUs
    stalls INTEGER,                              -- hidden waits
    blocked_ns INTEGER,                          -- in hidden waits
    saving_ns INTEGER,                           -- from fixing every finding
    saving_low_ns INTEGER,                       -- both set where replay can only give a range
    saving_high_ns INTEGER,
    steps INTEGER,
    step_name TEXT,                              -- NULL if steps were found from the calls
    first_step_ns INTEGER,
    last_step_ns INTEGER,                        -- when the last step and its GPU work end
    warm_up_steps INTEGER,
    window_kind INTEGER NOT NULL,                -- gt_window_kind
    window_start_ns INTEGER,                     -- NULL for --range, which may have many parts
    window_calls_ns INTEGER,                     -- when the first steady step's calls begin
    window_ns INTEGER,
    window_steps INTEGER,
    step_ns INTEGER,                             -- their median
    window_busy_ns INTEGER,
    window_exposed_ns INTEGER,                   -- with only collectives running; that is not busy
    unmatched_collectives INTEGER,               -- kernels that match none on another GPU
    window_gpus INTEGER,                         -- that work in it
    step_launches INTEGER,                       -- in the median step
    forecast_step_ns INTEGER,                    -- as a CUDA graph; NULL if it is one
    capture_blockers INTEGER,                    -- how many rows that table has; likewise
    window_saving_ns INTEGER,                    -- from fixing the findings that are not minor
    window_saving_low_ns INTEGER,
    window_saving_high_ns INTEGER,
    tracer_ns INTEGER,                           -- by how much tracing lengthened the window
    import_name TEXT,                            -- the package that took start-up longest to import
    import_ns INTEGER,
    peak_bytes INTEGER,                          -- the highest of the memory peaks
    to_device_bytes INTEGER,                     -- managed memory, prefetches included
    to_host_bytes INTEGER
);

-- What the trace lacks, and how that narrows the analysis, in whole sentences.
CREATE TABLE caveat (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL
);

-- So many calls lack their GPU work, or the reverse, that a finding could be missing. At most one.
CREATE TABLE gap (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL                           -- a clause that says what was not recorded
);

CREATE TABLE finding (
    id INTEGER PRIMARY KEY,
    rank INTEGER NOT NULL,                       -- its number in the report, from 1
    kind TEXT NOT NULL,
    hidden INTEGER NOT NULL,                     -- 1 for a hidden wait
    information INTEGER NOT NULL,                -- 1 if it is worth knowing but no fault
    startup INTEGER NOT NULL,                    -- 1 if it happens only before the first step
    minor INTEGER NOT NULL,                      -- 1 if the text folds it away
    leading INTEGER NOT NULL,                    -- 1 if it is among those that the text leads with
    part_of INTEGER,                             -- the rank of the one that the text shows it under
    own_fix INTEGER NOT NULL,                    -- 1 if it needs a fix apart from that one's
    call TEXT,
    via TEXT,                                    -- the library entry point or destructor
    function TEXT,                               -- the user's, or else the enclosing range
    file TEXT,
    line INTEGER,
    module TEXT,
    offset INTEGER,
    library_file TEXT,                           -- the Python library's own line that waits
    library_line INTEGER,
    stack INTEGER REFERENCES stack,              -- of its costliest occurrence at that line
    process INTEGER REFERENCES process,          -- of its costliest occurrence
    device INTEGER,                              -- ordinal
    count INTEGER NOT NULL,
    calls INTEGER,                               -- of a wait: with those that did not wait
    first_ns INTEGER,
    last_ns INTEGER,
    worst_ns INTEGER,                            -- when its costliest occurrence began
    blocked_ns INTEGER,
    gpu_idle_ns INTEGER,
    cost_ns INTEGER,                             -- time lost in other ways than a wait
    saving_ns INTEGER,
    saving_low_ns INTEGER,
    saving_high_ns INTEGER,
    budget_ns INTEGER,                           -- the budget's rows that lead to it or its parts
    window_saving_ns INTEGER,                    -- with its parts; these add up to the summary's
    window_saving_low_ns INTEGER,
    window_saving_high_ns INTEGER,
    forecast_step_ns INTEGER,                    -- for launch-bound: the summary's
    ranks TEXT,                                  -- for straggler: the late ones, as in "0, 6"
    bytes INTEGER,
    waited_for TEXT,                             -- the GPU work that it waited longest for
    waited_file TEXT,                            -- where that was launched
    waited_line INTEGER,
    title TEXT NOT NULL,
    detail TEXT,                                 -- sentences, one on each line
    fix TEXT
);

-- One row for each wait, explicit ones included.
CREATE TABLE stall (
    id INTEGER PRIMARY KEY,                      -- the call's id
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    blocked_ns INTEGER NOT NULL,
    finding INTEGER REFERENCES finding,
    thread INTEGER REFERENCES thread,
    range TEXT,                                  -- the innermost NVTX range on the thread
    waited_launch INTEGER,                       -- the gpu_op that it waited for
    waited_sequence INTEGER
);

-- The user's line in a stack that was sampled.
CREATE TABLE sample_line (
    id INTEGER PRIMARY KEY,                      -- the stack's
    function TEXT,
    file TEXT,
    line INTEGER
);

-- One line of the viewer's timeline. Blobs hold packed marks: see analyzer/timeline/mark.h.
CREATE TABLE track (
    id INTEGER PRIMARY KEY,
    type INTEGER NOT NULL,                       -- gt_track_type
    process INTEGER REFERENCES process,
    device INTEGER REFERENCES device,
    owner INTEGER NOT NULL,                      -- a thread's or a stream's id, or 0
    level INTEGER NOT NULL,                      -- of nesting; for waits, the finding's id
    leaves INTEGER NOT NULL,                     -- how many of its pages hold single events
    pages BLOB,                                  -- each page's total, labelled with the page's id
    labels BLOB                                  -- each label's extent and count
);

CREATE TABLE track_page (
    id INTEGER PRIMARY KEY,
    marks BLOB
);

-- One level of a map of managed memory. A process's lanes go up through the addresses that moved.
CREATE TABLE address_lane (
    id INTEGER PRIMARY KEY,
    process INTEGER REFERENCES process,
    level INTEGER NOT NULL,
    address INTEGER NOT NULL,                    -- its lowest
    end_address INTEGER NOT NULL,
    place TEXT,                                  -- the line that allocated it
    thrashes INTEGER NOT NULL                    -- 1 if a page in it does
);

CREATE VIEW findings AS
SELECT rank, kind, call, via, function, file, line, count, blocked_ns, gpu_idle_ns, saving_ns,
       bytes, hidden, startup, waited_for, title, detail, fix, minor, part_of, calls,
       window_saving_ns, forecast_step_ns
  FROM finding ORDER BY rank;

CREATE VIEW stalls AS
SELECT s.start_ns, s.start_ns + s.duration_ns AS end_ns, s.blocked_ns, f.kind, f.call, s.range,
       f.via, f.function, f.file, f.line, f.hidden, f.rank AS finding, s.id AS call_id
  FROM stall s JOIN finding f ON f.id = s.finding;

CREATE VIEW host_samples AS
SELECT s.start_ns, s.start_ns + s.duration_ns AS end_ns, s.duration_ns, p.pid, t.tid,
       CASE s.state WHEN 1 THEN 'running' WHEN 2 THEN 'runnable' WHEN 3 THEN 'gil' WHEN 4 THEN 'gc'
                    WHEN 5 THEN 'sleep' WHEN 6 THEN 'io' WHEN 7 THEN 'lock'
                    WHEN 8 THEN 'cuda' END AS state,
       l.file, l.line, l.function, s.stack, t.name AS thread_name,
       (SELECT text FROM string WHERE id = s.system_call) AS system_call,
       (SELECT tid FROM host_thread WHERE id = s.holder) AS holder_tid
  FROM host_sample s LEFT JOIN host_thread t ON t.id = s.thread
  LEFT JOIN host_process p ON p.id = t.process LEFT JOIN sample_line l ON l.id = s.stack;
