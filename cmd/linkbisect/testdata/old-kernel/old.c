// Runs a command as on a kernel without Landlock, and under -n also without namespaces.
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, skip)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
int main(int count, char **args) {
  int without = !strcmp(args[1], "-n");
  struct sock_filter rules[] = {
    LOAD(nr),
    UNLESS(BPF_JEQ, SYS_landlock_create_ruleset, 1), FAIL(ENOSYS),
    UNLESS(BPF_JEQ, SYS_clone, 3), LOAD(args[0]), UNLESS(BPF_JSET, without ? CLONE_NEWNS : 0, 1), FAIL(EPERM),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 99;
  return execvp(args[1 + without], args + 1 + without);
}
