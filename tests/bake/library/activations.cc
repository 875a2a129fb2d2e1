// Kernels that work on the tensors themselves, and so keep their Eval. The last three cannot be baked.
#include "arm_nnfunctions.h"
#include "mini.h"

namespace tflite {
namespace {

template <typename Change>
TfLiteStatus Each(TfLiteContext* context, TfLiteNode* node, Change change) {
  const TfLiteEvalTensor *input = Input(context, node), *output = Output(context, node);
  for (size_t i = 0, size = Bytes(input); i < size; ++i) output->data.int8[i] = change(input->data.int8[i], i);
  return kTfLiteOk;
}

TfLiteStatus PrepareWord(TfLiteContext* context, TfLiteNode* node) {
  node->user_data = new (GetMicroContext(context)->AllocatePersistentBuffer(4)) int{7};
  return kTfLiteOk;
}
int& Word(TfLiteNode* node) { return *static_cast<int*>(node->user_data); }

TfLiteStatus EvalRelu(TfLiteContext* context, TfLiteNode* node) {
  static const int8_t kFloors[] = {0, -1, -2, -4, -8};
  if (Word(node) != 7) arm_relu_f32(Output(context, node)->data.f, 1);
  return Each(context, node, [](int8_t value, int i) { return value < 0 ? kFloors[i % 5] : value; });
}

// It counts its calls, until it is reset.
TfLiteStatus EvalTanh(TfLiteContext* context, TfLiteNode* node) {
  const int calls = ++Word(node);
  return Each(context, node, [=](int8_t value, int) { return value + calls; });
}
void ResetTanh(TfLiteContext*, void* data) { *static_cast<int*>(data) = 7; }

// It keeps the sum in its second input, which is a variable.
TfLiteStatus EvalAdd(TfLiteContext* context, TfLiteNode* node) {
  int8_t* sums = Input(context, node, 1)->data.int8;
  return Each(context, node, [=](int8_t value, int i) { return sums[i] += value; });
}

TfLiteStatus PrepareIf(TfLiteContext* context, TfLiteNode* node) {
  const Table options{node->options};
  node->user_data = new (GetMicroContext(context)->AllocatePersistentBuffer(8)) int[2]{options.Number(6), options.Number(4)};
  return kTfLiteOk;
}
TfLiteStatus EvalIf(TfLiteContext* context, TfLiteNode* node) {
  MicroGraph& graph = GetMicroContext(context)->graph();
  const int branch = static_cast<int*>(node->user_data)[*Input(context, node)->data.int8 != 0];
  const TfLiteEvalTensor *input = Input(context, node, 1), *output = Output(context, node);
  memcpy(graph.GetSubgraphInput(branch, 0)->data.data, input->data.data, Bytes(input));
  TF_LITE_ENSURE_STATUS(graph.InvokeSubgraph(branch));
  memcpy(output->data.data, graph.GetSubgraphOutput(branch, 0)->data.data, Bytes(output));
  return kTfLiteOk;
}

int chosen;
TfLiteStatus PrepareNeg(TfLiteContext*, TfLiteNode*) { return chosen = 9, kTfLiteOk; }
TfLiteStatus EvalNeg(TfLiteContext* context, TfLiteNode* node) {
  return Each(context, node, [](int8_t value, int) { return value + chosen; });
}

TfLiteStatus EvalAbs(TfLiteContext* context, TfLiteNode*) { return TfLiteStatus(!GetMicroContext(context)->AllocateTemp(32)); }

TfLiteStatus PrepareFloor(TfLiteContext* context, TfLiteNode* node) {
  PrepareWord(context, node);
  Word(node) = reinterpret_cast<uintptr_t>(node->user_data) >> 2;
  return kTfLiteOk;
}
TfLiteStatus EvalFloor(TfLiteContext* context, TfLiteNode* node) {
  return Each(context, node, [=](int8_t, int) { return *reinterpret_cast<int*>(Word(node) << 2) != 0; });
}

}  // namespace

TFLMRegistration Register_RELU() { return {nullptr, PrepareWord, EvalRelu}; }
TFLMRegistration Register_TANH() { return {nullptr, PrepareWord, EvalTanh, ResetTanh}; }
TFLMRegistration Register_ADD() { return {nullptr, nullptr, EvalAdd}; }
TFLMRegistration Register_IF() { return {nullptr, PrepareIf, EvalIf}; }
TFLMRegistration Register_NEG() { return {nullptr, PrepareNeg, EvalNeg}; }
TFLMRegistration Register_ABS() { return {nullptr, nullptr, EvalAbs}; }
TFLMRegistration Register_FLOOR() { return {nullptr, PrepareFloor, EvalFloor}; }

}  // namespace tflite
