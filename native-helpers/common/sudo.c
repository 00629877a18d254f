// `sudo` in a box that runs on an image. It grants nothing. The box's one user already owns every file of
// the image, and all that a package manager still wants is to be told that it is root and that its changes of owner and
// user succeed. A seccomp filter tells it so, by having those calls return 0 without running.
#include "sudo.h"

#include <errno.h>
#include <getopt.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RETURNS_ZERO(call)                                                                                             \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO)

static bool pretend_to_be_root(void) {
  struct sock_filter instructions[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_chown
      RETURNS_ZERO(chown),
      RETURNS_ZERO(lchown),
#endif
      RETURNS_ZERO(fchown),
      RETURNS_ZERO(fchownat),
      RETURNS_ZERO(getuid),
      RETURNS_ZERO(geteuid),
      RETURNS_ZERO(getgid),
      RETURNS_ZERO(getegid),
      RETURNS_ZERO(setuid),
      RETURNS_ZERO(setgid),
      RETURNS_ZERO(setreuid),
      RETURNS_ZERO(setregid),
      RETURNS_ZERO(setresuid),
      RETURNS_ZERO(setresgid),
      RETURNS_ZERO(setgroups),
      RETURNS_ZERO(capset),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {.len = sizeof instructions / sizeof *instructions, .filter = instructions};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/** git trusts a repository that belongs to SUDO_UID, which is how the project's owner still looks to `stat`. */
static void become_root(void) {
  char id[16];
  (void)snprintf(id, sizeof id, "%u", getuid());
  setenv("SUDO_UID", id, 0);
  (void)snprintf(id, sizeof id, "%u", getgid());
  setenv("SUDO_GID", id, 0);
  const char *name = getenv("USER");
  setenv("SUDO_USER", name ? name : "root", 0);
  setenv("USER", "root", 1);
  setenv("LOGNAME", "root", 1);
  if (pretend_to_be_root())
    return;
  perror("sudo");
  _exit(1);
}

static _Noreturn void run(char **command) {
  execvp(command[0], command);
  bool is_missing = errno == ENOENT;
  (void)fprintf(stderr, "sudo: %s: %s\n", command[0], is_missing ? "command not found" : strerror(errno));
  _exit(is_missing ? 127 : 126);
}

static const struct option options[] = {
    {"user", required_argument, NULL, 'u'},   {"group", required_argument, NULL, 'g'},
    {"prompt", required_argument, NULL, 'p'}, {"preserve-env", optional_argument, NULL, 'E'},
    {"set-home", no_argument, NULL, 'H'},     {"non-interactive", no_argument, NULL, 'n'},
    {"stdin", no_argument, NULL, 'S'},        {"login", no_argument, NULL, 'i'},
    {"shell", no_argument, NULL, 's'},        {"validate", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, 'V'},      {0},
};

int run_as_sudo(int count, char **arguments) {
  const char *user = "root";
  bool wants_shell = false;
  for (int option; (option = getopt_long(count, arguments, "+u:g:p:AEHKSVikslnv", options, NULL)) != -1;) {
    if (option == '?')
      return 1;
    if (option == 'V' || option == 'l')
      return puts("This is Vitrine's sudo. It runs any command as root of this box, with no password.") < 0;
    if (option == 'u')
      user = optarg;
    wants_shell |= option == 'i' || option == 's';
  }
  char **command = arguments + optind;
  while (*command && **command != '/' && strchr(*command, '='))
    putenv(*command++);
  if (count == 1) {
    (void)fputs("usage: sudo [-u USER] [-i | -s] [NAME=VALUE...] COMMAND...\n", stderr);
    return 1;
  }

  const char *own = getenv("USER");
  if (strcmp(user, "root") == 0 || strcmp(user, "#0") == 0)
    become_root();
  else if (!own || strcmp(user, own) != 0)
    (void)fprintf(stderr, "vitrine: A box has one user, so this runs as %s and not as %s.\n", own ? own : "it", user);
  if (*command)
    run(command);
  char *shell = getenv("SHELL");
  if (wants_shell)
    run((char *[]){shell ? shell : "/bin/sh", NULL});
  return 0;
}
