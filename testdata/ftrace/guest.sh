#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the virtual machine that ./record starts.
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
cd /sys/kernel/tracing || exit

work() {
  pid=$$
  echo "B|$pid|outer" >trace_marker
  echo "S|$pid|load|7" >trace_marker
  for i in 1 2 3; do
    echo "B|$pid|step $i" >trace_marker
    echo "C|$pid|done|$i" >trace_marker
    sleep 0.01
    echo "E|$pid" >trace_marker
  done
  echo "F|$pid|load|7" >trace_marker
  echo "plain words" >trace_marker
  echo E >trace_marker
}

start() {
  echo >trace
  echo 1 >tracing_on
}

# trace-cmd copies all of kallsyms. This leaves it the symbols that a text mentions, and those that end them.
shrink_kallsyms() {
  umount /proc/kallsyms 2>/dev/null
  tr -c 'A-Za-z0-9_.' '\n' <"$1" | sort -u >/tmp/words
  awk 'NR == FNR { used[$1]; next } $3 in used || keep { print } { keep = $3 in used }' /tmp/words /proc/kallsyms >/tmp/kallsyms
  mount --bind /tmp/kallsyms /proc/kallsyms
}

# Saves the buffer as the kernel prints it, then as trace.dat.
save() {
  echo 0 >tracing_on
  cat trace >"/out/rec-$1.txt"
  shrink_kallsyms "/out/rec-$1.txt"
  trace-cmd extract -k -o "/out/rec-$1.dat" >/dev/null 2>&1
}

echo 0 >tracing_on
echo 1 >options/record-tgid
for event in sched:sched_switch sched:sched_waking sched:sched_process_exec task:* irq:softirq_entry timer:hrtimer_start \
  rcu:rcu_utilization syscalls:sys_enter_clock_nanosleep syscalls:sys_exit_clock_nanosleep; do
  echo "$event" >>set_event
done
echo stacktrace >events/sched/sched_switch/trigger
start
work
save events
echo '!stacktrace' >events/sched/sched_switch/trigger
echo >set_event
echo 0 >options/record-tgid

echo 'vfs_write ksys_write do_nanosleep hrtimer_nanosleep schedule' >set_ftrace_filter
echo function_graph >current_tracer
start
work
echo 0 >tracing_on
cat trace >/out/rec-graph-default.txt
for option in funcgraph-abstime funcgraph-proc funcgraph-tail latency-format; do echo 1 >"options/$option"; done
save graph

echo function >current_tracer
echo 1 >options/latency-format
start
work
echo 0 >tracing_on
cat trace >/out/rec-function-latency.txt
echo 0 >options/latency-format
echo nop >current_tracer

shrink_kallsyms /out/rec-function-latency.txt
trace-cmd record -o /out/rec-instances.dat --date -C mono -p function -l do_nanosleep -l schedule -e sched_switch \
  -B side -C mono -e sched_switch -e sched_waking sleep 0.02 >/dev/null

stty -F /dev/ttyS1 raw
tar -czf /dev/ttyS1 -C /out .
sleep 1
reboot -f
