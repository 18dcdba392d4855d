/* The thresholds that several files share, each with its reason. A threshold that only one file
 * uses is at the top of that file. */
#ifndef UMPROF_DIAGNOSE_THRESHOLDS_H
#define UMPROF_DIAGNOSE_THRESHOLDS_H

#include "compare/same_time.h"
#include "timeline/scales.h"

/* Ranking. */

/* A cause with less of the GPU's working time at stake is not worth a line. */
#define NOTABLE_SHARE 0.10
/* A cause with less cannot be the answer: fixing it gains at most a third. */
#define MAJOR_SHARE 0.25
/* A problem whose gain cannot be estimated is ranked as if its fix saved this share. */
#define UNKNOWN_SAVING 0.5
/* An estimate stays ahead of a measured gain only if it would save this many times as much. */
#define ESTIMATE_DISCOUNT 4
/* A smaller gain leaves most of the time, and so room for a larger cause. */
#define MUCH_MORE_RATIO 1.5
/* Runs whose data differ by more than this factor did different work. */
#define SAME_DATA_RATIO 1.25
/* Blocks have stopped helping once the time is within this factor of the sweep's best. */
#define KNEE_RATIO 1.10

/* No more runs of a series, or kernels of a run, are set beside each other one by one. */
#define MOST_CONTRASTED 16

/* Unified Memory. */

/* A kernel waits about this many times as long as its pages take to copy: most of a fault's cost
 * is the driver's handling. Used only where the faults themselves were not timed. */
#define FAULT_COST_RATIO 3.0
/* Faults map untouched pages at about this rate, though nothing is copied. */
#define FIRST_TOUCH_BYTES_PER_SECOND 6e9
/* Under a tenth of the rate of on-demand migration, the kernel's own pace is the limit. */
#define CRAWL_BYTES_PER_SECOND 0.3e9
/* Data that crosses the link this often in each direction is going back and forth. */
#define ROUND_TRIPS 3.0

/* Limits of the hardware. */

/* Real kernels reach 70 to 93 % of the data sheet's memory bandwidth, and of the issue rate. */
#define SATURATED_SHARE 0.70
/* Streaming one word at a time levels off at this share of the memory's peak. With every unit below
 * it, the kernel waits for latency. */
#define NEAR_LIMIT_SHARE 0.60
/* What ordinary kernels reach of a unit's peak once their problems are fixed. */
#define USUAL_SHARE 0.85
/* What the best kernels reach of the memory's peak, and pinned copies of the link's. */
#define REACHABLE_MEMORY_SHARE 0.92
#define REACHABLE_LINK_SHARE 0.80
/* Assumed where the link is not known: what PCIe 3 x16 delivers. */
#define USUAL_LINK_BYTES_PER_SECOND 12e9

/* This much of any kernel's time is its start and its end. */
#define KERNEL_FLOOR_NS 1.8e3

/* Launch shapes. */

/* A grid that reaches no more of the SMs leaves the GPU idle, whatever the kernel does. */
#define FEW_BLOCKS_SHARE 0.5
/* With no more of an SM's warps resident, memory latency is seldom hidden. */
#define LOW_OCCUPANCY 0.26
/* About this share of them hides it. */
#define ENOUGH_OCCUPANCY 0.5
/* SMs that issue in this share of their cycles hide latency well enough with the warps they have.
 */
#define LATENCY_HIDDEN_ISSUE 0.40
/* Lanes or SM slots that stand idle for a fifth of the time are worth filling. */
#define IDLE_SHARE 0.20
/* Kernels that overlap this many deep share the GPU on purpose. */
#define CONCURRENT_DEPTH 1.5

/* A thread can have no more registers, so a kernel with this many spills the rest. */
#define MOST_REGISTERS 255

/* Access patterns. */

/* What memory moves at least. */
#define SECTOR_BYTES 32.0
#define SECTOR_FLOATS 8.0
/* A stride of two uses half of each sector; a misaligned sweep still uses 80 %. */
#define POOR_EFFICIENCY 0.55
/* A unit that is busy for less of the kernel's time is not what it waits for. */
#define BUSY_SHARE 0.25
/* A copy of this size is of an array, and no flag or sum. */
#define ARRAY_COPY_BYTES 16384.0

#endif
