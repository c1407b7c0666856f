-- The derived tables of the memory analysis. As in findings.sql, only the views are an interface.
--
-- The C row types are generated from this file: keep one column on each line.

-- The high-water mark of one kind of memory in one place.
CREATE TABLE memory_peak (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                          -- device, pinned, managed or pool
    device INTEGER,                              -- ordinal
    bytes INTEGER,
    at_ns INTEGER,
    pool_used_bytes INTEGER,                     -- the peaks of all the GPU's pools together
    pool_reserved_bytes INTEGER,
    driver_bytes INTEGER,                        -- the most that nvidia-smi would show
    driver_at_ns INTEGER,
    driver_estimated INTEGER NOT NULL,           -- 1 if no reading gave that figure itself
    device_bytes INTEGER,                        -- the size of the GPU
    free_bytes INTEGER,                          -- on the GPU, at the driver's peak
    others_bytes INTEGER,                        -- held by untraced processes, likewise
    note TEXT                                    -- what the owners cannot tell
);

-- The parts of driver_bytes, which add up to it.
CREATE TABLE memory_layer (
    id INTEGER PRIMARY KEY,
    peak INTEGER REFERENCES memory_peak,
    name TEXT NOT NULL,
    label TEXT NOT NULL,
    bytes INTEGER
);

-- One line's memory at a moment, largest first.
CREATE TABLE memory_owner (
    id INTEGER PRIMARY KEY,
    moment TEXT NOT NULL,                        -- peak, exit, refusal or between
    peak INTEGER REFERENCES memory_peak,         -- for the first two
    refusal INTEGER REFERENCES memory_refusal,
    memory TEXT NOT NULL,                        -- device, pinned, managed or pool
    device INTEGER,                              -- ordinal
    role TEXT NOT NULL,                          -- buffers, workspace, segments, tensors, pieces, graphs, unused
    label TEXT NOT NULL,
    function TEXT,
    file TEXT,
    line INTEGER,
    module TEXT,
    offset INTEGER,
    via TEXT,
    callers TEXT,                                -- the main ones, if the line has several
    bytes INTEGER NOT NULL,                      -- for between, the change
    count INTEGER,
    padding_bytes INTEGER,
    lowers_bytes INTEGER,                        -- how far the peak would fall without it
    next_peak_ns INTEGER                         -- the peak that would take over before it is gone
);

-- The stacks of an owner at a peak. They add up to it, unless its role is unused.
CREATE TABLE memory_stack (
    id INTEGER PRIMARY KEY,
    owner INTEGER REFERENCES memory_owner,
    stack INTEGER REFERENCES stack,
    bytes INTEGER NOT NULL,
    count INTEGER NOT NULL
);

-- One band of a chart of memory over time, stacked by owner; a chart's are listed from the bottom
-- up. The band's upper edge is a track: see analyzer/timeline/owner_chart.h.
CREATE TABLE memory_band (
    id INTEGER PRIMARY KEY,
    chart INTEGER NOT NULL,                      -- the id of the chart's lowest band
    memory TEXT NOT NULL,                        -- device, pinned, managed or pool
    title TEXT NOT NULL,                         -- of the chart: "GPU 0", "pinned memory"
    kind INTEGER NOT NULL,                       -- gt_band_kind
    name TEXT NOT NULL,                          -- "train.py:61", "cuBLAS"
    label TEXT NOT NULL,                         -- in full
    stack INTEGER REFERENCES stack,              -- under which the owner held most
    grows INTEGER NOT NULL,                      -- 1 if it has a leak or growth finding
    most_bytes INTEGER NOT NULL                  -- at the band's own highest
);

CREATE TABLE memory_pool (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                          -- cuda, pytorch, cupy or announced
    label TEXT NOT NULL,
    name TEXT,
    pid INTEGER,
    device INTEGER,                              -- ordinal
    used_bytes INTEGER,                          -- each at its own peak
    reserved_bytes INTEGER,
    limit_bytes INTEGER,
    peak INTEGER REFERENCES memory_peak          -- has the owners of an announced pool's pieces
);

-- A GPU's PyTorch tensors by role, when most bytes were in use. The five rows add up to those.
CREATE TABLE memory_role (
    id INTEGER PRIMARY KEY,
    device INTEGER,                              -- ordinal
    at_ns INTEGER NOT NULL,
    role TEXT NOT NULL,                          -- parameters, gradients, optimizer, activations, other
    bytes INTEGER NOT NULL
);

-- The modules that made most of those activations, largest first.
CREATE TABLE memory_module (
    id INTEGER PRIMARY KEY,
    device INTEGER,                              -- ordinal
    module TEXT NOT NULL,                        -- its class, after its parent's: "Block > Linear"
    bytes INTEGER NOT NULL
);

-- The first request that each line of each process was refused.
CREATE TABLE memory_refusal (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    pid INTEGER,
    rank INTEGER,
    device INTEGER,                              -- ordinal
    function TEXT,
    file TEXT,
    line INTEGER,
    limit_name TEXT NOT NULL,                    -- segment, pool, device, other-process, host, unknown
    limit_bytes INTEGER,
    asked_bytes INTEGER,
    padded_bytes INTEGER,
    free_bytes INTEGER,                          -- in the pool that refused, or else on the GPU
    largest_free_bytes INTEGER,
    device_free_bytes INTEGER,
    others_bytes INTEGER                         -- held on the GPU by all other processes
);

-- A process at its highest reading of host and device memory together.
CREATE TABLE footprint_total (
    id INTEGER PRIMARY KEY,
    pid INTEGER,
    name TEXT,
    at_ns INTEGER NOT NULL,
    host_bytes INTEGER,
    device_bytes INTEGER,
    notable INTEGER NOT NULL                     -- 1 if it has a finding
);

-- What each stage of starting had added by then, in their order.
CREATE TABLE footprint_stage (
    id INTEGER PRIMARY KEY,
    total INTEGER REFERENCES footprint_total,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    library TEXT,
    file TEXT,
    line INTEGER,
    count INTEGER NOT NULL,
    duration_ns INTEGER,
    host_bytes INTEGER,                          -- the sum of the next three, where they are known
    anonymous_bytes INTEGER,
    file_bytes INTEGER,
    shared_bytes INTEGER,
    device_bytes INTEGER
);

-- A process whose context sat idle on a GPU. All but idle_ns is of its longest pause.
CREATE TABLE memory_idle (
    id INTEGER PRIMARY KEY,
    pid INTEGER,
    device INTEGER,                              -- ordinal
    from_ns INTEGER NOT NULL,
    idle_ns INTEGER NOT NULL,
    bytes INTEGER,
    clock_mhz INTEGER,
    power_mw INTEGER,
    making_ns INTEGER                            -- how long the context took to make
);

-- The two moments of --between.
CREATE TABLE memory_between (
    id INTEGER PRIMARY KEY,
    from_name TEXT NOT NULL,
    to_name TEXT NOT NULL,
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL
);

CREATE VIEW memory_peaks AS
SELECT kind, device, bytes, at_ns, driver_bytes, pool_used_bytes, pool_reserved_bytes
  FROM memory_peak WHERE kind <> 'pool';

CREATE VIEW memory_layers AS
SELECT p.device, l.name, l.bytes FROM memory_layer l JOIN memory_peak p ON p.id = l.peak;

CREATE VIEW memory_owners AS
SELECT moment, memory, device, role, function, file, line, via, bytes, count, padding_bytes,
       lowers_bytes
  FROM memory_owner;

CREATE VIEW memory_roles AS SELECT device, at_ns, role, bytes FROM memory_role;

CREATE VIEW memory_modules AS SELECT device, module, bytes FROM memory_module;

CREATE VIEW footprint AS
SELECT t.pid, s.kind, s.label, s.library, s.file, s.line, s.count, s.duration_ns,
       s.host_bytes, s.anonymous_bytes, s.file_bytes, s.shared_bytes, s.device_bytes
  FROM footprint_stage s JOIN footprint_total t ON t.id = s.total;
