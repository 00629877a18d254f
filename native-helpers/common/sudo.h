// What a program in a box on an image runs in place of sudo.
#pragma once

/** Runs the command that the arguments name. Returns an exit status only where there is none to run. */
int run_as_sudo(int count, char **arguments);
