-- Format 1. The tables mirror the structs of src/model/model.h, which explains each column.
-- They may change between releases; the views at the end are the stable way in.

CREATE TABLE run (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- a deleted run's id is never given out again
    uuid TEXT NOT NULL UNIQUE,
    label TEXT,
    origin TEXT NOT NULL,
    status TEXT NOT NULL,
    title TEXT, command TEXT, source TEXT, format TEXT,
    digest TEXT UNIQUE,
    plan TEXT, planned_points INTEGER,
    started_at TEXT, wall_ns INTEGER, exit_status INTEGER,
    host TEXT, job TEXT, rank INTEGER,
    umprof_version TEXT
);

CREATE TABLE device (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    ordinal INTEGER, uuid TEXT, name TEXT, pci_bus_id TEXT, host TEXT, job TEXT,
    driver TEXT, driver_cuda TEXT, toolkit TEXT,
    cc_major INTEGER, cc_minor INTEGER, sm_count INTEGER, warp_size INTEGER,
    max_threads_per_block INTEGER, max_threads_per_sm INTEGER, max_blocks_per_sm INTEGER,
    max_block_x INTEGER, max_block_y INTEGER, max_block_z INTEGER,
    max_grid_x INTEGER, max_grid_y INTEGER, max_grid_z INTEGER,
    registers_per_block INTEGER, registers_per_sm INTEGER,
    shared_per_block INTEGER, shared_per_block_optin INTEGER, shared_per_sm INTEGER,
    shared_reserved_per_block INTEGER,
    memory_bytes INTEGER, constant_bytes INTEGER, l2_bytes INTEGER,
    clock_khz INTEGER, memory_clock_khz INTEGER, memory_bus_bits INTEGER, peak_bandwidth REAL,
    pcie_generation INTEGER, pcie_width INTEGER, link_bandwidth REAL, copy_engines INTEGER,
    ecc INTEGER, integrated INTEGER, unified_addressing INTEGER, can_map_host INTEGER,
    managed_memory INTEGER, concurrent_managed_access INTEGER, pageable_access INTEGER,
    host_page_tables INTEGER,
    peers TEXT, numa_node INTEGER, cpus TEXT, cpu_numa_nodes TEXT
);
CREATE INDEX device_by_run ON device (run_id, host, job, uuid);

CREATE TABLE signal (
    run_id INTEGER NOT NULL REFERENCES run,
    kind TEXT NOT NULL, state TEXT NOT NULL, dropped INTEGER, detail TEXT,
    UNIQUE (run_id, kind) ON CONFLICT REPLACE
);

CREATE TABLE note (
    run_id INTEGER NOT NULL REFERENCES run,
    level TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (run_id, text) ON CONFLICT IGNORE
);

CREATE TABLE property (
    run_id INTEGER NOT NULL REFERENCES run,
    name TEXT NOT NULL, value TEXT,
    UNIQUE (run_id, name) ON CONFLICT REPLACE
);

CREATE TABLE point (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    device_id INTEGER REFERENCES device,
    position INTEGER, key TEXT NOT NULL,
    section TEXT, workload TEXT, variant TEXT, type TEXT, mode TEXT, replica TEXT,
    n INTEGER, height INTEGER, width INTEGER, per_thread INTEGER, stride INTEGER, shift INTEGER,
    block_x INTEGER, block_y INTEGER, grid_rule TEXT, grid_x INTEGER, grid_y INTEGER,
    status TEXT NOT NULL, reason TEXT, measured_at TEXT, trials INTEGER,
    kernel_ns INTEGER, kernel_low_ns INTEGER, kernel_high_ns INTEGER,
    total_ns INTEGER, total_low_ns INTEGER, total_high_ns INTEGER,
    to_device_ns INTEGER, to_host_ns INTEGER,
    allocate_ns INTEGER, first_kernel_ns INTEGER, first_total_ns INTEGER, cpu_ns INTEGER,
    kernel_bytes INTEGER, footprint_bytes INTEGER, operations INTEGER,
    registers INTEGER, shared_bytes INTEGER, blocks_per_sm INTEGER,
    fits_l2 INTEGER, gpu_shared INTEGER, throttled INTEGER,
    traced_trials INTEGER, traced_kernel_ns INTEGER, traced_total_ns INTEGER,
    copied_htod_bytes INTEGER, copied_dtoh_bytes INTEGER,
    migrated_htod_bytes INTEGER, migrated_dtoh_bytes INTEGER,
    gpu_fault_groups INTEGER, gpu_fault_ns INTEGER, cpu_faults INTEGER,
    thrashes INTEGER, throttles INTEGER, remote_maps INTEGER,
    UNIQUE (run_id, key)
);

CREATE TABLE sample (
    point_id INTEGER NOT NULL REFERENCES point,
    pass TEXT NOT NULL, trial INTEGER NOT NULL,
    to_device_ns INTEGER, kernel_ns INTEGER, to_host_ns INTEGER, total_ns INTEGER,
    PRIMARY KEY (point_id, pass, trial)
) WITHOUT ROWID;

CREATE TABLE measure (
    point_id INTEGER NOT NULL REFERENCES point,
    name TEXT NOT NULL, value REAL,
    PRIMARY KEY (point_id, name) ON CONFLICT REPLACE
) WITHOUT ROWID;

CREATE TABLE activity (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    kind TEXT NOT NULL, direction TEXT, memory TEXT, reason TEXT, phase TEXT,
    name TEXT, error TEXT, process INTEGER, device INTEGER,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER,
    registers INTEGER, static_shared INTEGER, dynamic_shared INTEGER, replayed INTEGER,
    point_id INTEGER REFERENCES point, array TEXT,
    calls INTEGER, timed_calls INTEGER, total_ns INTEGER, min_ns INTEGER, max_ns INTEGER,
    first_start_ns INTEGER, first_ns INTEGER, last_end_ns INTEGER,
    bytes INTEGER, min_bytes INTEGER, max_bytes INTEGER, faults INTEGER
);
CREATE INDEX activity_by_run ON activity (run_id);
CREATE INDEX activity_by_point ON activity (point_id, first_start_ns);

-- An id is the run's id * 2^32 plus a serial number. So a run's events lie together and are found
-- without an index, which would double the cost of writing millions of them.
CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    activity_id INTEGER NOT NULL REFERENCES activity,
    start_ns INTEGER, end_ns INTEGER, correlation INTEGER, lane INTEGER,
    bytes INTEGER, address INTEGER, faults INTEGER, trial INTEGER
);

CREATE TABLE counter (
    run_id INTEGER NOT NULL REFERENCES run,
    point_id INTEGER REFERENCES point,
    device INTEGER, kernel TEXT,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER,
    metric TEXT NOT NULL, unit TEXT, launches INTEGER, minimum REAL, maximum REAL, mean REAL
);
CREATE INDEX counter_by_run ON counter (run_id, point_id);

CREATE VIEW runs AS
SELECT id AS run_id, uuid, label, origin, status, title, command, source, format, planned_points,
       started_at, wall_ns, exit_status, host, job, rank, umprof_version
FROM run;

CREATE VIEW devices AS SELECT * FROM device;

CREATE VIEW signals AS SELECT run_id, kind AS signal, state, dropped, detail FROM signal;

CREATE VIEW notes AS SELECT run_id, level, text FROM note;

CREATE VIEW points AS
SELECT p.id AS point_id, p.run_id, position, section, workload, variant, type, mode, replica, n,
       height, width, per_thread, stride, shift, block_x, block_y, grid_rule, grid_x, grid_y,
       grid_x * coalesce(grid_y, 1) AS blocks, block_x * coalesce(block_y, 1) AS threads,
       status, reason, measured_at, trials,
       kernel_ns, kernel_low_ns, kernel_high_ns, total_ns, total_low_ns, total_high_ns,
       to_device_ns, to_host_ns, allocate_ns, first_kernel_ns, first_total_ns, cpu_ns,
       kernel_bytes, footprint_bytes, operations,
       1.0 * kernel_bytes / kernel_ns AS gb_per_s,
       1e9 * kernel_bytes / kernel_ns / peak_bandwidth AS share_of_peak,
       registers, shared_bytes, blocks_per_sm, fits_l2, gpu_shared, throttled,
       traced_trials, traced_kernel_ns, traced_total_ns, copied_htod_bytes, copied_dtoh_bytes,
       migrated_htod_bytes, migrated_dtoh_bytes, gpu_fault_groups, gpu_fault_ns, cpu_faults,
       thrashes, throttles, remote_maps,
       d.name AS gpu, d.uuid AS gpu_uuid, d.host, d.job
FROM point p LEFT JOIN device d ON d.id = p.device_id;

CREATE VIEW samples AS
SELECT p.run_id, s.point_id, s.pass, s.trial, s.to_device_ns, s.kernel_ns, s.to_host_ns, s.total_ns
FROM sample s JOIN point p ON p.id = s.point_id;

CREATE VIEW measures AS
SELECT p.run_id, m.point_id, m.name, m.value FROM measure m JOIN point p ON p.id = m.point_id;

CREATE VIEW activities AS SELECT * FROM activity;

CREATE VIEW kernels AS
SELECT run_id, name, sum(calls) AS calls, sum(total_ns) AS total_ns,
       sum(total_ns) / sum(CASE WHEN total_ns IS NOT NULL THEN coalesce(timed_calls, calls) END)
           AS mean_ns,
       min(min_ns) AS min_ns, max(max_ns) AS max_ns
FROM activity WHERE kind = 'kernel' GROUP BY run_id, name;

CREATE VIEW events AS
SELECT r.id AS run_id, a.point_id, e.trial, a.phase, a.array, a.kind, a.name,
       e.start_ns, e.end_ns, e.end_ns - e.start_ns AS duration_ns,
       a.process, a.device, e.lane, e.correlation, a.direction, a.memory, a.reason, a.error,
       e.bytes, e.address, e.faults, a.grid_x, a.grid_y, a.grid_z, a.block_x, a.block_y, a.block_z
FROM run r
CROSS JOIN event e ON e.id BETWEEN r.id << 32 AND (r.id << 32) + 0xffffffff
CROSS JOIN activity a ON a.id = e.activity_id;

CREATE VIEW counters AS SELECT * FROM counter;
