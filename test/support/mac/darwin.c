// Plays macOS for the real warden, from Linux's /proc. A "sandbox" is a hard limit on file locks, which every
// descendant keeps and nothing enforces. The stand-in sandbox-exec sets it, and notes under that number the service
// that it allows. A test can play two things more for a process, by making a file with its id:
//
//   /tmp/stand-in-entering-PID   it enters a sandbox of its own, just after the next question about it
//   /tmp/stand-in-closed-PID     its connections are closed and still listed, which Linux never shows
#include <dirent.h>
#include <libproc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/proc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <unistd.h>

const int SANDBOX_CHECK_NO_REPORT = 0x40000000;

static const char *path(const char *format, long first, long second) {
  static char text[96];
  snprintf(text, sizeof text, format, first, second);
  return text;
}

static const char *first_line(const char *name) {
  static char line[1024];
  FILE *file = fopen(name, "r");
  if (!file || !fgets(line, sizeof line, file))
    line[0] = '\0';
  if (file)
    fclose(file);
  return line;
}

int sandbox_check(pid_t pid, const char *operation, int filter, ...) {
  va_list rest;
  va_start(rest, filter);
  const char *service = va_arg(rest, const char *);
  va_end(rest);
  struct rlimit limit;
  if (strcmp(operation, "mach-lookup") != 0 || (filter & 0xff) != 2 || prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0)
    return -1;
  if (unlink(path("/tmp/stand-in-entering-%ld", pid, 0)) == 0)
    prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){pid, pid}, NULL);
  return limit.rlim_max != RLIM_INFINITY &&
         strcmp(first_line(path("/tmp/stand-in-sandbox-%ld", (long)limit.rlim_max, 0)), service) != 0;
}

/** Fills `width` numbers for each numbered entry of a folder: its number, then `second`. */
static int list(const char *name, int32_t *numbers, int size, int width, int32_t second) {
  DIR *folder = opendir(name);
  int count = 0;
  for (struct dirent *entry; folder && (count + width) * 4 <= size && (entry = readdir(folder));) {
    if (entry->d_name[0] < '0' || entry->d_name[0] > '9')
      continue;
    numbers[count + width - 1] = second;
    numbers[count] = atoi(entry->d_name);
    count += width;
  }
  if (folder)
    closedir(folder);
  return count * 4;
}

int proc_listpids(uint32_t, uint32_t, void *buffer, int size) { return list("/proc", buffer, size, 1, 0); }

int proc_pidinfo(int pid, int flavour, uint64_t, void *buffer, int size) {
  if (flavour == PROC_PIDLISTFDS)
    return list(path("/proc/%ld/fd", pid, 0), buffer, size, 2, PROX_FDTYPE_SOCKET);
  struct proc_bsdshortinfo *info = buffer;
  const char *fields = strrchr(first_line(path("/proc/%ld/stat", pid, 0)), ')');
  char state;
  if (!fields || sscanf(fields, ") %c %*d %u", &state, &info->pbsi_pgid) != 2)
    return 0;
  info->pbsi_status = state == 'Z' ? SZOMB : 0;
  return size;
}

/** Returns whether it is IPv4, mapped or not. */
static int read_address(const char *hex, union either_address *address) {
  uint32_t *words = address->ina_6.s6_addr32;
  if (strlen(hex) == 8)
    return sscanf(hex, "%8x", words + 3);
  sscanf(hex, "%8x%8x%8x%8x", words, words + 1, words + 2, words + 3);
  return IN6_IS_ADDR_V4MAPPED(&address->ina_6);
}

static int find_socket(const char *table, unsigned long wanted, struct tcp_sockinfo *tcp) {
  FILE *file = fopen(table, "r");
  char line[256], local[33], remote[33];
  unsigned local_port, remote_port, state;
  unsigned long inode = 0;
  while (file && inode != wanted && fgets(line, sizeof line, file))
    sscanf(line, "%*d: %32[0-9A-F]:%x %32[0-9A-F]:%x %x %*s %*s %*s %*u %*u %lu", local, &local_port, remote,
           &remote_port, &state, &inode);
  if (file)
    fclose(file);
  if (inode != wanted)
    return 0;
  static const int states[16] = {
      [1] = TSI_S_ESTABLISHED, [4] = TSI_S_FIN_WAIT_1, [5] = TSI_S_FIN_WAIT_2, [10] = TSI_S_LISTEN};
  *tcp = (struct tcp_sockinfo){{.insi_lport = htons(local_port), .insi_fport = htons(remote_port)}, states[state]};
  read_address(remote, &tcp->tcpsi_ini.insi_faddr);
  tcp->tcpsi_ini.insi_vflag = read_address(local, &tcp->tcpsi_ini.insi_laddr) ? INI_IPV4 : 2;
  return 1;
}

int proc_pidfdinfo(int pid, int fd, int, void *buffer, int size) {
  struct socket_fdinfo *info = buffer;
  struct tcp_sockinfo *tcp = &info->psi.soi_proto.pri_tcp;
  struct stat found;
  if (stat(path("/proc/%ld/fd/%ld", pid, fd), &found) < 0 || !S_ISSOCK(found.st_mode))
    return 0;
  info->psi.soi_kind = SOCKINFO_TCP;
  if (!find_socket("/proc/net/tcp", found.st_ino, tcp) && !find_socket("/proc/net/tcp6", found.st_ino, tcp))
    return 0;
  if (tcp->tcpsi_state != TSI_S_LISTEN && access(path("/tmp/stand-in-closed-%ld", pid, 0), F_OK) == 0)
    tcp->tcpsi_state = TSI_S_CLOSED;
  return size;
}

int sysctl(int *name, unsigned count, void *text, size_t *length, void *change, size_t change_length) {
  if (count != 3 || name[0] != CTL_KERN || name[1] != KERN_PROCARGS2 || change || change_length)
    abort();
  FILE *file = fopen(path("/proc/%ld/cmdline", name[2], 0), "r");
  if (!file)
    return -1;
  *length = fread(text, 1, *length, file);
  return fclose(file);
}
