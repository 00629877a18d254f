// What the helper, outside a box, and init, inside it, agree on.
#pragma once

#include <stdint.h>

/** The descriptors that bwrap starts with. Init inherits those up to FD_NESTING_FILTER. */
enum {
  FD_CHANNEL = 3,
  FD_NESTING_FILTER,
  FD_FILTER,
  FD_FIRST_SOURCE,
};

// Both ports lie above the range that Linux hands out by itself.
#define PROXY_PORT 61080
#define CAPTURE_PORT 61081
#define OPEN_URL_SOCKET "/run/vitrine/sockets/open-url"
#define SIGNING_SOCKET "/run/vitrine/sockets/ssh-agent"

#define MAX_FILTER_BYTES 4096

/** A box's commands are numbered. The box ends with its main one; the broker reuses the numbers of the others. */
#define MAIN_COMMAND 0
#define LAST_COMMAND 64

/** Init is sent frames, and answers with these. After a `run` frame comes one byte, with the command's three pipes. */
struct note {
  enum {
    /** Carries the proxy, open-url and signing listeners. */
    NOTE_READY,
    /** Carries the terminal, if one was asked for. */
    NOTE_STARTED,
    /** `value` is the errno of entering the main command's folder. */
    NOTE_NO_FOLDER,
    /** `value` is the errno of starting a process. */
    NOTE_NOT_STARTED,
    /** `value` is the status; `extra` counts the processes that had to be killed with the main command. */
    NOTE_EXITED,
    /** Carries a socket connected to a loopback port, or nothing. `value` is the number of the request. */
    NOTE_DIALLED,
  } kind;
  int32_t command;
  int32_t value;
  int32_t extra;
};
