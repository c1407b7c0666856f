-- Derived, like findings.sql: what a job needs of a trace's collectives. Blobs hold the structs of
-- analyzer/ranks/party.h.
--
-- The C row types are generated from this file: keep one column on each line.

-- One row for each GPU that runs collectives, over the whole trace. The columns from `matched` on
-- compare it with the trace's other GPUs, in the collectives that match theirs.
CREATE TABLE party (
    id INTEGER PRIMARY KEY,
    rank INTEGER NOT NULL,                       -- or else the ordinal
    label TEXT NOT NULL,
    device INTEGER REFERENCES device,
    ordinal INTEGER,
    collectives INTEGER NOT NULL,
    window_from INTEGER NOT NULL,                -- how many of them come before the window
    window_to INTEGER NOT NULL,                  -- and how many before its end
    tail_ns INTEGER NOT NULL,                    -- from the end of those to that of the window
    work_ns INTEGER NOT NULL,                    -- with any other operation running
    exposed_ns INTEGER NOT NULL,                 -- with only collectives running
    idle_ns INTEGER NOT NULL,                    -- between its first operation and its last
    peak_bytes INTEGER,
    matched INTEGER NOT NULL,
    late INTEGER NOT NULL,                       -- 1 if the straggler finding names it
    transfer_ns INTEGER,
    waited_ns INTEGER,
    arrived_last INTEGER,
    others_waited_ns INTEGER,
    behind_next_ns INTEGER,
    all_waited_ns INTEGER,
    exposed_transfer_ns INTEGER,                 -- these two cover only the window
    exposed_waiting_ns INTEGER,
    bus_bytes INTEGER,                           -- of the collectives whose size is known
    bus_ns INTEGER                               -- their transfers, or else their whole kernels
);

CREATE TABLE party_kernels (
    id INTEGER PRIMARY KEY,                      -- the party's
    kernels BLOB                                 -- gt_party_kernel, in the order that they start
);

-- What many of those kernels have in common.
CREATE TABLE party_signature (
    id INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    name TEXT NOT NULL,
    communicator TEXT,
    size INTEGER,                                -- of that, in ranks
    channel INTEGER,                             -- a hash of that and, for a pair, of who takes part
    likeness INTEGER NOT NULL,                   -- a hash of what must agree between ranks
    pairwise INTEGER NOT NULL,                   -- 1 if it may be a send or a receive
    bytes INTEGER,
    bus_bytes INTEGER                            -- what its busiest link carries
);

-- A row of the budget that has most of the idle time before some of those kernels.
CREATE TABLE party_cause (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    function TEXT,
    file TEXT,
    line INTEGER
);

-- Where a fix wins time for a party in the window, if its collectives last as long as they did.
CREATE TABLE party_gains (
    id INTEGER PRIMARY KEY,
    party INTEGER REFERENCES party,
    finding INTEGER REFERENCES finding,
    spread_ns INTEGER NOT NULL,                  -- at no known place
    tail_ns INTEGER NOT NULL,                    -- after the last collective
    gains BLOB                                   -- gt_party_gain, in the order of the kernels
);
