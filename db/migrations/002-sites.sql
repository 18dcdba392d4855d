-- Format 2: places in a program's source, and two more facts about a kernel's code.

CREATE TABLE site (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES run,
    caller_id INTEGER REFERENCES site,
    module TEXT, build_id TEXT, module_offset INTEGER,
    function TEXT, file TEXT, line INTEGER,
    kernel TEXT, samples INTEGER, stall TEXT, stall_samples INTEGER, wasted_bytes INTEGER
);
CREATE INDEX site_by_run ON site (run_id);

ALTER TABLE activity ADD COLUMN local_bytes INTEGER;
ALTER TABLE activity ADD COLUMN debug_build INTEGER;
ALTER TABLE activity ADD COLUMN site_id INTEGER REFERENCES site;

CREATE VIEW sites AS
SELECT id AS site_id, run_id, caller_id, module, build_id, module_offset, function, file, line,
       kernel, samples, stall, stall_samples, wasted_bytes
FROM site;
