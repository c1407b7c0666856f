-- Derived, like findings.sql: where each rank stands at the end of its trace, from which
-- analyzer/ranks/hang.c tells whether a job is stuck.
--
-- The C row types are generated from this file: keep one column on each line.

-- A process that has communicators, and whose operations were all recorded.
CREATE TABLE standing (
    id INTEGER PRIMARY KEY,
    rank INTEGER,                                -- in the job
    pid INTEGER,
    origin INTEGER NOT NULL,                     -- of its trace, in nanoseconds since the Unix epoch
    end_ns INTEGER NOT NULL,                     -- of the process, or of the trace so far
    fate INTEGER NOT NULL,                       -- gt_fate
    pause_ns INTEGER NOT NULL,                   -- its second longest between two operations
    function TEXT,                               -- the user's line at which it was last seen
    file TEXT,
    line INTEGER,
    seen_ns INTEGER,
    state INTEGER,                               -- gt_thread_state, if a sample saw it there
    call TEXT                                    -- the CUDA call that it is in
);

-- The last operations on each of its communicators, with each peer's sends and receives apart. A
-- communicator without collectives has one of sequence 0.
CREATE TABLE last_collective (
    id INTEGER PRIMARY KEY,
    standing INTEGER REFERENCES standing,
    communicator TEXT NOT NULL,
    size INTEGER,
    rank INTEGER,                                -- in the communicator
    operation INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    bytes INTEGER,
    peer INTEGER,
    start_ns INTEGER NOT NULL,
    kernel_end_ns INTEGER,
    function TEXT,
    file TEXT,
    line INTEGER
);
