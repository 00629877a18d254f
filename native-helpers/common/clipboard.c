#include "common/clipboard.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

int stand_in_for_clipboard_tool(char **arguments) {
  if (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY"))
    run_real_tool(arguments);
  // Agents throw a tool's errors away. Whatever shows this terminal tells the person when it meets a clipboard
  // sequence.
  int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (terminal >= 0) {
    (void)dprintf(terminal, "\033]52;c;?\a");
    close(terminal);
  }
  (void)fputs("vitrine: A box cannot use the clipboard. Paste into its terminal, or select text there to copy it.\n",
              stderr);
  return 1;
}
