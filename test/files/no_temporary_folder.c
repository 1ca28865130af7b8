/* Preloaded, it makes every folder that SQLite tries for temporary files look
** unwritable, as they are on Android. The folders that the tests and the
** benchmark make for databases stay writable, unless EVERY_FOLDER is defined. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int access(const char *path, int mode) {
  struct stat status;
#ifndef EVERY_FOLDER
  if (strstr(path, "/livelite")) return faccessat(AT_FDCWD, path, mode, 0);
#endif
  if ((mode & W_OK) && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
    errno = EACCES;
    return -1;
  }
  return faccessat(AT_FDCWD, path, mode, 0);
}
