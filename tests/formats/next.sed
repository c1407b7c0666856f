# Turns trace.sql into that of a later format, for test_upgrade.py. The row types cannot change
# without a whole build, so the "new" table and columns are ones that exist; the test takes them out
# of a trace to make it old.
s/^PRAGMA user_version = [0-9]+/PRAGMA user_version = 1000/
/^CREATE TABLE neighbour /s/$/ -- since format 1000/
/^    graph_node INTEGER/s/$/ -- since format 1000/
/^    tracer_device_bytes INTEGER/s/$/; since format 1000/
/^    target INTEGER NOT NULL +-- gt_memory_kind that it writes/s/$/; since format 1000/
s/^SELECT c\.id, a\.name, /&c.target AS new_column, /
$a CREATE VIEW new_view AS SELECT count(*) AS neighbours FROM neighbour;
