// What a firmware would supply to the programs of programs.py.
extern "C" {

// A library's own would need a UART or a debugger.
void DebugLog() {}
int DebugVsnprintf() { return 0; }

__attribute__((weak)) void* __dso_handle;

extern void (*budget_constructors[])(), (*budget_constructors_end[])();
void budget_start() {
  for (auto* each = budget_constructors; each != budget_constructors_end; ++each) (*each)();
}

}  // extern "C"
