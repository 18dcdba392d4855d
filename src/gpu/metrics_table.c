#include "gpu/metrics.h"

#include "base/memory.h"

const struct metric metric_table[] = {
    /* Time and occupancy. */
    {"achieved_occupancy", "Active warps over the most that an SM holds", NULL, METRIC_PLAIN,
     "sm__warps_active.avg.pct_of_peak_sustained_active / 100"},
    {"sm_efficiency", "Share of the time that an SM has a warp", "%", METRIC_PLAIN,
     "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"eligible_warps_per_cycle", "Warps of an SM that are ready to issue", NULL, METRIC_PLAIN,
     "smsp__warps_eligible.sum / sm__cycles_active.sum"},
    {"issue_slot_utilization", "Share of issue slots used", "%", METRIC_PLAIN,
     "smsp__issue_active.avg.pct_of_peak_sustained_active"},
    {"ipc", "Instructions executed per SM and cycle", NULL, METRIC_PLAIN,
     "sm__inst_executed.avg.per_cycle_active"},
    {"issued_ipc", "Instructions issued per SM and cycle", NULL, METRIC_PLAIN,
     "sm__inst_issued.avg.per_cycle_active"},

    /* Instructions. */
    {"inst_executed", "Instructions executed by warps", NULL, METRIC_PLAIN,
     "smsp__inst_executed.sum"},
    {"inst_issued", "Instructions issued by warps", NULL, METRIC_PLAIN, "smsp__inst_issued.sum"},
    {"inst_per_warp", "Instructions executed by each warp", NULL, METRIC_PLAIN,
     "smsp__average_inst_executed_per_warp.ratio"},
    {"branch_efficiency", "Share of branches that do not diverge", "%", METRIC_PLAIN,
     "smsp__sass_average_branch_targets_threads_uniform.pct"},
    {"warp_execution_efficiency", "Share of a warp's lanes that are active", "%", METRIC_PLAIN,
     "smsp__thread_inst_executed_per_inst_executed.ratio * 100 / 32"},
    {"warp_nonpred_execution_efficiency", "Share of a warp's lanes active and not predicated off",
     "%", METRIC_PLAIN, "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio * 100 / 32"},
    {"inst_integer", "Integer instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_integer_pred_on.sum"},
    {"inst_fp_16", "Half-precision instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fp16_pred_on.sum"},
    {"inst_fp_32", "Single-precision instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fp32_pred_on.sum"},
    {"inst_fp_64", "Double-precision instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fp64_pred_on.sum"},
    {"inst_control", "Control-flow instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_control_pred_on.sum"},
    {"inst_compute_ld_st", "Load and store instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_memory_pred_on.sum"},
    {"inst_bit_convert", "Conversion instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_conversion_pred_on.sum"},
    {"inst_inter_thread_communication", "Shuffle and vote instructions of threads", NULL,
     METRIC_PLAIN, "smsp__sass_thread_inst_executed_op_inter_thread_communication_pred_on.sum"},
    {"inst_misc", "Other instructions of threads", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_misc_pred_on.sum"},
    {"flop_count_sp", "Single-precision operations, an FMA as two", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum + "
     "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum + "
     "2 * smsp__sass_thread_inst_executed_op_ffma_pred_on.sum"},
    {"flop_count_sp_add", "Single-precision additions", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum"},
    {"flop_count_sp_mul", "Single-precision multiplications", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum"},
    {"flop_count_sp_fma", "Single-precision fused multiply-adds", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum"},
    {"flop_count_dp", "Double-precision operations, an FMA as two", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum + "
     "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum + "
     "2 * smsp__sass_thread_inst_executed_op_dfma_pred_on.sum"},
    {"flop_count_dp_add", "Double-precision additions", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum"},
    {"flop_count_dp_mul", "Double-precision multiplications", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum"},
    {"flop_count_dp_fma", "Double-precision fused multiply-adds", NULL, METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum"},
    {"flop_sp_efficiency", "Share of the peak single-precision rate", "%", METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_ops_fadd_fmul_ffma_pred_on.avg.pct_of_peak_sustained_"
     "elapsed"},
    {"flop_dp_efficiency", "Share of the peak double-precision rate", "%", METRIC_PLAIN,
     "smsp__sass_thread_inst_executed_ops_dadd_dmul_dfma_pred_on.avg.pct_of_peak_sustained_"
     "elapsed"},

    /* Pipes. */
    {"half_precision_fu_utilization", "Use of the FP16 pipe", "level", METRIC_PLAIN,
     "sm__inst_executed_pipe_fp16.avg.pct_of_peak_sustained_active / 10 | "
     "sm__inst_executed_pipe_fma_type_fp16.avg.pct_of_peak_sustained_active / 10"},
    {"single_precision_fu_utilization", "Use of the FP32 pipe", "level", METRIC_PLAIN,
     "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active / 10"},
    {"double_precision_fu_utilization", "Use of the FP64 pipe", "level", METRIC_PLAIN,
     "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active / 10"},
    {"tensor_precision_fu_utilization", "Use of the tensor cores", "level", METRIC_PLAIN,
     "sm__pipe_tensor_cycles_active_v2.avg.pct_of_peak_sustained_active / 10 | "
     "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active / 10"},
    {"integer_multiply_fu_utilization", "Use of the pipe that multiplies integers", "level",
     METRIC_PLAIN,
     "sm__pipe_fmaheavy_cycles_active.avg.pct_of_peak_sustained_active / 10 | "
     "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active / 10"},
    {"special_fu_utilization", "Use of the pipe for roots, sines and conversions", "level",
     METRIC_PLAIN, "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active / 10"},
    {"ldst_fu_utilization", "Use of the load and store pipe", "level", METRIC_PLAIN,
     "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active / 10"},

    /* Global memory. */
    {"gld_throughput", "Global load throughput", "B/s", METRIC_PLAIN,
     "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second"},
    {"gld_requested_throughput", "Global load throughput that threads asked for", "B/s",
     METRIC_PLAIN, "smsp__sass_data_bytes_mem_global_op_ld.sum.per_second"},
    {"gld_efficiency", "Bytes asked for over bytes moved by global loads", "%", METRIC_PLAIN,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {"gld_transactions", "Sectors of global loads", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {"gld_transactions_per_request", "Sectors for each global load of a warp", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum / "
     "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
    {"global_load_requests", "Global loads of warps", NULL, METRIC_PLAIN,
     "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
    {"gst_throughput", "Global store throughput", "B/s", METRIC_PLAIN,
     "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second"},
    {"gst_requested_throughput", "Global store throughput that threads asked for", "B/s",
     METRIC_PLAIN, "smsp__sass_data_bytes_mem_global_op_st.sum.per_second"},
    {"gst_efficiency", "Bytes asked for over bytes moved by global stores", "%", METRIC_PLAIN,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {"gst_transactions", "Sectors of global stores", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
    {"gst_transactions_per_request", "Sectors for each global store of a warp", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum / "
     "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {"global_store_requests", "Global stores of warps", NULL, METRIC_PLAIN,
     "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {"global_hit_rate", "L1 hit rate of global loads", "%", METRIC_PLAIN,
     "l1tex__t_sector_pipe_lsu_mem_global_op_ld_hit_rate.pct"},

    /* Local memory. */
    {"local_load_transactions", "Sectors of local loads", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"},
    {"local_load_throughput", "Local load throughput", "B/s", METRIC_PLAIN,
     "l1tex__t_bytes_pipe_lsu_mem_local_op_ld.sum.per_second"},
    {"local_store_transactions", "Sectors of local stores", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"},
    {"local_store_throughput", "Local store throughput", "B/s", METRIC_PLAIN,
     "l1tex__t_bytes_pipe_lsu_mem_local_op_st.sum.per_second"},

    /* Shared memory. */
    {"shared_efficiency", "Bytes asked for over bytes that shared memory served", "%", METRIC_PLAIN,
     "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct"},
    {"shared_load_transactions", "Wavefronts of shared loads", NULL, METRIC_PLAIN,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"},
    {"shared_load_transactions_per_request", "Wavefronts for each shared load of a warp", NULL,
     METRIC_PLAIN,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum / "
     "smsp__inst_executed_op_shared_ld.sum"},
    {"shared_load_throughput", "Shared load throughput", "B/s", METRIC_PLAIN,
     "128 * l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum.per_second"},
    {"shared_ld_bank_conflict", "Bank conflicts of shared loads", NULL, METRIC_EVENT,
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"},
    {"shared_ld_transactions", "Wavefronts of shared loads", NULL, METRIC_EVENT,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"},
    {"shared_load", "Shared loads of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_shared_ld.sum"},
    {"shared_store_transactions", "Wavefronts of shared stores", NULL, METRIC_PLAIN,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"},
    {"shared_store_transactions_per_request", "Wavefronts for each shared store of a warp", NULL,
     METRIC_PLAIN,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum / "
     "smsp__inst_executed_op_shared_st.sum"},
    {"shared_store_throughput", "Shared store throughput", "B/s", METRIC_PLAIN,
     "128 * l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum.per_second"},
    {"shared_st_bank_conflict", "Bank conflicts of shared stores", NULL, METRIC_EVENT,
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"},
    {"shared_st_transactions", "Wavefronts of shared stores", NULL, METRIC_EVENT,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"},
    {"shared_store", "Shared stores of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_shared_st.sum"},

    /* Atomics. */
    {"atomic_requests", "Global atomics and reductions of warps", NULL, METRIC_PLAIN,
     "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum + "
     "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum"},
    {"atomic_transactions", "Sectors of global atomics and reductions", NULL, METRIC_PLAIN,
     "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum + "
     "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum"},
    {"atomic_throughput", "Throughput of global atomics and reductions", "B/s", METRIC_PLAIN,
     "l1tex__t_bytes_pipe_lsu_mem_global_op_atom.sum.per_second + "
     "l1tex__t_bytes_pipe_lsu_mem_global_op_red.sum.per_second"},
    /* An atomic reads a sector and writes it, so NVIDIA's mapping counts it twice here, and once
     * among both the reads and the writes. */
    {"l2_atomic_transactions", "Sectors read and written by atomics at L2", NULL, METRIC_PLAIN,
     "2 * lts__t_sectors_op_atom.sum + 2 * lts__t_sectors_op_red.sum"},
    {"l2_atomic_throughput", "Throughput of atomics and reductions at L2", "B/s", METRIC_PLAIN,
     "64 * lts__t_sectors_op_atom.sum.per_second + 64 * lts__t_sectors_op_red.sum.per_second"},
    {"atom_count", "Global atomics of warps that return a value", NULL, METRIC_EVENT,
     "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum"},
    {"gred_count", "Global atomics of warps that return none", NULL, METRIC_EVENT,
     "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum"},
    {"shared_atom", "Shared atomics of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_shared_atom.sum"},
    {"shared_atomic_transactions", "Wavefronts of shared atomics", NULL, METRIC_PLAIN,
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"},

    /* L2, device memory and host memory. */
    {"l2_read_transactions", "Sectors of reads and atomics at L2", NULL, METRIC_PLAIN,
     "lts__t_sectors_op_read.sum + lts__t_sectors_op_atom.sum + lts__t_sectors_op_red.sum"},
    {"l2_read_throughput", "L2 read throughput, atomics included", "B/s", METRIC_PLAIN,
     "32 * lts__t_sectors_op_read.sum.per_second + 32 * lts__t_sectors_op_atom.sum.per_second + "
     "32 * lts__t_sectors_op_red.sum.per_second"},
    {"l2_write_transactions", "Sectors of writes and atomics at L2", NULL, METRIC_PLAIN,
     "lts__t_sectors_op_write.sum + lts__t_sectors_op_atom.sum + lts__t_sectors_op_red.sum"},
    {"l2_write_throughput", "L2 write throughput, atomics included", "B/s", METRIC_PLAIN,
     "32 * lts__t_sectors_op_write.sum.per_second + 32 * lts__t_sectors_op_atom.sum.per_second + "
     "32 * lts__t_sectors_op_red.sum.per_second"},
    {"l2_hit_rate", "L2 hit rate", "%", METRIC_PLAIN, "lts__t_sector_hit_rate.pct"},
    {"l2_utilization", "Use of L2's peak throughput", "level", METRIC_PLAIN,
     "lts__throughput.avg.pct_of_peak_sustained_elapsed / 10"},
    {"dram_read_bytes", "Bytes read from device memory", "B", METRIC_PLAIN,
     "dram__bytes_read.sum | dram__bytes_op_read.sum"},
    {"dram_read_transactions", "Sectors read from device memory", NULL, METRIC_PLAIN,
     "dram__sectors_read.sum | dram__sectors_op_read.sum"},
    {"dram_read_throughput", "Device memory read throughput", "B/s", METRIC_PLAIN,
     "dram__bytes_read.sum.per_second | dram__bytes_op_read.sum.per_second"},
    {"dram_write_bytes", "Bytes written to device memory", "B", METRIC_PLAIN,
     "dram__bytes_write.sum | dram__bytes_op_write.sum"},
    {"dram_write_transactions", "Sectors written to device memory", NULL, METRIC_PLAIN,
     "dram__sectors_write.sum | dram__sectors_op_write.sum"},
    {"dram_write_throughput", "Device memory write throughput", "B/s", METRIC_PLAIN,
     "dram__bytes_write.sum.per_second | dram__bytes_op_write.sum.per_second"},
    {"dram_utilization", "Use of device memory's peak throughput", "level", METRIC_PLAIN,
     "dram__throughput.avg.pct_of_peak_sustained_elapsed / 10"},
    {"sysmem_read_bytes", "Bytes read from host memory", "B", METRIC_PLAIN,
     "32 * syslts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum | "
     "32 * lts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum"},
    {"sysmem_read_transactions", "Sectors read from host memory", NULL, METRIC_PLAIN,
     "syslts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum | "
     "lts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum"},
    {"sysmem_read_throughput", "Host memory read throughput", "B/s", METRIC_PLAIN,
     "32 * syslts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum.per_second | "
     "32 * lts__t_sectors_srcunit_tex_aperture_sysmem_op_read.sum.per_second"},
    {"sysmem_write_bytes", "Bytes written to host memory", "B", METRIC_PLAIN,
     "32 * syslts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum | "
     "32 * lts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum"},
    {"sysmem_write_transactions", "Sectors written to host memory", NULL, METRIC_PLAIN,
     "syslts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum | "
     "lts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum"},
    {"sysmem_write_throughput", "Host memory write throughput", "B/s", METRIC_PLAIN,
     "32 * syslts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum.per_second | "
     "32 * lts__t_sectors_srcunit_tex_aperture_sysmem_op_write.sum.per_second"},

    /* Why warps wait. */
    {"stall_memory_dependency", "Warp time waiting for global or local memory", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"},
    {"stall_exec_dependency", "Warp time waiting for an earlier instruction", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_short_scoreboard_per_warp_active.pct + "
     "smsp__warp_issue_stalled_wait_per_warp_active.pct"},
    {"stall_memory_throttle", "Warp time waiting for room in a memory queue", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_drain_per_warp_active.pct + "
     "smsp__warp_issue_stalled_lg_throttle_per_warp_active.pct"},
    {"stall_pipe_busy", "Warp time waiting for a busy pipeline", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_math_pipe_throttle_per_warp_active.pct + "
     "smsp__warp_issue_stalled_mio_throttle_per_warp_active.pct"},
    {"stall_sync", "Warp time waiting at barriers and fences", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_barrier_per_warp_active.pct + "
     "smsp__warp_issue_stalled_membar_per_warp_active.pct"},
    {"stall_inst_fetch", "Warp time waiting for instructions", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_no_instruction_per_warp_active.pct"},
    {"stall_not_selected", "Warp time ready but not chosen", "%", METRIC_PLAIN,
     "smsp__warp_issue_stalled_not_selected_per_warp_active.pct"},

    /* Further events. */
    {"active_cycles", "Cycles with a warp, summed over SMs", NULL, METRIC_EVENT,
     "sm__cycles_active.sum"},
    {"active_warps", "Warps active, summed over cycles", NULL, METRIC_EVENT,
     "sm__warps_active.sum"},
    {"elapsed_cycles_sm", "Cycles, summed over SMs", NULL, METRIC_EVENT, "sm__cycles_elapsed.sum"},
    {"sm_cta_launched", "Blocks launched", NULL, METRIC_EVENT, "sm__ctas_launched.sum"},
    {"warps_launched", "Warps launched", NULL, METRIC_EVENT, "smsp__warps_launched.sum"},
    {"threads_launched", "Threads launched", NULL, METRIC_EVENT, "smsp__threads_launched.sum"},
    {"thread_inst_executed", "Instructions executed by threads", NULL, METRIC_EVENT,
     "smsp__thread_inst_executed.sum"},
    {"branch", "Branches of warps", NULL, METRIC_EVENT, "smsp__inst_executed_op_branch.sum"},
    {"divergent_branch", "Branches that diverge", NULL, METRIC_EVENT,
     "smsp__sass_branch_targets_threads_divergent.sum"},
    {"global_load", "Global load instructions of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_global_ld.sum"},
    {"global_store", "Global store instructions of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_global_st.sum"},
    {"local_load", "Local load instructions of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_local_ld.sum"},
    {"local_store", "Local store instructions of warps", NULL, METRIC_EVENT,
     "smsp__inst_executed_op_local_st.sum"},
};

const size_t metric_count = COUNT_OF(metric_table);
