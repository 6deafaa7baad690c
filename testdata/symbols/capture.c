// Does what the kernel does for `perf record --call-graph dwarf`, at places whose callers are known.
// Usage: capture plain|signal|jit|step. It prints its mappings, then "sample REGISTERS... STACK" lines in hexadecimal,
// with the registers in perf's order.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static char* stack_top;
static int stepping;
static volatile int sink;

static void print_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[1024]; fgets(line, sizeof line, maps);) printf("map %s", line);
}

static void print_sample(int number, siginfo_t* info, void* context) {
  mcontext_t* machine = &((ucontext_t*)context)->uc_mcontext;
  printf("sample");
#ifdef __aarch64__
  for (int i = 0; i < 31; ++i) printf(" %llx", machine->regs[i]);
  printf(" %llx %llx ", machine->sp, machine->pc);
  unsigned char* stack = (unsigned char*)machine->sp;
#else
  const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
                       REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  for (int i = 0; i < 17; ++i) printf(" %llx", machine->gregs[order[i]]);
  printf(" ");
  unsigned char* stack = (unsigned char*)machine->gregs[REG_RSP];
#endif
  for (int i = 0; i < 32768 && (char*)stack + i < stack_top; ++i) {
    putchar_unlocked("0123456789abcdef"[stack[i] >> 4]);
    putchar_unlocked("0123456789abcdef"[stack[i] & 15]);
  }
  printf("\n");
  if (!stepping) exit(0);
}

FUNCTION void leaf(void) {
  if (!sink) __builtin_trap();
}

// A frame whose size is known only at run time.
FUNCTION void variable_frame(int size) {
  volatile char bytes[size];
  bytes[0] = 0;
  leaf();
  sink = bytes[0];
}

// On x86-64, this frame's rules are DWARF expressions.
FUNCTION void realigned_frame(int size) {
  volatile char aligned[64] __attribute__((aligned(64)));
  volatile char bytes[size];
  aligned[0] = bytes[0] = 0;
  variable_frame(size);
  sink = aligned[0] + bytes[0];
}

FUNCTION void handler(int number) {
  leaf();
  ++sink;
}

#ifdef __aarch64__
// The kernel's own is in the vdso, which the emulator lacks. The code is the same.
void restorer(void);
__asm__(".text\nnop\n.globl restorer\n.type restorer, %function\nrestorer: mov x8, #139\nsvc #0\n.size restorer, 8\n");
// stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; ret
static const uint32_t kJitCode[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
#else
// push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret
static const uint8_t kJitCode[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0xff, 0xd7, 0xc9, 0xc3};
#endif

FUNCTION void interrupted(void) {
#ifdef __aarch64__
  const uintptr_t action[4] = {(uintptr_t)handler, 0x04000000, (uintptr_t)restorer, 0};
  syscall(SYS_rt_sigaction, SIGSEGV, action, 0, 8);
#else
  signal(SIGSEGV, handler);
#endif
  sink = *(volatile int*)(uintptr_t)sink;
}

FUNCTION void calls_jit(void* code) {
  volatile char padding[100];
  padding[0] = 0;
  ((void (*)(void (*)(void)))code)(leaf);
  sink = padding[0];
}

// The trap flag takes a sample after each instruction: in prologues, epilogues, the PLT, the loader and the vdso.
FUNCTION void steps(void) {
#ifdef __x86_64__
  struct timespec now;
  stepping = sink = 1;
  __asm__ volatile("pushfq\n.cfi_adjust_cfa_offset 8\norq $0x100, (%%rsp)\npopfq\n.cfi_adjust_cfa_offset -8" ::
                       : "memory");
  realigned_frame(24);
  clock_gettime(CLOCK_MONOTONIC, &now);
  __asm__ volatile("pushfq\n.cfi_adjust_cfa_offset 8\nandq $~0x100, (%%rsp)\npopfq\n.cfi_adjust_cfa_offset -8" ::
                       : "memory");
#endif
}

int main(int count, char** arguments) {
  void* code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kJitCode, sizeof kJitCode);
  __builtin___clear_cache(code, (char*)code + sizeof kJitCode);
  print_mappings();
  stack_top = (char*)(arguments + count);

  static char own_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, 0);
  const struct sigaction sampler = {.sa_sigaction = print_sample, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGILL, &sampler, 0);
  sigaction(SIGTRAP, &sampler, 0);

  if (strcmp(arguments[1], "plain") == 0) realigned_frame(200);
  if (strcmp(arguments[1], "signal") == 0) interrupted();
  if (strcmp(arguments[1], "jit") == 0) calls_jit(code);
  if (strcmp(arguments[1], "step") == 0) steps();
  return 0;
}
