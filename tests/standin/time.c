/* Simulated time. It moves only when the stand-in says so, so a busy machine changes no result. */
#include <math.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/standin/standin.h"

#define NS_PER_SECOND 1000000000
#define CLOCK_READ_NS 25
#define DEFAULT_NOISE 0.003

int64_t __wrap_monotonic_ns(void);
void __real_job_run_cpu(const struct job *job, void *const arrays[], struct job_span span);
void __wrap_job_run_cpu(const struct job *job, void *const arrays[], struct job_span span);

static _Atomic int64_t now;

/* It starts at the real time. */
int64_t sim_now(void)
{
    int64_t unset = 0;
    struct timespec real;
    if (atomic_load(&now) == 0 && syscall(SYS_clock_gettime, CLOCK_REALTIME, &real) == 0)
        atomic_compare_exchange_strong(&now, &unset, real.tv_sec * NS_PER_SECOND + real.tv_nsec);
    return atomic_load(&now);
}

void sim_pass(int64_t ns)
{
    sim_now();
    atomic_fetch_add(&now, ns);
}

void sim_wait_until(int64_t time)
{
    int64_t left = time - sim_now();
    if (left > 0)
        sim_pass(left);
}

int64_t sim_duration(double ns)
{
    static struct random random;
    if (random.state == 0)
        random.state = (uint64_t)switch_size("STANDIN_SEED", 1);
    if (switch_size("STANDIN_SLOW_GPU", current_gpu()) == current_gpu())
        ns *= 1 + switch_percent("STANDIN_SLOWDOWN", 0);
    ns *= exp(switch_percent("STANDIN_NOISE", DEFAULT_NOISE) * random_normal(&random));
    return (int64_t)fmax(ns, 1);
}

/* Takes the place of the C library's for the whole process, so that the stand-in CUPTI and the
 * collector share the worker's time of day. Their other clocks stay real. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id != CLOCK_REALTIME)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    int64_t time = sim_now();
    *tp = (struct timespec){time / NS_PER_SECOND, time % NS_PER_SECOND};
    return 0;
}

int64_t __wrap_monotonic_ns(void)
{
    sim_pass(CLOCK_READ_NS);
    return sim_now();
}

/* The worker's timing of the CPU. */
void __wrap_job_run_cpu(const struct job *job, void *const arrays[], struct job_span span)
{
    __real_job_run_cpu(job, arrays, span);
    double bytes = (double)job->kernel_bytes * (double)span.count / (double)job->n;
    sim_pass((int64_t)(bytes / STANDIN_CPU_RATE));
}
