// Answers the probe's calls with no TFLM behind them, so that the host's side can be tested on real code.
// It runs two nodes over three tensors of 64 bytes. The resolver's number chooses how it misbehaves.
#include <stddef.h>
#include <stdint.h>

enum {
  SOUND, OTHER_OUTPUT, INTO_FREE, INTO_INPUT, PAST_ARENA, INTO_OP_DATA, ENDLESS, ABORTS, REFUSES,
  CRASHES_IF_SMALL, HANGS_IF_SMALL, OVERLAPS_IF_SMALL, ALLOCATES_IN_INVOKE, OTHER_LAYOUT, OVERRUN_THEN_CRASH
};
enum { TENSOR = 64, HEAD = 3 * TENSOR, RECORDS = 96, OP_DATA = 32, PEAK = 1000 };

char budget_log[4096];
static int mode, trouble, watched;
static uint8_t *arena, *end, *head, *temp, *tail;
static struct Node { uint8_t* data; } nodes[2];

__attribute__((naked)) void abort(void) { __asm__("bkpt 0"); }

static void say(const char* text) {
  for (volatile char* to = budget_log; (*to++ = *text++);) {}
}
static uint8_t* checked(uint8_t* buffer) {
  if (watched) trouble |= !buffer | (tail < temp) << 1;
  return buffer;
}
static uint8_t* keep(int size) { return checked(tail - size < head ? NULL : (tail -= size)); }
static uint8_t* borrow(int size) { return checked(temp + size > tail ? NULL : (temp += size) - size); }

static void* init_node(void* context, const char* options, size_t size) { return keep(OP_DATA); }

static int prepare_node(void* context, struct Node* node) {
  if (mode == REFUSES && node == &nodes[1]) return say("no such type\n"), 1;
  if (mode == CRASHES_IF_SMALL) *(volatile uint8_t*)borrow(PEAK) = 1;
  while (mode == HANGS_IF_SMALL && !borrow(PEAK)) {}
  if (mode == OVERLAPS_IF_SMALL && node == nodes) {
    if (!borrow(PEAK) || !keep(OP_DATA)) return 1;
  }
  temp = head;
  return 0;
}

__attribute__((noipa)) static void spill(volatile uint8_t* to, int count) {
  while (count--) *to++ = 0;
}

static int invoke_node(void* context, struct Node* node) {
  const int index = node - nodes;
  volatile uint8_t *input = arena + TENSOR * index, *output = input + TENSOR;
  for (int i = 0; i < TENSOR * (index + 1); ++i) output[i % TENSOR] = input[i % TENSOR] + (mode == OTHER_OUTPUT);
  spill(node->data, OP_DATA);
  if (index == 0) {
    if (mode == INTO_FREE) spill(output + TENSOR, 8);
    return 0;
  }
  if (mode == INTO_INPUT || mode == OVERRUN_THEN_CRASH) spill(output - 4, 4);
  if (mode == OVERRUN_THEN_CRASH) spill(NULL, 1);
  if (mode == PAST_ARENA) spill(end, 12);
  if (mode == INTO_OP_DATA) spill(node->data, OP_DATA + 2);
  if (mode == ABORTS) say("check failed\n"), abort();
  if (mode == ALLOCATES_IN_INVOKE) spill(borrow(PEAK), PEAK);
  for (volatile unsigned turn = 0; mode == ENDLESS; ++turn) {}
  return 0;
}

static struct {
  void* (*volatile init)(void*, const char*, size_t);
  int (*volatile prepare)(void*, struct Node*);
  int (*volatile invoke)(void*, struct Node*);
} kernel = {init_node, prepare_node, invoke_node};

int budget_start(int index) { return mode = index, 1; }
void* budget_slot(int registration, int kind) { return registration ? NULL : (void**)&kernel + kind; }
void budget_create_allocator(uint8_t* start, size_t size) { arena = head = temp = start, end = tail = start + size; }
void budget_watch(void) { watched = 1; }
void budget_create_interpreter(void) { keep(RECORDS); }

int budget_allocate(void) {
  for (int i = 0; i < 2; ++i) nodes[i].data = kernel.init(NULL, NULL, 0);
  for (int i = 0; i < 2; ++i) {
    if (kernel.prepare(NULL, &nodes[i])) return 1;
  }
  head = temp = arena + HEAD;
  return head > tail;
}

int budget_invoke(void) {
  for (int i = 0; i < 2; ++i) {
    if (kernel.invoke(NULL, &nodes[i])) return 1;
    temp = head;
  }
  return 0;
}

int budget_trouble(void) { return trouble; }
uint8_t* budget_head(void) { return head; }
uint8_t* budget_temp(void) { return temp; }
uint8_t* budget_tail(void) { return tail; }
int budget_request_count(void) { return 0; }
void* budget_node(int subgraph, int index) { return &nodes[index]; }
void* budget_user_data(int subgraph, int index) { return nodes[index].data; }
void* budget_tensor(int subgraph, int index) { return arena + TENSOR * index; }
size_t budget_tensor_size(void) { return TENSOR; }
int budget_layouts_agree(void) { return mode != OTHER_LAYOUT; }
