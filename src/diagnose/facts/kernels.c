/* The facts of each kernel: its time, shape, occupancy and counters. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/facts/facts.h"
#include "diagnose/thresholds.h"
#include "gpu/data_sheets.h"

#define PERCENT 0.01
#define TOP_LEVEL 10.0 /* of nvprof's utilization levels */
#define LONGEST_SHORT_NAME 48
/* The longest kernels are judged one by one; the rest only count towards the totals. */
#define MOST_KERNELS 512

#define AT(field) offsetof(struct counter_facts, field)

/* Counters by the names under which they are stored. */
static const struct {
    const char *metric;
    size_t offset;
    double scale;
} counter_fields[] = {
    {"gpu__time_duration.sum", AT(duration_ns), 1},
    {"sm__cycles_elapsed.avg", AT(cycles), 1},
    {"sm__cycles_active.avg", AT(active_cycles), 1},
    {"achieved_occupancy", AT(occupancy), 1},
    {"sm__warps_active.avg.pct_of_peak_sustained_active", AT(occupancy), PERCENT},
    {"sm_efficiency", AT(sm_active), PERCENT},
    {"smsp__issue_active.avg.pct_of_peak_sustained_elapsed", AT(issue_share), PERCENT},
    {"issue_slot_utilization", AT(issue_share), PERCENT},
    {"stall_memory_dependency", AT(memory_stalls), PERCENT},
    {"inst_executed", AT(instructions), 1},
    {"smsp__inst_executed.sum", AT(instructions), 1},
    {"gld_efficiency", AT(load_efficiency), PERCENT},
    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", AT(load_efficiency), PERCENT},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", AT(load_requests), 1},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", AT(load_sectors), 1},
    {"gld_transactions", AT(load_sectors), 1},
    {"gld_transactions_per_request", AT(sectors_per_load), 1},
    {"gst_efficiency", AT(store_efficiency), PERCENT},
    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", AT(store_efficiency),
     PERCENT},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", AT(store_requests), 1},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", AT(store_sectors), 1},
    {"gst_transactions", AT(store_sectors), 1},
    {"gst_transactions_per_request", AT(sectors_per_store), 1},
    {"dram__throughput.avg.pct_of_peak_sustained_elapsed", AT(dram_share), PERCENT},
    {"dram_utilization", AT(dram_share), 1 / TOP_LEVEL},
    {"dram_read_throughput", AT(dram_read_rate), 1},
    {"dram_write_throughput", AT(dram_write_rate), 1},
    {"lts__throughput.avg.pct_of_peak_sustained_elapsed", AT(l2_share), PERCENT},
    {"l2_utilization", AT(l2_share), 1 / TOP_LEVEL},
    {"sysmem_read_bytes", AT(host_read_bytes), 1},
    {"sysmem_write_bytes", AT(host_write_bytes), 1},
    {"sysmem_read_throughput", AT(host_read_rate), 1},
    {"sysmem_write_throughput", AT(host_write_rate), 1},
    {"shared_ld_bank_conflict", AT(load_conflicts), 1},
    {"shared_st_bank_conflict", AT(store_conflicts), 1},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", AT(load_conflicts), 1},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum", AT(store_conflicts), 1},
    {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", AT(shared_wavefronts), 1},
    {"shared_load_transactions_per_request", AT(shared_load_ways), 1},
    {"shared_store_transactions_per_request", AT(shared_store_ways), 1},
    {"lts__t_sectors_op_atom.sum", AT(atomic_sectors), 1},
    {"lts__t_sectors_op_red.sum", AT(reduction_sectors), 1},
    {"lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed", AT(atomic_busy_mean),
     PERCENT},
    {"lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed", AT(atomic_busy_max),
     PERCENT},
    {"shared_atom", AT(shared_atomics), 1},
    {"shared_atomic_transactions", AT(shared_atomic_wavefronts), 1},
};

struct counter_facts counter_facts_blank(void)
{
    struct counter_facts facts = {0};
    for (size_t i = 0; i < COUNT_OF(counter_fields); i++)
        *FIELD_AT(double, &facts, &counter_fields[i]) = NAN;
    return facts;
}

void counter_facts_add(struct counter_facts *facts, const struct counter *counter)
{
    facts->any = true;
    for (size_t i = 0; i < COUNT_OF(counter_fields); i++) {
        if (text_equal(counter->metric, counter_fields[i].metric) && isfinite(counter->mean))
            *FIELD_AT(double, facts, &counter_fields[i]) = counter->mean * counter_fields[i].scale;
    }
}

void counter_facts_finish(struct counter_facts *facts, const struct device *device, double mean_ns)
{
    double ns = or_else(facts->duration_ns, mean_ns);
    double dram_rate = sum_known(facts->dram_read_rate, facts->dram_write_rate);
    facts->dram_share = or_else(facts->dram_share, share_of(dram_rate, device->peak_bandwidth));
    facts->sm_active = or_else(share_of(facts->active_cycles, facts->cycles), facts->sm_active);
    facts->host_read_rate = or_else(facts->host_read_rate, rate_of(facts->host_read_bytes, ns));
    facts->host_write_rate = or_else(facts->host_write_rate, rate_of(facts->host_write_bytes, ns));
    facts->sectors_per_load =
        or_else(share_of(facts->load_sectors, facts->load_requests), facts->sectors_per_load);
    facts->sectors_per_store =
        or_else(share_of(facts->store_sectors, facts->store_requests), facts->sectors_per_store);
    /* An efficiency of zero means that there was no such access. */
    if (facts->load_efficiency <= 0)
        facts->load_efficiency = NAN;
    if (facts->store_efficiency <= 0)
        facts->store_efficiency = NAN;
}

/* "void ns::add<float>(int, float*)" gives "ns::add". */
static const char *short_name_of(const char *name, struct arena *arena)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *plain = arena_alloc(arena, strlen(name) + 1, 1);
    size_t length = 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (text_starts(at, anonymous))
            at += strlen(anonymous) - 1;
        else if (*at == '<' || (*at == '>' && depth > 0))
            depth += *at == '<' ? 1 : -1;
        else if (*at == '(' && depth == 0)
            break;
        else if (depth == 0)
            plain[length++] = *at;
    }
    plain = text_trim(plain);
    if (text_starts(plain, "void "))
        plain += strlen("void ");
    for (char *scope; (text_starts(plain, "::") || strlen(plain) > LONGEST_SHORT_NAME) &&
                      (scope = strstr(plain, "::"));)
        plain = scope + strlen("::");
    if (strlen(plain) > LONGEST_SHORT_NAME)
        return arena_printf(arena, "%.*s...", LONGEST_SHORT_NAME, plain);
    return *plain ? plain : name;
}

static bool same_if_known(int64_t a, int64_t b)
{
    return !known(a) || !known(b) || a == b;
}

static bool is_counter_of(const struct counter *counter, const struct activity *row)
{
    return same_if_known(counter->grid_x, row->grid_x) &&
           same_if_known(counter->grid_y, row->grid_y) &&
           same_if_known(counter->grid_z, row->grid_z) &&
           same_if_known(counter->block_x, row->block_x) &&
           same_if_known(counter->block_y, row->block_y) &&
           same_if_known(counter->block_z, row->block_z) &&
           same_if_known(counter->device, row->device) && text_equal(counter->kernel, row->name);
}

struct kernel_facts *facts_kernel_of(const struct run_facts *facts, const struct activity *row)
{
    FOR_EACH (kernel, facts->kernels) {
        const struct activity *own = &kernel->row;
        if (own->grid_x == row->grid_x && own->grid_y == row->grid_y &&
            own->grid_z == row->grid_z && own->block_x == row->block_x &&
            own->block_y == row->block_y && own->block_z == row->block_z &&
            own->dynamic_shared == row->dynamic_shared && own->device == row->device &&
            text_equal(own->name, row->name))
            return kernel;
    }
    return NULL;
}

static void add_kernel(struct run_facts *facts, const struct activity *row, struct arena *arena)
{
    struct kernel_facts *kernel = LIST_PUSH(arena, facts->kernels);
    const struct device *device = profile_device(facts->profile, row->device);
    kernel->name = row->name ? row->name : "an unnamed kernel";
    kernel->short_name = short_name_of(kernel->name, arena);
    kernel->row = *row;
    kernel->in_span = 1;
    kernel->device = device ? device_with_limits(device) : facts->device;
    kernel->calls = real_of(row->calls);
    kernel->blocks = real_of(activity_blocks(row));
    kernel->threads = real_of(activity_threads(row));
    kernel->occupancy = occupancy_of_kernel(&kernel->device, row);
    kernel->counters = counter_facts_blank();
    kernel->paging = (struct paging){NAN, NAN, NAN, NAN, NAN, 0};
    kernel->clean_calls = kernel->clean_ns = NAN;
}

/* A table of metrics names kernels that no table of times does. */
static void add_counters(struct run_facts *facts, struct arena *arena)
{
    FOR_EACH (counter, facts->profile->counters) {
        bool found = false;
        FOR_EACH (kernel, facts->kernels) {
            if (is_counter_of(counter, &kernel->row)) {
                counter_facts_add(&kernel->counters, counter);
                found = true;
            }
        }
        if (found || !counter->kernel || facts->kernels.count >= MOST_KERNELS)
            continue;
        struct activity row = activity_blank(ACTIVITY_KERNEL);
        row.name = counter->kernel;
        row.device = counter->device;
        row.calls = counter->launches;
        add_kernel(facts, &row, arena);
        counter_facts_add(&facts->kernels.items[facts->kernels.count - 1].counters, counter);
    }
}

/* Launches without a time of their own are taken to be as long as the others. */
static double estimated_total(const struct activity *row)
{
    if (!known(row->timed_calls) || row->timed_calls == row->calls)
        return real_of(row->total_ns);
    return real_of(activity_mean_ns(row)) * real_of(row->calls);
}

static void finish_kernel(struct kernel_facts *kernel)
{
    kernel->total_ns = estimated_total(&kernel->row);
    if (isnan(kernel->total_ns) && kernel->counters.duration_ns > 0) {
        kernel->total_ns = kernel->counters.duration_ns * or_else(kernel->calls, 1);
        kernel->timed_by_counters = true;
    }
    kernel->mean_ns = share_of(kernel->total_ns, or_else(kernel->calls, 1));
    counter_facts_finish(&kernel->counters, &kernel->device, kernel->mean_ns);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct kernel_facts *a = left, *b = right;
    double a_ns = or_zero(a->total_ns), b_ns = or_zero(b->total_ns);
    return a_ns != b_ns ? (a_ns < b_ns) - (a_ns > b_ns) : strcmp(a->name, b->name);
}

void gather_kernels(struct run_facts *facts, struct arena *arena)
{
    facts->kernel_ns = facts->lists_kernels ? 0 : NAN;
    FOR_EACH (row, facts->profile->activities)
        facts->replayed |= row->replayed == 1;
    struct activities rows = profile_group(facts->profile, arena, KIND(ACTIVITY_KERNEL),
                                           BY_NAME | BY_LAUNCH | BY_DEVICE);
    if (rows.count)
        facts->kernel_ns = NAN;
    FOR_EACH (row, rows) {
        facts->kernel_calls += or_zero(real_of(row->calls));
        if (facts->kernels.count < MOST_KERNELS)
            add_kernel(facts, row, arena);
        else
            facts->kernel_ns = sum_known(facts->kernel_ns, estimated_total(row));
    }
    add_counters(facts, arena);
    if (!facts->kernels.count)
        return;
    if (!rows.count)
        facts->kernel_ns = NAN;
    FOR_EACH (kernel, facts->kernels) {
        finish_kernel(kernel);
        facts->kernel_ns = sum_known(facts->kernel_ns, kernel->total_ns);
    }
    qsort(facts->kernels.items, facts->kernels.count, sizeof *facts->kernels.items,
          by_falling_time);
    facts->device = facts->kernels.items[0].device;
}

bool is_too_short(const struct kernel_facts *kernel)
{
    return kernel->mean_ns < SHORT_KERNEL_NS && !kernel->is_median;
}

bool is_library_kernel(const struct kernel_facts *kernel)
{
    static const char *const marks[] = {"cutlass",  "cublas",   "cudnn", "nccl",     "xmma",
                                        "nvjet",    "flash",    "fmha",  "volta_",   "turing_",
                                        "ampere_",  "maxwell_", "cub::", "thrust::", "at::native",
                                        "cusparse", "cufft"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(kernel->name, marks[i]))
            return true;
    }
    return false;
}
