/* Preloaded, it makes every folder that SQLite tries for temporary files look
** unwritable, as they are on Android. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int access(const char *path, int mode) {
  struct stat status;
  if ((mode & W_OK) && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
    errno = EACCES;
    return -1;
  }
  return faccessat(AT_FDCWD, path, mode, 0);
}
