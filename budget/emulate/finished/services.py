"""The names of the functions through which a firmware logs, gives up and takes memory."""

# By the position of the format.
LOGGERS = {
    "MicroPrintf": 0,
    "tflite::MicroPrintf": 0,
    "tflite::ErrorReporter::Report": 1,
    "tflite::ErrorReporter::ReportError": 2,
    "tflite::MicroContextReportOpError": 1,
    "tflite::internal::ContextHelper::ReportOpError": 1,
    "ei_printf": 0,
}
PRINTERS = ("printf", "iprintf", "vprintf", "fprintf", "vfprintf", "puts", "putchar")
CLOCKS = ("esp_timer_get_time", "tflite::GetCurrentTimeTicks")
FREES = (
    *("free", "vPortFree", "heap_caps_free", "rt_free", "k_free", "ei_free", "_ZdlPv", "_ZdlPvj", "_ZdaPv"),
    *("operator delete(void*)", "operator delete(void*, unsigned int)", "operator delete[](void*)"),
)
IDLE = (
    *(*PRINTERS, *CLOCKS, *FREES, "_free_r", "ets_printf", "esp_rom_printf"),
    *("esp_log", "esp_log_write", "esp_log_timestamp", "tflite::InitializeTarget"),
    *("atexit", "__cxa_atexit", "__aeabi_atexit", "__register_frame_info"),
)
ABORTS = ("abort", "__assert_func", "AbortImpl", "panic", "_exit", "esp_system_abort", "__cxa_pure_virtual")
_NEW = ("_Znwj", "_Znaj", "_ZnwjRKSt9nothrow_t", "_ZnajRKSt9nothrow_t")
_NEW_IN_MAPS = ("operator new(unsigned int)", "operator new[](unsigned int)")
_MALLOCS = ("malloc", "pvPortMalloc", "heap_caps_malloc", "heap_caps_malloc_prefer", "ps_malloc", "rt_malloc")
# The arguments whose product is the size, and the one that is the alignment.
ALLOCATORS: dict[str, tuple[tuple[int, ...], int | None]] = {
    **dict.fromkeys((*_NEW, *_NEW_IN_MAPS, *_MALLOCS, "k_malloc", "ei_malloc"), ((0,), None)),
    **dict.fromkeys(("calloc", "heap_caps_calloc", "ps_calloc", "ei_calloc", "rt_calloc"), ((0, 1), None)),
    **dict.fromkeys(("memalign", "aligned_alloc", "heap_caps_aligned_alloc"), ((1,), 0)),
    "heap_caps_aligned_calloc": ((1, 2), 0),
    "rt_malloc_align": ((0,), 1),
    **dict.fromkeys(("_malloc_r", "osRtxMemoryAlloc", "k_heap_alloc", "sys_heap_alloc"), ((1,), None)),
    "k_calloc": ((0, 1), None),
    "k_aligned_alloc": ((1,), 0),
    "_calloc_r": ((1, 2), None),
}
