/* Runs as data for other programs. Everything is streamed, so memory does not grow with a run. */
#ifndef UMPROF_REPORTS_EXPORT_EXPORT_H
#define UMPROF_REPORTS_EXPORT_EXPORT_H

#include "base/text.h"
#include "db/profile.h"
#include "reports/doc/doc.h"

/* The documented view of that name, ignoring case; NULL, with ERROR_INPUT, if there is none. */
const char *export_table_named(const char *name, struct error *err);
/* The table that holds most of what these runs measured. */
const char *export_main_table(struct profiles runs);

/* Each row starts with the name of its run. A failure to read is kept by the run's store. */
void export_csv(struct profiles runs, const char *table, FILE *out);
/* An object with an array of rows for the table, or for every table if it is NULL. */
void export_json(struct profiles runs, const char *table, FILE *out);
/* The runs' events in the JSON trace format that Perfetto and chrome://tracing open. */
void export_perfetto(struct profiles runs, FILE *out);

/* For both kinds of JSON: adds `text` as a string, in quotes. */
void add_json_string(struct buffer *out, const char *text);
/* Writes the buffer out once enough has gathered. False if the stream has failed. */
bool export_flush(struct buffer *buffer, FILE *out);

#endif
