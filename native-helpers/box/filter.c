#include "box/filter.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/scoped.h"

enum which { BASE, NESTING };

/** The kernel reads these arguments as 32 bits, so comparing all 64 would let a box slip past with high bits set. */
#define MASK_IS(value) 0xffffffffU
#define MASK_HAS(bit) (bit)
#define DENY(filter, call, x64, arm64, error) {filter, #call, error, 0, {0}},
#define DENY_IF(filter, call, x64, arm64, error, argument, test, value)                                                \
  {filter, #call, error, 1, {argument, SCMP_CMP_MASKED_EQ, MASK_##test(value), value}},

static const struct rule {
  enum which filter;
  const char *call;
  int error;
  unsigned conditions;
  struct scmp_arg_cmp condition;
} rules[] = {
#include "../profiles/seccomp/calls.def"
};

static bool add_rules(scmp_filter_ctx context, enum which filter) {
  for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
    if (rule->filter == filter &&
        seccomp_rule_add_array(context, SCMP_ACT_ERRNO(rule->error), seccomp_syscall_resolve_name(rule->call),
                               rule->conditions, &rule->condition) < 0)
      return false;
  }
  return true;
}

static bool compile(struct filter *filter, enum which which) {
  scoped_fd file = memfd_create("filter", MFD_CLOEXEC);
  scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
  // Only the native calling convention is let through: 32-bit socketcall hides its arguments from a filter.
  bool built = file >= 0 && context && seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0 &&
               add_rules(context, which) && seccomp_export_bpf(context, file) == 0;
  seccomp_release(context);
  ssize_t length = built ? pread(file, filter->program, sizeof filter->program, 0) : -1;
  filter->length = (size_t)length;
  return length > 0 && filter->length < sizeof filter->program;
}

bool filters_compile(struct filters *filters) {
  return compile(&filters->base, BASE) && compile(&filters->nesting, NESTING);
}

int filter_open(const struct filter *filter) {
  scoped_fd file = memfd_create("filter", MFD_CLOEXEC);
  return file >= 0 && pwrite(file, filter->program, filter->length, 0) == (ssize_t)filter->length ? take_fd(&file) : -1;
}
