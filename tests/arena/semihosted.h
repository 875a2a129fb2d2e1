// Start-up and logging for a test program under QEMU. The program defines Main().
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" void DebugLog(const char* format, va_list arguments) {
  vfprintf(stderr, format, arguments);
  if (!strcmp(format, "HALTED")) exit(3);
}
extern "C" int DebugVsnprintf(char* out, size_t size, const char* format, va_list arguments) {
  return vsnprintf(out, size, format, arguments);
}

extern "C" void initialise_monitor_handles(), __libc_init_array();
static void Main();
static void Reset() {
  *reinterpret_cast<volatile unsigned*>(0xE000ED88) |= 0xF << 20;  // Enable the FPU.
  initialise_monitor_handles();
  __libc_init_array();
  Main();
  exit(0);
}
static void Fault() { exit(4); }
extern "C" __attribute__((section(".vectors"))) void (*const vectors[])() = {
    reinterpret_cast<void (*)()>(0x64000000), Reset, Fault, Fault};
