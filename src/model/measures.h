/* The names under which a study's further results and facts are stored. They are part of the
 * database's format. */
#ifndef UMPROF_MODEL_MEASURES_H
#define UMPROF_MODEL_MEASURES_H

/* Measures that the supervisor adds to the worker's. */
#define MEASURE_CUPTI_KERNEL "cupti_kernel_ns" /* the kernels of one traced trial */
#define MEASURE_KERNEL_VS_CPU "kernel_vs_cpu_ratio"
#define MEASURE_TOTAL_VS_CPU "total_vs_cpu_ratio"
/* Properties of a study's run. */
#define PROPERTY_TITLE "title"
#define PROPERTY_DESCRIPTION "description"
#define PROPERTY_TUNED_FROM "tuned_from_points" /* set where --tune measured only some */

#endif
