// vitrine-sudo: `sudo` as a program of its own, for a box that has no guest helper to answer to that name.
#include "common/sudo.h"

int main(int count, char **arguments) { return run_as_sudo(count, arguments); }
