// What the start-up code, the heap and the scheduler offer to the application.
#include "../toy/tiny.h"

#define APART __attribute__((noipa))
#define WORD_AT(address) (*(volatile unsigned*)(address))

extern "C" {
extern unsigned stack_bottom[], stack_top[];
int main();
void free(void* block);
void StartTicks();

// The scheduler has FreeRTOS's names, and its ports' share of a task's stack. Sizes are in bytes.
typedef void Entry();
void xTaskCreateStatic(Entry* entry, const char* name, size_t size, void* unused, int priority, uint8_t* stack);
bool xTaskCreate(Entry* entry, const char* name, size_t size);
void vTaskDelay(unsigned ticks);
void vTaskStartScheduler();
}
