#include "readers/perfetto/ftrace_kinds.h"

#include <algorithm>

namespace traceconv::perfetto {
namespace {

// By number. The names are the kernel's.
constexpr FtraceKind kFtraceKinds[] = {
    {3, "ftrace", "print"},
    {4, "sched", "sched_switch"},
    {11, "power", "cpu_frequency"},
    {12, "power", "cpu_frequency_limits", "min_freq:u max_freq:u cpu_id:u"},
    {13, "power", "cpu_idle"},
    {14, "power", "clock_enable", "name:s state:u cpu_id:u"},
    {15, "power", "clock_disable", "name:s state:u cpu_id:u"},
    {16, "power", "clock_set_rate"},
    {17, "sched", "sched_wakeup"},
    {18, "sched", "sched_blocked_reason", "pid:i caller:p io_wait:u"},
    {20, "sched", "sched_waking"},
    {21, "ipi", "ipi_entry", "reason:s"},
    {22, "ipi", "ipi_exit", "reason:s"},
    {23, "ipi", "ipi_raise", "target_cpus:u reason:s"},
    {24, "irq", "softirq_entry", "vec:u"},
    {25, "irq", "softirq_exit", "vec:u"},
    {26, "irq", "softirq_raise", "vec:u"},
    {35, "lowmemorykiller", "lowmemory_kill", "comm:s pid:i pagecache_size:i pagecache_limit:i free:i"},
    {36, "irq", "irq_handler_entry", "irq:i name:s handler:p"},
    {37, "irq", "irq_handler_exit", "irq:i ret:i"},
    {45, "block", "block_rq_issue", "dev:u sector:u nr_sector:u bytes:u rwbs:s comm:s cmd:s"},
    {46, "vmscan", "mm_vmscan_direct_reclaim_begin", "order:i may_writepage:i gfp_flags:u"},
    {47, "vmscan", "mm_vmscan_direct_reclaim_end", "nr_reclaimed:u"},
    {48, "vmscan", "mm_vmscan_kswapd_wake", "nid:i order:i zid:i"},
    {49, "vmscan", "mm_vmscan_kswapd_sleep", "nid:i"},
    {50, "binder", "binder_transaction", "debug_id:i target_node:i to_proc:i to_thread:i reply:i code:u flags:u"},
    {51, "binder", "binder_transaction_received", "debug_id:i"},
    {52, "binder", "binder_set_priority", "proc:i thread:i old_prio:u new_prio:u desired_prio:u"},
    {56, "workqueue", "workqueue_activate_work", "work:p function:p"},
    {57, "workqueue", "workqueue_execute_end", "work:p function:p"},
    {58, "workqueue", "workqueue_execute_start", "work:p function:p"},
    {59, "workqueue", "workqueue_queue_work", "work:p function:p - req_cpu:i cpu:i workqueue:s"},
    {67, "cgroup", "cgroup_attach_task", "dst_root:i dst_id:i pid:i comm:s cname:s dst_level:i dst_path:s"},
    {80, "mdss", "tracing_mark_write"},
    {113, "power", "suspend_resume", "action:s val:i start:u"},
    {114, "sched", "sched_wakeup_new"},
    {125, "block", "block_rq_complete", "dev:u sector:u nr_sector:u errors:i rwbs:s cmd:s error:i"},
    {126, "block", "block_rq_insert", "dev:u sector:u nr_sector:u bytes:u rwbs:s comm:s cmd:s"},
    {235, "task", "task_newtask", "pid:i comm:s clone_flags:u oom_score_adj:i"},
    {236, "task", "task_rename", "pid:i oldcomm:s newcomm:s oom_score_adj:i"},
    {237, "sched", "sched_process_exec", "filename:s pid:i old_pid:i"},
    {238, "sched", "sched_process_exit", "comm:s pid:i tgid:i prio:i"},
    {239, "sched", "sched_process_fork", "parent_comm:s parent_pid:i child_comm:s child_pid:i"},
    {240, "sched", "sched_process_free", "comm:s pid:i prio:i"},
    {242, "sched", "sched_process_wait", "comm:s pid:i prio:i"},
    {313, "kmem", "rss_stat", "member:i size:i curr:u mm_id:u"},
    {320, "clk", "clk_enable", "name:s"},
    {321, "clk", "clk_disable", "name:s"},
    {322, "clk", "clk_set_rate", "name:s rate:u"},
    {323, "binder", "binder_transaction_alloc_buf", "data_size:u debug_id:i offsets_size:u extra_buffers_size:u"},
    {324, "signal", "signal_deliver", "code:i sa_flags:u sig:i"},
    {325, "signal", "signal_generate", "code:i comm:s group:i pid:i result:i sig:i"},
    {326, "oom", "oom_score_adj_update"},
    {329, "raw_syscalls", "sys_enter", "id:i args:a"},
    {330, "raw_syscalls", "sys_exit", "id:i ret:i"},
    {331, "systrace", "0"},
    {332, "power", "gpu_frequency"},
    {333, "sde", "tracing_mark_write"},
    {334, "oom", "mark_victim", "pid:i"},
    {340, "gpu_mem", "gpu_mem_total", "gpu_id:u pid:u size:u"},
    {341, "thermal", "thermal_temperature", "id:i temp:i temp_prev:i thermal_zone:s"},
    {342, "thermal", "cdev_update", "target:u type:s"},
    {348, "dpu", "tracing_mark_write"},
    {349, "g2d", "tracing_mark_write"},
    {350, "mali", "tracing_mark_write"},
    {353, "sched", "sched_pi_setprio", "comm:s newprio:i oldprio:i pid:i"},
    {404, "power", "wakeup_source_activate", "name:s state:u"},
    {405, "power", "wakeup_source_deactivate", "name:s state:u"},
    {414, "dma_fence", "dma_fence_init", "context:u driver:s seqno:u timeline:s"},
    {415, "dma_fence", "dma_fence_emit", "context:u driver:s seqno:u timeline:s"},
    {416, "dma_fence", "dma_fence_signaled", "context:u driver:s seqno:u timeline:s"},
    {417, "dma_fence", "dma_fence_wait_start", "context:u driver:s seqno:u timeline:s"},
    {418, "dma_fence", "dma_fence_wait_end"},
    {484, "samsung", "tracing_mark_write"},
    {491, "sched", "sched_migrate_task", "comm:s pid:i prio:i orig_cpu:i dest_cpu:i running:i load:u"},
};

}  // namespace

const FtraceKind* find_ftrace_kind(uint32_t number) {
  const FtraceKind* kind = std::ranges::lower_bound(kFtraceKinds, number, {}, &FtraceKind::number);
  return kind != std::end(kFtraceKinds) && kind->number == number ? kind : nullptr;
}

}  // namespace traceconv::perfetto
