#include "mini.h"

namespace tflite {
namespace {

size_t Padded(size_t size) { return (size + 15) / 16 * 16; }
int Word(const void* at) { return *static_cast<const int*>(at); }

}  // namespace

const uint8_t* Table::Field(int slot) const {
  const auto* slots = reinterpret_cast<const uint16_t*>(at - Word(at));
  return slot < slots[0] && slots[slot / 2] ? at + slots[slot / 2] : nullptr;
}
int Table::Number(int slot, int size) const { return !Field(slot) ? 0 : size == 1 ? *Field(slot) : Word(Field(slot)); }
TfLiteIntArray* Table::Vector(int slot) const { return Field(slot) ? (TfLiteIntArray*)(Field(slot) + Word(Field(slot))) : nullptr; }
Table Table::Item(int slot, int index) const {
  const auto* item = reinterpret_cast<const uint8_t*>(Vector(slot)->data + index);
  return {item + Word(item)};
}

TfLiteStatus TfLiteEvalTensorByteLength(const TfLiteEvalTensor* tensor, size_t* bytes) {
  *bytes = tensor->type == kTfLiteInt8 || tensor->type == kTfLiteBool ? 1 : 4;
  for (int i = 0; i < tensor->dims->size; ++i) *bytes *= tensor->dims->data[i];
  return kTfLiteOk;
}

uint8_t* SingleArenaBufferAllocator::AllocatePersistentBuffer(size_t size, size_t) {
  return Padded(size) <= size_t(tail_ - head_) ? tail_ -= Padded(size) : nullptr;
}
uint8_t* SingleArenaBufferAllocator::AllocateTemp(size_t, size_t) { return temp_; }

MicroAllocator* MicroAllocator::Create(uint8_t* arena, size_t size) {
  auto* own = new (arena + size - 32) SingleArenaBufferAllocator;
  own->buffer_head_ = own->head_ = own->temp_ = arena;
  own->tail_ = arena + size - 48;
  return new (own->tail_) MicroAllocator{own, 0};
}

MicroInterpreter::MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator,
                                   MicroResourceVariables*)
    : resolver_(resolver), allocator_(allocator), context_{static_cast<MicroContext*>(this)} {
  graph_.model = {reinterpret_cast<const uint8_t*>(model) + Word(model)};
  graph_.context = &context_;
  context_.GetScratchBuffer = [](TfLiteContext* own, int index) { return GetMicroContext(own)->GetScratchBuffer(index); };
  context_.GetEvalTensor = [](const TfLiteContext* own, int index) { return GetMicroContext(own)->GetEvalTensor(index); };
}

void* MicroInterpreter::AllocatePersistentBuffer(size_t size) {
  return memset(allocator_->persistent_buffer_allocator_->AllocatePersistentBuffer(size, 16), 0, size);
}
void* MicroInterpreter::AllocateTemp(size_t size) { return allocator_->persistent_buffer_allocator_->AllocateTemp(size, 16); }
int MicroInterpreter::RequestScratch(size_t size) {
  reinterpret_cast<size_t*>(allocator_->persistent_buffer_allocator_->buffer_head_)[allocator_->scratch_buffer_request_count_] = size;
  return allocator_->scratch_buffer_request_count_++;
}

TfLiteStatus MicroInterpreter::ReadSubgraph(int number) {
  const Table subgraph = graph_.At(number), model = graph_.model;
  const int tensors = subgraph.Vector(4)->size, nodes = subgraph.Vector(10)->size;
  SubgraphAllocations& own = graph_.all[number];
  own.tensors = static_cast<TfLiteEvalTensor*>(AllocatePersistentBuffer(tensors * sizeof(TfLiteEvalTensor)));
  own.node_and_registrations = static_cast<NodeAndRegistration*>(AllocatePersistentBuffer(nodes * sizeof(NodeAndRegistration)));
  for (int i = 0; i < tensors; ++i) {
    const Table tensor = subgraph.Item(4, i);
    TfLiteIntArray* data = model.Item(12, tensor.Number(8)).Vector(4);
    const int type = tensor.Number(6, 1);
    own.tensors[i] = {{data && data->size ? data->data : nullptr}, tensor.Vector(4), TfLiteType(type ? type : 1)};
    if (tensor.Number(14, 1)) own.tensors[i].data.data = AllocatePersistentBuffer(Bytes(&own.tensors[i]));
  }
  for (int i = 0; i < nodes; ++i) {
    const Table node = subgraph.Item(10, i);
    auto& [made, registration] = own.node_and_registrations[i];
    made = {nullptr, node.Vector(6), node.Vector(8), node.Child(12).at};
    for (unsigned r = 0; r < resolver_.registrations_len_; ++r) {
      if (resolver_.registrations_[r].code == model.Item(6, node.Number(4)).Number(4, 1)) registration = &resolver_.registrations_[r];
    }
    if (!registration) return kTfLiteError;
  }
  return kTfLiteOk;
}

// An offline plan is followed. All else lies one after another above it, and the nodes' scratch shares one place.
void MicroInterpreter::Plan() {
  SingleArenaBufferAllocator* arena = allocator_->persistent_buffer_allocator_;
  const TfLiteIntArray* entries = graph_.model.Vector(16);
  const int* plan = entries && entries->size ? graph_.model.Item(12, graph_.model.Item(16, 0).Number(6)).Vector(4)->data + 3 : nullptr;
  for (const bool is_planned : {true, false}) {
    for (int s = 0, number = 0; s < graph_.NumSubgraphs(); ++s) {
      for (int i = 0; i < graph_.At(s).Vector(4)->size; ++i, ++number) {
        TfLiteEvalTensor& tensor = graph_.all[s].tensors[i];
        if (tensor.data.data || is_planned != (plan && plan[number] >= 0)) continue;
        uint8_t* start = is_planned ? arena->buffer_head_ + plan[number] : arena->head_;
        tensor.data.data = start;
        if (start + Padded(Bytes(&tensor)) > arena->head_) arena->head_ = start + Padded(Bytes(&tensor));
      }
    }
  }
  size_t most = 0;
  const size_t count = allocator_->scratch_buffer_request_count_;
  scratch_buffer_handles_ = static_cast<Handle*>(AllocatePersistentBuffer(count * sizeof(Handle)));
  for (size_t i = 0; i < count; ++i) {
    scratch_buffer_handles_[i].data = arena->head_;
    if (reinterpret_cast<size_t*>(arena->buffer_head_)[i] > most) most = reinterpret_cast<size_t*>(arena->buffer_head_)[i];
  }
  arena->temp_ = arena->head_ += Padded(most);
}

TfLiteStatus MicroInterpreter::AllocateTensors() {
  graph_.all = static_cast<SubgraphAllocations*>(AllocatePersistentBuffer(graph_.NumSubgraphs() * sizeof(SubgraphAllocations)));
  for (int s = 0; s < graph_.NumSubgraphs(); ++s) TF_LITE_ENSURE_STATUS(ReadSubgraph(s));
  for (int& s = graph_.current_subgraph_index_; s < graph_.NumSubgraphs(); ++s) {
    for (int i = 0; i < graph_.At(s).Vector(10)->size; ++i) {
      auto& [node, registration] = graph_.all[s].node_and_registrations[i];
      if (registration->prepare) TF_LITE_ENSURE_STATUS(registration->prepare(&context_, &node));
      node.options = nullptr;
    }
  }
  graph_.current_subgraph_index_ = 0;
  Plan();
  const size_t count = inputs_size() + outputs_size();
  ends_ = static_cast<TfLiteTensor**>(AllocatePersistentBuffer(count * sizeof(void*)));
  for (size_t i = 0; i < count; ++i) {
    const auto* tensor = i < inputs_size() ? graph_.GetSubgraphInput(0, i) : graph_.GetSubgraphOutput(0, i - inputs_size());
    ends_[i] = new (AllocatePersistentBuffer(sizeof(TfLiteTensor))) TfLiteTensor{Bytes(tensor), tensor->data, tensor->dims, tensor->type};
  }
  return Reset();
}

TfLiteStatus MicroInterpreter::Invoke() { return graph_.InvokeSubgraph(0); }

TfLiteStatus MicroInterpreter::Reset() {
  for (int s = 0; s < graph_.NumSubgraphs(); ++s) {
    for (int i = 0; i < graph_.At(s).Vector(10)->size; ++i) {
      auto& [node, registration] = graph_.all[s].node_and_registrations[i];
      if (registration->reset) registration->reset(&context_, node.user_data);
    }
  }
  return graph_.ResetVariableTensors();
}

TfLiteStatus Graph::ResetVariableTensors() {
  for (int i = 0; i < At(0).Vector(4)->size; ++i) {
    if (At(0).Item(4, i).Number(14, 1)) memset(all[0].tensors[i].data.data, 3, Bytes(&all[0].tensors[i]));
  }
  return kTfLiteOk;
}

TfLiteStatus Graph::InvokeSubgraph(int subgraph) {
  const int caller = current_subgraph_index_;
  current_subgraph_index_ = subgraph;
  TfLiteStatus status = kTfLiteOk;
  for (int i = 0; i < At(subgraph).Vector(10)->size && status == kTfLiteOk; ++i) {
    auto& [node, registration] = all[subgraph].node_and_registrations[i];
    status = registration->invoke(context, &node);
  }
  current_subgraph_index_ = caller;
  return status;
}

}  // namespace tflite
