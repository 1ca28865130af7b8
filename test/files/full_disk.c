/* Preloaded, it makes the disk look full to SQLite, which writes by offset. */
#include <errno.h>
#include <stddef.h>

long pwrite(int file, const void *bytes, size_t length, long offset) {
  errno = ENOSPC;
  return -1;
}

long pwrite64(int file, const void *bytes, size_t length, long offset) {
  return pwrite(file, bytes, length, offset);
}
