#include "trace/launcher.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

struct launcher {
    const char *rank;
    const char *proof; /* a variable without which `rank` means something else, or NULL */
    const char *job;   /* its own name for the launch, or NULL */
};

/* An MPI launcher comes before Slurm, whose variables then describe that launcher's daemons. */
static const struct launcher launchers[] = {
    {"RANK", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "PMIX_NAMESPACE"},
    {"OMPI_COMM_WORLD_RANK", NULL, "OMPI_MCA_ess_base_jobid"},
    {"MV2_COMM_WORLD_RANK", NULL, NULL},
    {"PMI_RANK", NULL, NULL},
    {"PMIX_RANK", NULL, NULL},
    {"SLURM_PROCID", "SLURM_STEP_ID", NULL},
};

static const char *const other_jobs[] = {"PMIX_NAMESPACE", "PMI_JOBID", "PMI_KVSNAME", "PBS_JOBID",
                                         "LSB_JOBID"};

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static const char *scheduled_job(struct arena *arena)
{
    const char *job = variable("SLURM_JOB_ID"), *step = variable("SLURM_STEP_ID");
    if (job && step)
        return arena_printf(arena, "%s.%s", job, step);
    for (size_t i = 0; !job && i < COUNT_OF(other_jobs); i++)
        job = variable(other_jobs[i]);
    return job;
}

void launcher_identify(struct arena *arena, struct run *run)
{
    const char *job = NULL;
    for (size_t i = 0; i < COUNT_OF(launchers) && !known(run->rank); i++) {
        const struct launcher *launcher = &launchers[i];
        const char *text = variable(launcher->rank);
        int64_t rank = 0;
        if (text && (!launcher->proof || variable(launcher->proof)) && parse_integer(text, &rank) &&
            rank >= 0) {
            run->rank = rank;
            job = variable(launcher->job);
        }
    }
    /* torchrun calls every launch "none" unless it is given a name. */
    run->job = job && !text_equal(job, "none") ? job : scheduled_job(arena);
    if (!run->job && known(run->rank))
        run->job = arena_printf(arena, "%s-%ld", host_name(arena), (long)getppid());
}
