#include "common/sessions.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void kill_session(pid_t session) {
  kill(-session, SIGKILL);
  DIR *processes = opendir("/proc");
  if (!processes)
    return;
  for (struct dirent *entry; (entry = readdir(processes));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    pid_t group = pid > 1 && getsid(pid) == session ? getpgid(pid) : 0;
    // A signal to a group also reaches a child that one of its members is forking.
    if (group > 1)
      kill(-group, SIGKILL);
  }
  closedir(processes);
}
