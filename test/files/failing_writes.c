/* Preloaded, it lets so many of SQLite's writes pass, and then the disk is full.
** With KILL_ON set, only writes to a file whose name ends so count, and the
** process is killed instead. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Negative for no limit. The test sets it. */
_Atomic int writes_left = -1;

static int has_ending(int file, const char *ending) {
  char link[32], path[4096];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  long start = readlink(link, path, sizeof path) - (long)strlen(ending);
  return start >= 0 && memcmp(path + start, ending, strlen(ending)) == 0;
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
  const char *ending = getenv("KILL_ON");
  if (writes_left >= 0 && (!ending || has_ending(file, ending))) {
    if (writes_left == 0) {
      if (ending) raise(SIGKILL);
      errno = ENOSPC;
      return -1;
    }
    writes_left--;
  }
  return syscall(SYS_pwrite64, file, bytes, length, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
  return pwrite64(file, bytes, length, offset);
}
