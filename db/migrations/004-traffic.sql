-- Format 4: the traffic that a line of a kernel wastes.

ALTER TABLE site ADD COLUMN wasted_sectors INTEGER;
ALTER TABLE site ADD COLUMN bank_conflicts INTEGER;

DROP VIEW IF EXISTS sites;
CREATE VIEW sites AS
SELECT id AS site_id, run_id, caller_id, module, build_id, module_offset, function, file, line,
       kernel, samples, stall, stall_samples, library, callee, operation, fp64, conversions,
       divisions, roots, integer_divisions, local_accesses, atomics, barriers, wasted_sectors,
       bank_conflicts
FROM site;
