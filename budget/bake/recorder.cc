// The probe, with what the host needs to record a model: see stock.py.
#include <cstddef>
#include <cstring>

#include "budget_structures.h"  // written for each run: CMSIS-NN's types, and BUDGET_STRUCTURE_SIZES
#include "probe.cc"

namespace tflite::micro {
namespace {

uint8_t *pool, *pool_end;
size_t pool_gap;
int allocations;

// Each persistent allocation lies apart in the pool, after its size and its alignment.
struct PoolAllocator : Allocator {
  explicit PoolAllocator(const Allocator& original) : Allocator(original) {}
  uint8_t* AllocatePersistentBuffer(size_t size, size_t alignment) override {
    ++allocations;
    if (size + 2 * pool_gap > static_cast<size_t>(pool_end - pool)) return nullptr;
    reinterpret_cast<size_t*>(pool)[0] = size;
    reinterpret_cast<size_t*>(pool)[1] = alignment;
    uint8_t* buffer = pool + 16;
    pool += (size + 15) / 16 * 16 + pool_gap;
    return buffer;
  }
  uint8_t* AllocateTemp(size_t size, size_t alignment) override {
    ++allocations;
    return Allocator::AllocateTemp(size, alignment);
  }
};

// The offset of a method in its class's virtual table, by Arm's C++ ABI. -1 if it is not virtual.
template <typename Method>
int Slot(Method method) {
  int words[2];
  memcpy(words, &method, sizeof words);
  return words[1] & 1 ? words[0] : -1;
}

// Registrations have had a reset function since 2023.
template <typename Registration>
auto ResetOf(const Registration* registration, int) -> decltype(registration->reset, (void*)0) {
  return reinterpret_cast<void*>(registration->reset);
}
void* ResetOf(const void*, long) { return nullptr; }

}  // namespace

extern "C" {

void budget_use_pool(uint8_t* start, size_t size, size_t gap) {
  pool = start, pool_end = start + size, pool_gap = gap;
  const Allocator original = *Arena();
  ::new (static_cast<void*>(Arena())) PoolAllocator(original);
}
uint8_t* budget_pool() { return pool; }
int budget_allocations() { return allocations; }

// In the order of the fields of Abi, and then the size of each of CMSIS-NN's structures.
const int* budget_abi() {
  static int facts[128];
  const int values[] = {
      sizeof(TfLiteTensor),
      offsetof(TfLiteTensor, data),
      sizeof(TfLiteEvalTensor),
      sizeof(TfLiteNode),
      offsetof(TfLiteNode, inputs),
      sizeof(TfLiteContext),
      offsetof(TfLiteContext, impl_),
      offsetof(TfLiteContext, GetEvalTensor),
      offsetof(TfLiteContext, GetScratchBuffer),
      offsetof(TfLiteContext, ReportError),
      offsetof(TfLiteContext, GetExternalContext),
      sizeof(MicroContext),
      Slot(&MicroContext::GetEvalTensor),
      Slot(&MicroContext::GetScratchBuffer),
      Slot(&MicroContext::graph),
      Slot(&MicroGraph::InvokeSubgraph),
      Slot(&MicroGraph::NumSubgraphInputs),
      Slot(&MicroGraph::GetSubgraphInput),
      Slot(&MicroGraph::NumSubgraphOutputs),
      Slot(&MicroGraph::GetSubgraphOutput),
      Slot(&MicroGraph::NumSubgraphs),
      Slot(&MicroGraph::GetResourceVariables),
      BUDGET_STRUCTURE_SIZES};
  static_assert(sizeof values <= sizeof facts, "CMSIS-NN has more structures than there is room for");
  memcpy(facts, values, sizeof values);
  return facts;
}

void* budget_context() { return &interpreter->context_; }
void* budget_micro_context() { return interpreter->context_.impl_; }
void* budget_graph() { return &interpreter->graph_; }
void* budget_variables() { return interpreter->graph_.GetResourceVariables(); }
void* budget_eval_tensor(int subgraph, int index) { return &Subgraph(subgraph).tensors[index]; }
void* budget_input(int index) { return interpreter->input(index); }
void* budget_output(int index) { return interpreter->output(index); }

void* budget_eval_of(int subgraph, int index) {
  return reinterpret_cast<void*>(Subgraph(subgraph).node_and_registrations[index].registration->invoke);
}
void* budget_reset_of(int subgraph, int index) {
  return ResetOf(Subgraph(subgraph).node_and_registrations[index].registration, 0);
}

void budget_move_tensor(int subgraph, int index, void* data) {
  TfLiteEvalTensor& tensor = Subgraph(subgraph).tensors[index];
  tensor.data.data = data;
  if (subgraph != 0) return;
  for (size_t i = 0; i < interpreter->inputs_size(); ++i) {
    if (interpreter->inputs().Get(i) == index) interpreter->input(i)->data.data = data;
  }
  for (size_t i = 0; i < interpreter->outputs_size(); ++i) {
    if (interpreter->outputs().Get(i) == index) interpreter->output(i)->data.data = data;
  }
}
void budget_move_scratch(int index, uint8_t* data) { interpreter->scratch_buffer_handles_[index].data = data; }

void budget_enter_subgraph(int subgraph) { interpreter->graph_.current_subgraph_index_ = subgraph; }
TfLiteStatus budget_reset() { return interpreter->Reset(); }
TfLiteStatus budget_clear_variables() { return interpreter->graph_.ResetVariableTensors(); }

}  // extern "C"
}  // namespace tflite::micro
