// Names the program behind a connection, for the card. It is a hint: a process chooses its own name.
#pragma once

#include <sys/types.h>

/** The name, and on a second line the start of the command line. */
#define ASKER_NAME_BYTES 320

struct askers {
  pid_t init;
  /** A sock_diag socket in the box's network namespace, or -1. */
  int diagnostics;
  /** Where the last connection was found. The next is usually close by. */
  pid_t last_process;
  int last_fd;
};

/** Both leave `name` empty where it cannot be found cheaply. */
void name_tcp_asker(struct askers *askers, int accepted, char name[ASKER_NAME_BYTES]);
void name_unix_asker(int accepted, char name[ASKER_NAME_BYTES]);

/** The process at the other end of a unix socket, or the one that made a listener. 0 if unknown. */
pid_t peer_of(int socket);
