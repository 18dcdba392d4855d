-- Format 2: places in a program's source, more facts about a kernel's code, and points with
-- three dimensions.

CREATE TABLE site (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    caller_id INTEGER REFERENCES site,
    module TEXT, build_id TEXT, module_offset INTEGER,
    function TEXT, file TEXT, line INTEGER,
    kernel TEXT, samples INTEGER, stall TEXT, stall_samples INTEGER
);
CREATE INDEX site_by_run ON site (run_id);

ALTER TABLE activity ADD COLUMN local_bytes INTEGER;
ALTER TABLE activity ADD COLUMN debug_build INTEGER;
ALTER TABLE activity ADD COLUMN site_id INTEGER REFERENCES site;

CREATE VIEW sites AS
SELECT id AS site_id, run_id, caller_id, module, build_id, module_offset, function, file, line,
       kernel, samples, stall, stall_samples
FROM site;

ALTER TABLE point ADD COLUMN block_z INTEGER;
ALTER TABLE point ADD COLUMN grid_z INTEGER;

DROP VIEW IF EXISTS points;
CREATE VIEW points AS
SELECT p.id AS point_id, p.run_id, position, section, workload, variant, type, mode, replica, n,
       height, width, per_thread, stride, shift, block_x, block_y, grid_rule, grid_x, grid_y,
       grid_x * coalesce(grid_y, 1) * coalesce(grid_z, 1) AS blocks,
       block_x * coalesce(block_y, 1) * coalesce(block_z, 1) AS threads,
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
       d.name AS gpu, d.uuid AS gpu_uuid, d.host, d.job, block_z, grid_z
FROM point p LEFT JOIN device d ON d.id = p.device_id;

-- With format 1, a study whose run was deleted went on adding rows, which nothing could remove.
DELETE FROM event WHERE id IN (
    SELECT e.id
    FROM (SELECT DISTINCT run_id FROM activity WHERE run_id NOT IN (SELECT id FROM run)) gone
    CROSS JOIN event e ON e.id BETWEEN gone.run_id << 32 AND (gone.run_id << 32) + 0xffffffff);
DELETE FROM activity WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM counter WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM point WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM sample WHERE point_id NOT IN (SELECT id FROM point);
DELETE FROM measure WHERE point_id NOT IN (SELECT id FROM point);
DELETE FROM property WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM note WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM signal WHERE run_id NOT IN (SELECT id FROM run);
DELETE FROM device WHERE run_id NOT IN (SELECT id FROM run);

-- The table has a row for each site of an activity. As in format 1, this view has one for all.
DROP VIEW IF EXISTS activities;
CREATE VIEW activities AS
SELECT id, run_id, kind, direction, memory, reason, phase, name, error, process, device,
       grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, static_shared, dynamic_shared,
       replayed, point_id, array, calls, timed_calls, total_ns, min_ns, max_ns, first_start_ns,
       CASE WHEN parts = 1 THEN first_ns
            ELSE (SELECT first_ns FROM activity earliest
                  WHERE earliest.point_id IS summed.point_id AND earliest.run_id = summed.run_id
                    AND earliest.first_start_ns = summed.first_start_ns
                    AND earliest.kind = summed.kind AND earliest.name IS summed.name) END AS first_ns,
       last_end_ns, bytes, min_bytes, max_bytes, faults, local_bytes, debug_build
FROM (SELECT min(id) AS id, count(*) AS parts, run_id, kind, direction, memory, reason, phase, name,
             error, process, device, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,
             static_shared, dynamic_shared, replayed, point_id, array, local_bytes, debug_build,
             sum(calls) AS calls, sum(timed_calls) AS timed_calls, sum(total_ns) AS total_ns,
             min(min_ns) AS min_ns, max(max_ns) AS max_ns, min(first_start_ns) AS first_start_ns,
             first_ns, max(last_end_ns) AS last_end_ns, sum(bytes) AS bytes,
             min(min_bytes) AS min_bytes, max(max_bytes) AS max_bytes, sum(faults) AS faults
      FROM activity
      GROUP BY run_id,
               CASE WHEN kind = 'kernel' OR run_id NOT IN (SELECT run_id FROM site) THEN id END,
               kind, direction, memory, reason, phase, name, error, process, device, replayed,
               point_id, array) summed
ORDER BY id;

CREATE VIEW site_activities AS SELECT * FROM activity WHERE site_id IS NOT NULL;
