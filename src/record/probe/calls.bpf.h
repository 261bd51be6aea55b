// The programs of `latency`. Part of stack_probe.bpf.c, whose functions they use.
//
// perfly_call takes the place of a uprobe's samples. It writes a `call_hit`, at a fraction of a sample's cost, and
// pairs starts with returns only to know which calls need a stack: one of the N slowest is, as it returns, one of the N
// slowest of its thread so far. Whatever it cannot do, it leaves to the kernel, which then writes the usual sample.
//
// perfly_probe_stack and perfly_tracepoint_stack copy the stack at each hit of any probe or tracepoint.
#pragma once

#include "record/probe/call_wire.h"

enum { kDropSample = 0, kForkedWithoutExec = 0x40, kDeepestPidNamespace = 32 };
#if defined(PERFLY_HOST_X86_64)
enum { kSavedFramePointer = 4, kSavedLinkRegister = 0 };  // it has none
#else
enum { kSavedFramePointer = 29, kSavedLinkRegister = 30 };
#endif

struct call_key {
  __u32 kernel_tid, function;
  __u64 frame;
};

struct call_start {
  __u64 time, ip;
};

struct calling_thread {
  __u32 kernel_tid;           // an exec may change it
  __u32 pid, tid;             // as the recorder sees them
  struct call_key innermost;  // its frame is 0 if there is none
  struct call_start innermost_start;
  __u64 slowest[kMostSlowCalls];
  __u32 least_slow;  // a place in `slowest`
  __u64 registers[kSavedRegisters];
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct calling_thread);
} calling_threads SEC(".maps");

// The calls that have others in them. Those that an exception left stay until room is needed.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);  // the loader sets these sizes
  __type(key, struct call_key);
  __type(value, struct call_start);
} outer_calls SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 1 << 16);
} call_hits SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kMostCallProbes);
  __type(key, __u32);
  __type(value, struct call_probe);
} call_probes SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct call_settings);
} call_settings SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct replaced_returns);
} listed_returns SEC(".maps");

// The verifier checks a global function once, whatever led to it.
__noinline int list_replaced_returns(__u64 task_address, struct replaced_returns* returns) {
  if (!returns) return 0;
  returns->count = 0;
  struct task_struct___probe* task = (void*)task_address;
  if (!bpf_core_field_exists(task->utask)) return 0;
  returns->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
  struct return_instance___probe* call = BPF_CORE_READ(task, utask, return_instances);
  for (__u32 place = 0; place < kMostReplacedReturns && call; ++place) {
    returns->calls[place] = (struct replaced_return){BPF_CORE_READ(call, stack), BPF_CORE_READ(call, orig_ret_vaddr)};
    returns->count = place + 1;
    call = BPF_CORE_READ(call, next);
  }
  return 0;
}

// The recorder runs it for a thread whose call is still open.
SEC("raw_tp")
int perfly_list_returns(const __u64* arguments) {
  const __u32 zero = 0;
  return list_replaced_returns(arguments[0], bpf_map_lookup_elem(&listed_returns, &zero));
}

// `return_time` is 0 if a sample follows.
static __always_inline int send_stack_of_call(void* context, __u64 return_time) {
  struct draft* draft = take_draft();
  if (!draft) return 0;
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  send_user_stack(context, draft, task, 0);
  struct replaced_returns* returns = (struct replaced_returns*)&draft->body;
  list_replaced_returns(bpf_get_current_task(), returns);
  if (returns->count != 0) send_piece(context, draft, kPieceReplacedReturns, sizeof *returns, 0);
  if (return_time != 0) send_piece(context, draft, kPieceSlowCall, 0, return_time);
  return_draft(draft);
  return 1;
}

// The kernel runs the program of a kprobe or a tracepoint in every task. One without events of its own is measured
// only if whole CPUs are, which the cookie tells.
static __always_inline int send_stack_if_measured(void* context) {
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  struct task_struct___before_6_2* old = (void*)task;
  const void* events = bpf_core_field_exists(task->perf_event_ctxp) ? BPF_CORE_READ(task, perf_event_ctxp)
                                                                    : BPF_CORE_READ(old, perf_event_ctxp[1]);
  if (events || bpf_get_attach_cookie(context)) send_stack_of_call(context, 0);
  return kKeepSample;
}

SEC("kprobe")
int perfly_probe_stack(void* context) { return send_stack_if_measured(context); }

SEC("tracepoint")
int perfly_tracepoint_stack(void* context) { return send_stack_if_measured(context); }

// Keeps the compiler from merging a loop's two bounds, after which the verifier of Linux 6.1 sees none.
static __always_inline int is_below(__u64 index, __u64 bound) {
  asm volatile("" : "+r"(index));
  return index < bound;
}

// 0 if that namespace cannot see the task.
static __always_inline __u32 id_in_namespace(struct task_struct___probe* task, __u32 inode) {
  struct pid___probe* pid = BPF_CORE_READ(task, thread_pid);
  const __u32 depth = BPF_CORE_READ(pid, level);
  for (__u64 level = 0; level <= kDeepestPidNamespace && is_below(level, depth + 1); ++level) {
    struct upid___probe* id = (void*)&pid->numbers[0] + level * bpf_core_type_size(struct upid___probe);
    if (BPF_CORE_READ(id, ns, ns.inum) == inode) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

__noinline int identify_thread(struct calling_thread* thread, __u32 pid_namespace) {
  if (!thread) return 0;
  struct task_struct___probe* task = (void*)bpf_get_current_task();
  thread->kernel_tid = bpf_get_current_pid_tgid();
  thread->tid = id_in_namespace(task, pid_namespace);
  thread->pid = id_in_namespace(BPF_CORE_READ(task, group_leader), pid_namespace);
  return 0;
}

__noinline int note_slow_call(struct calling_thread* thread, __u64 duration, __u32 count) {
  if (!thread) return 0;
  thread->slowest[thread->least_slow % kMostSlowCalls] = duration;
  for (__u32 place = 0; place < kMostSlowCalls && is_below(place, count); ++place) {
    if (thread->slowest[place] < thread->slowest[thread->least_slow % kMostSlowCalls]) thread->least_slow = place;
  }
  return 0;
}

static __always_inline __u64 saved_register(const struct calling_thread* thread, __u64 place) {
  asm volatile("" : "+r"(place));
  return place < kSavedRegisters ? thread->registers[place] : 0;
}

__noinline __u64 fetch_field(const struct calling_thread* thread, const struct call_fetch* field) {
  if (!thread || !field) return 0;
  __u64 value = saved_register(thread, field->saved_register);
  for (__u32 step = 0; step < kMostFetchSteps && is_below(step, field->steps); ++step) {
    const void* address = (void*)(value + field->offsets[step]);
    __u64 size = step + 1 == field->steps ? field->size : sizeof value;
    asm volatile("" : "+r"(size));
    value = 0;
    if (size > sizeof value || bpf_probe_read_user(&value, size, address) != 0) return 0;
  }
  return value;
}

static __always_inline int is_innermost(const struct calling_thread* thread, const struct call_key* key) {
  return thread->innermost.frame == key->frame && thread->innermost.function == key->function;
}

static __always_inline void push_call(struct calling_thread* thread, const struct call_key* key) {
  if (thread->innermost.frame != 0 && !is_innermost(thread, key))
    bpf_map_update_elem(&outer_calls, &thread->innermost, &thread->innermost_start, BPF_ANY);
  thread->innermost = *key;
  thread->innermost_start = (struct call_start){0, thread->registers[kSavedProgramCounter]};
}

// Its ip is 0 if the start is not known.
static __always_inline struct call_start pop_call(struct calling_thread* thread, const struct call_key* key) {
  if (is_innermost(thread, key)) {
    thread->innermost.frame = 0;
    return thread->innermost_start;
  }
  const struct call_start* outer = bpf_map_lookup_elem(&outer_calls, key);
  if (!outer) return (struct call_start){};
  const struct call_start start = *outer;
  bpf_map_delete_elem(&outer_calls, key);
  return start;
}

SEC("kprobe")
int perfly_call(const volatile __u64* registers) {
  void* context = (void*)registers;
  const __u32 zero = 0, number = bpf_get_attach_cookie(context);
  const struct call_settings* settings = bpf_map_lookup_elem(&call_settings, &zero);
  const struct call_probe* probe = bpf_map_lookup_elem(&call_probes, &number);
  if (!settings || !probe || !settings->is_enabled) return kKeepSample;
  // The kernel has checked that the process is measured only at a start.
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  struct calling_thread* thread =
      bpf_task_storage_get(&calling_threads, (void*)task, 0, probe->is_return ? 0 : BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) return kKeepSample;
  if (thread->kernel_tid != (__u32)task->pid) identify_thread(thread, settings->pid_namespace);
  // New threads have that flag too.
  if (thread->tid == 0 || (thread->tid == settings->command && (task->flags & kForkedWithoutExec))) return kKeepSample;

#pragma unroll
  for (int place = 0; place < kSavedRegisters; ++place) thread->registers[place] = registers[place];
  const struct call_key key = {thread->kernel_tid, probe->function,
                               saved_register(thread, probe->frame_register) + probe->frame_offset};
  const int is_return = probe->is_return;
  struct call_start start = {};
  if (is_return) {
    start = pop_call(thread, &key);
    if (start.ip == 0) return kKeepSample;
  } else {
    push_call(thread, &key);
  }

  // Before the clock is read: the recorder waits for a hit that is being written, and so keeps the order of time.
  struct call_hit* hit = bpf_ringbuf_reserve(&call_hits, sizeof *hit, 0);
  if (!hit) return kKeepSample;
  if (is_return) hit->time = bpf_ktime_get_ns();
  hit->pid = thread->pid;
  hit->tid = thread->tid;
  hit->probe = number;
  hit->has_stack = 0;
  hit->cpu = bpf_get_smp_processor_id();
  hit->ip = thread->registers[kSavedProgramCounter];
  hit->frame = key.frame;
#pragma unroll
  for (int place = 0; place < kMostCallFields; ++place) {
    if (place >= probe->field_count) break;
    // Where returns are hardened against speculation, a call costs as much as all the rest of this.
    const struct call_fetch* field = &probe->fields[place];
    hit->fields[place] = field->steps == 0 ? saved_register(thread, field->saved_register) : fetch_field(thread, field);
  }
  if (!is_return) {
    hit->start.stack_pointer = thread->registers[kSavedStackPointer];
    hit->start.frame_pointer = thread->registers[kSavedFramePointer];
    hit->start.link_register = thread->registers[kSavedLinkRegister];
    hit->start.task = (__u64)task;
    thread->innermost_start.time = hit->time = bpf_ktime_get_ns();
  } else {
    hit->start_ip = start.ip;
    const __u64 duration = hit->time - start.time;
    if (settings->slowest != 0 && duration >= thread->slowest[thread->least_slow % kMostSlowCalls]) {
      // A start that the kernel wrote has no time here.
      if (start.time != 0) note_slow_call(thread, duration, settings->slowest);
      hit->has_stack = send_stack_of_call(context, hit->time);
    }
  }
  bpf_ringbuf_submit(hit, BPF_RB_NO_WAKEUP);
  return kDropSample;
}
