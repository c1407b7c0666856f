-- Derived, like findings.sql: the GPU's work and its idle time by stack, for flame graphs.
--
-- The C row types are generated from this file: keep one column on each line.

-- A path is its parent's and one more part. Those of one log are numbered from 1, in order of id.
CREATE TABLE flame_path (
    id INTEGER PRIMARY KEY,
    log INTEGER NOT NULL,                        -- gt_flame_log_id
    parent INTEGER NOT NULL,                     -- a lower number, or 0
    part INTEGER NOT NULL,                       -- gt_flame_part
    stack INTEGER REFERENCES stack,              -- the part is all its frames, or else a name
    name TEXT,
    file TEXT,
    line INTEGER,
    outside INTEGER NOT NULL                     -- 1 if its time is not in the window
);

-- A run of occurrences, as packed marks labelled with their paths: see analyzer/timeline/mark.h.
CREATE TABLE flame_page (
    id INTEGER PRIMARY KEY,
    log INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    sums BLOB,                                   -- one folded mark for each path
    longest BLOB                                 -- and its longest single one
);

CREATE TABLE flame_marks (
    id INTEGER PRIMARY KEY,                      -- the page's
    marks BLOB
);
