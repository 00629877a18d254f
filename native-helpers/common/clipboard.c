#include "common/clipboard.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/** How long a terminal has to say that it shows a card, and the person to answer it. */
enum { HEARD_MS = 5000, ANSWER_MS = 120000 };

static const char *name_of(const char *program) {
  const char *slash = strrchr(program, '/');
  return slash ? slash + 1 : program;
}

bool is_clipboard_tool(const char *program) {
  const char *name = name_of(program);
  return strcmp(name, "xclip") == 0 || strcmp(name, "xsel") == 0 || strcmp(name, "wl-paste") == 0 ||
         strcmp(name, "wl-copy") == 0;
}

/** Runs the first program of that name on PATH that is not this one. Returns if there is none. */
static void run_real_tool(char **arguments) {
  struct stat self;
  if (stat("/run/vitrine/clipboard/xclip", &self) < 0)
    return;
  for (const char *folder = getenv("PATH"); folder && *folder;) {
    size_t length = strcspn(folder, ":");
    char path[PATH_MAX];
    struct stat found;
    int needed = snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, name_of(arguments[0]));
    if (length > 0 && needed < (int)sizeof path && stat(path, &found) == 0 &&
        (found.st_dev != self.st_dev || found.st_ino != self.st_ino))
      execv(path, arguments);
    folder += length + (folder[length] == ':');
  }
}

static bool reads_picture(char **arguments) {
  bool reads = strcmp(name_of(arguments[0]), "wl-paste") == 0;
  bool is_picture = false;
  for (char **word = arguments + 1; *word; word++) {
    reads = reads || strcmp(*word, "-o") == 0 || strcmp(*word, "-out") == 0;
    is_picture = is_picture || strstr(*word, "image/png") != NULL || strcmp(*word, "image") == 0;
  }
  return reads && is_picture;
}

static int make_pipe(const char *path) {
  unlink(path);
  return mkfifo(path, 0600) < 0 ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool is_written(int fd, int wait_ms) {
  struct pollfd waiting = {.fd = fd, .events = POLLIN};
  return poll(&waiting, 1, wait_ms) > 0;
}

/** False if there was nothing to print, or it could not all be printed. */
static bool print_all(int fd) {
  char bytes[1 << 16];
  bool has_any = false;
  ssize_t got = fcntl(fd, F_SETFL, 0);
  while (got >= 0 && (got = read(fd, bytes, sizeof bytes)) > 0) {
    if (fwrite(bytes, 1, (size_t)got, stdout) != (size_t)got)
      return false;
    has_any = true;
  }
  return has_any && got == 0 && fflush(stdout) == 0;
}

/**
 * Asks the person through their own terminal, which answers by two named pipes: the first says that a card is showing,
 * and the second brings the picture, or nothing. The other side is electron/cli/terminal/picture-request.ts.
 */
static bool ask_for_picture(int terminal) {
  char heard_path[64];
  char answer_path[64];
  (void)snprintf(heard_path, sizeof heard_path, "/tmp/.vitrine-clipboard-%d.heard", getpid());
  (void)snprintf(answer_path, sizeof answer_path, "/tmp/.vitrine-clipboard-%d.answer", getpid());
  int heard = make_pipe(heard_path);
  int answer = make_pipe(answer_path);
  (void)dprintf(terminal, "\033]52;c;?;%d\a", getpid());
  bool is_given =
      heard >= 0 && answer >= 0 && is_written(heard, HEARD_MS) && is_written(answer, ANSWER_MS) && print_all(answer);
  unlink(heard_path);
  unlink(answer_path);
  if (heard >= 0)
    close(heard);
  if (answer >= 0)
    close(answer);
  return is_given;
}

int stand_in_for_clipboard_tool(char **arguments) {
  if (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY"))
    run_real_tool(arguments);
  // Agents throw a tool's errors away. Whatever shows this terminal tells the person when it meets a clipboard
  // sequence.
  int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (terminal >= 0 && reads_picture(arguments)) {
    bool is_given = ask_for_picture(terminal);
    close(terminal);
    if (!is_given)
      (void)fputs("vitrine: The box was not given the picture on the clipboard.\n", stderr);
    return is_given ? 0 : 1;
  }
  if (terminal >= 0) {
    (void)dprintf(terminal, "\033]52;c;?\a");
    close(terminal);
  }
  (void)fputs("vitrine: A box cannot use the clipboard. Paste into its terminal, or select text there to copy it.\n",
              stderr);
  return 1;
}
