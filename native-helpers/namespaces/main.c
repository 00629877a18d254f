// Runs bubblewrap for the broker. Ubuntu's AppArmor allows user namespaces by a program's path, and children inherit
// that. The broker's own program is Node, which must not get the right for every script, so it comes by way of this
// one.
#include <stdio.h>
#include <unistd.h>

int main(int count, char **arguments) {
  if (count < 2) {
    (void)fputs("usage: vitrine-namespaces PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  execv(arguments[1], arguments + 1);
  perror(arguments[1]);
  return 1;
}
