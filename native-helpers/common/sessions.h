// Ends a command together with the jobs that it started.
#pragma once

#include <sys/types.h>

/** Kills every process group of a session. A program that has left the session, as a daemon does, lives on. */
void kill_session(pid_t session);
