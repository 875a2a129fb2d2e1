// A small interpreter of our own, with those of TFLM's names that the probe and the generated code use.
#pragma once
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>

enum TfLiteStatus { kTfLiteOk, kTfLiteError };
enum TfLiteType { kTfLiteFloat32 = 1, kTfLiteInt32 = 2, kTfLiteBool = 6, kTfLiteInt8 = 9 };
#define TF_LITE_ENSURE_STATUS(call) if (TfLiteStatus failed = (call)) return failed

struct TfLiteIntArray { int size, data[1]; };
union TfLitePtrUnion { void* data; int8_t* int8; float* f; };
struct TfLiteEvalTensor { TfLitePtrUnion data; TfLiteIntArray* dims; TfLiteType type; };
struct TfLiteTensor { size_t bytes; TfLitePtrUnion data; TfLiteIntArray* dims; TfLiteType type; };
struct TfLiteNode { void* user_data; TfLiteIntArray *inputs, *outputs; const uint8_t* options; };
struct TfLiteContext {
  void* impl_;
  void (*ReportError)(TfLiteContext*, const char*, ...);
  void* (*GetExternalContext)(TfLiteContext*);
  void* (*GetScratchBuffer)(TfLiteContext*, int);
  TfLiteEvalTensor* (*GetEvalTensor)(const TfLiteContext*, int);
};
struct TFLMRegistration {
  void* (*init)(TfLiteContext*, const char*, size_t);
  TfLiteStatus (*prepare)(TfLiteContext*, TfLiteNode*);
  TfLiteStatus (*invoke)(TfLiteContext*, TfLiteNode*);
  void (*reset)(TfLiteContext*, void*);
  int code;
};
extern "C" void DebugLog(const char* format, va_list arguments);

namespace tflite {

template <class T> TfLiteType typeToTfLiteType() { return sizeof(T) == 1 ? kTfLiteInt8 : kTfLiteFloat32; }
TfLiteStatus TfLiteEvalTensorByteLength(const TfLiteEvalTensor* tensor, size_t* bytes);

struct Model;
inline const Model* GetModel(const void* data) { return static_cast<const Model*>(data); }

// A table of a FlatBuffer.
struct Table {
  const uint8_t* at;
  const uint8_t* Field(int slot) const;
  int Number(int slot, int size = 4) const;
  TfLiteIntArray* Vector(int slot) const;
  Table Child(int slot) const { return {reinterpret_cast<const uint8_t*>(Vector(slot))}; }
  Table Item(int slot, int index) const;
};

struct SingleArenaBufferAllocator {
  virtual uint8_t* AllocatePersistentBuffer(size_t size, size_t alignment);
  virtual uint8_t* AllocateTemp(size_t size, size_t alignment);
  uint8_t *buffer_head_, *head_, *temp_, *tail_;
};
namespace internal { struct ScratchBufferRequest { size_t bytes; }; }
struct MicroAllocator {
  static MicroAllocator* Create(uint8_t* arena, size_t size);
  SingleArenaBufferAllocator* persistent_buffer_allocator_;
  size_t scratch_buffer_request_count_;
};
struct MicroResourceVariables {
  static MicroResourceVariables* Create(MicroAllocator*, int) { return nullptr; }
};

TFLMRegistration* Register_DETECTION_POSTPROCESS();
#define MINI_OPS(X) \
  X(Add, ADD, 0) X(Conv2D, CONV_2D, 3) X(Floor, FLOOR, 8) X(FullyConnected, FULLY_CONNECTED, 9) X(Relu, RELU, 19) \
  X(Reshape, RESHAPE, 22) X(Tanh, TANH, 28) X(Neg, NEG, 59) X(Abs, ABS, 101) X(If, IF, 118)
#define MINI_DECLARE(method, op, code) TFLMRegistration Register_##op();
MINI_OPS(MINI_DECLARE)

struct MicroOpResolver {
  TFLMRegistration registrations_[12];
  unsigned registrations_len_ = 0;
  TfLiteStatus Put(TFLMRegistration registration, int code) {
    registration.code = code;
    registrations_[registrations_len_++] = registration;
    return kTfLiteOk;
  }
};
template <unsigned kCount>
struct MicroMutableOpResolver : MicroOpResolver {
  TfLiteStatus AddCustom(const char*, const TFLMRegistration* registration) { return Put(*registration, 32); }
#define MINI_ADD(method, op, code) TfLiteStatus Add##method() { return Put(Register_##op(), code); }
  MINI_OPS(MINI_ADD)
};

struct NodeAndRegistration { TfLiteNode node; const TFLMRegistration* registration; };
struct SubgraphAllocations { NodeAndRegistration* node_and_registrations; TfLiteEvalTensor* tensors; };

struct MicroGraph {
  virtual TfLiteStatus InvokeSubgraph(int subgraph) = 0;
  virtual size_t NumSubgraphInputs(int subgraph) = 0;
  virtual TfLiteEvalTensor* GetSubgraphInput(int subgraph, int index) = 0;
  virtual size_t NumSubgraphOutputs(int subgraph) = 0;
  virtual TfLiteEvalTensor* GetSubgraphOutput(int subgraph, int index) = 0;
  virtual int NumSubgraphs() = 0;
  virtual MicroResourceVariables* GetResourceVariables() = 0;
};
struct MicroContext {
  virtual void* AllocatePersistentBuffer(size_t size) = 0;
  virtual void* AllocateTemp(size_t size) = 0;
  virtual int RequestScratch(size_t size) = 0;
  virtual void* GetScratchBuffer(int index) = 0;
  virtual TfLiteEvalTensor* GetEvalTensor(int index) = 0;
  virtual MicroGraph& graph() = 0;
};
inline MicroContext* GetMicroContext(const TfLiteContext* context) { return static_cast<MicroContext*>(context->impl_); }
inline TfLiteEvalTensor* Input(TfLiteContext* context, TfLiteNode* node, int index = 0) {
  return context->GetEvalTensor(context, node->inputs->data[index]);
}
inline TfLiteEvalTensor* Output(TfLiteContext* context, TfLiteNode* node) {
  return context->GetEvalTensor(context, node->outputs->data[0]);
}
inline size_t Bytes(const TfLiteEvalTensor* tensor) {
  size_t bytes;
  TfLiteEvalTensorByteLength(tensor, &bytes);
  return bytes;
}

struct Graph : MicroGraph {
  TfLiteStatus InvokeSubgraph(int subgraph) override;
  size_t NumSubgraphInputs(int subgraph) override { return At(subgraph).Vector(6)->size; }
  TfLiteEvalTensor* GetSubgraphInput(int at, int i) override { return &all[at].tensors[At(at).Vector(6)->data[i]]; }
  size_t NumSubgraphOutputs(int subgraph) override { return At(subgraph).Vector(8)->size; }
  TfLiteEvalTensor* GetSubgraphOutput(int at, int i) override { return &all[at].tensors[At(at).Vector(8)->data[i]]; }
  int NumSubgraphs() override { return model.Vector(8)->size; }
  MicroResourceVariables* GetResourceVariables() override { return nullptr; }
  TfLiteStatus ResetVariableTensors();
  SubgraphAllocations* GetAllocations() { return all; }
  Table At(int subgraph) const { return model.Item(8, subgraph); }
  Table model;
  SubgraphAllocations* all;
  TfLiteContext* context;
  int current_subgraph_index_ = 0;
};

struct Indices {
  TfLiteIntArray* array;
  int Get(int index) const { return array->data[index]; }
};

class MicroInterpreter : MicroContext {
 public:
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator, MicroResourceVariables*);
  TfLiteStatus AllocateTensors();
  TfLiteStatus Invoke();
  TfLiteStatus Reset();
  Indices inputs() { return {graph_.At(0).Vector(6)}; }
  Indices outputs() { return {graph_.At(0).Vector(8)}; }
  size_t inputs_size() { return inputs().array->size; }
  size_t outputs_size() { return outputs().array->size; }
  TfLiteTensor* input(size_t index) { return ends_[index]; }
  TfLiteTensor* output(size_t index) { return ends_[inputs_size() + index]; }
  size_t arena_used_bytes() { return 0; }

 private:
  void* AllocatePersistentBuffer(size_t size) override;
  void* AllocateTemp(size_t size) override;
  int RequestScratch(size_t size) override;
  void* GetScratchBuffer(int index) override { return scratch_buffer_handles_[index].data; }
  TfLiteEvalTensor* GetEvalTensor(int index) override { return &graph_.all[graph_.current_subgraph_index_].tensors[index]; }
  MicroGraph& graph() override { return graph_; }
  TfLiteStatus ReadSubgraph(int subgraph);
  void Plan();

  const MicroOpResolver& resolver_;
  MicroAllocator* allocator_;
  TfLiteContext context_;
  Graph graph_;
  struct Handle { uint8_t* data; } * scratch_buffer_handles_;
  TfLiteTensor** ends_;
};

struct MicroMemoryPlanner;

}  // namespace tflite
