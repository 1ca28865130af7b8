// bcryptprimitives.dll for versions of Wine that lack it. See tool/cross.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
  return RtlGenRandom(bytes, (ULONG)count);
}
