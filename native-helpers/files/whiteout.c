// vitrine-whiteout PATH: makes the device that an overlay takes for a removed file. It needs no privilege.
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
  if (argc != 2) {
    (void)fputs("usage: vitrine-whiteout PATH\n", stderr);
    return 2;
  }
  if (mknod(argv[1], S_IFCHR | S_IRUSR | S_IWUSR, 0) == 0 || errno == EEXIST)
    return 0;
  perror(argv[1]);
  return 1;
}
