/* Replays runs of launches as CUDA graphs.
 *
 * Launches on one stream are held back. They are made before any call that could tell, so the GPU
 * gets the same work in the same order. A run that has come before, with the same kernels, shapes
 * and arguments, is launched as a graph. With updates_graphs, every run is captured instead, and
 * updates the graph of the last run that was as long. */
#ifndef UMPROF_CUPTI_ALTER_GRAPHS_H
#define UMPROF_CUPTI_ALTER_GRAPHS_H

#include "cupti/alter/calls.h"

/* True if the launch is held back. Otherwise make it. */
bool graphs_hold(const struct launch *launch);
/* Takes the start of every call, also of the library's own. */
void graphs_call(CUpti_CallbackId id);

#endif
