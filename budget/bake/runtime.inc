// A step is a function, a word with the number of its arguments, and the arguments. Null ends a list.
inline uintptr_t Number(Word word) { return reinterpret_cast<uintptr_t>(word); }

BUDGET_ENTRY int Call(const Word* step) {
  // A function ignores the arguments that it does not take.
  const int status = reinterpret_cast<int (*)(BUDGET_PARAMETERS)>(Number(step[0]))(BUDGET_ARGUMENTS);
  return Number(step[1]) & kHasStatus ? status : 0;
}

inline int Run(const Word* step) {
  for (; step[0] != nullptr; step += 2 + Number(step[1]) % kHasStatus) {
    if (const int status = Call(step)) return status;
  }
  return 0;
}

// Copy blocks of 16 bytes to a higher address, which may overlap them.
inline void Slide(void* to, const void* from, size_t size) {
  struct __attribute__((may_alias)) Block { uint32_t words[4]; };
  for (size_t i = size / sizeof(Block); i-- > 0;) {
    static_cast<Block*>(to)[i] = static_cast<const Block*>(from)[i];
    __asm__ volatile("");  // or the compiler calls memmove, which may copy byte by byte
  }
}

inline void Widen(int32_t* to, const int8_t* from, size_t count) {
  while (count-- > 0) *to++ = *from++;
}

// What the kernels that keep their own code ask of TFLM's context and graph.
struct Subgraph {
  const Word* steps;
  const Word* tensors;
  const int* inputs;  // their number, and then their indices
  const int* outputs;
};
static int current;

inline const Subgraph& At(int index) { return reinterpret_cast<const Subgraph*>(kTables + kSubgraphs)[index]; }
inline Word Nothing() { return nullptr; }
inline Word GetEvalTensor(Word, int index) { return At(kSubgraphCount > 1 ? current : 0).tensors[index]; }
inline Word GetScratchBuffer(Word, int index) { return kTables[kScratch + index]; }
inline Word GetGraph() { return kTables + kGraph; }
inline Word GetResourceVariables() { return kTables[kGraph + 1]; }
inline int NumSubgraphs() { return kSubgraphCount; }
inline int NumSubgraphInputs(Word, int at) { return At(at).inputs[0]; }
inline int NumSubgraphOutputs(Word, int at) { return At(at).outputs[0]; }
inline Word GetSubgraphInput(Word, int at, int index) { return At(at).tensors[At(at).inputs[1 + index]]; }
inline Word GetSubgraphOutput(Word, int at, int index) { return At(at).tensors[At(at).outputs[1 + index]]; }
inline int InvokeSubgraph(Word, int at) {
  const int caller = current;
  const int status = Run(At(current = at).steps);
  current = caller;
  return status;
}

static bool is_allocated;

bool Create(const void* model, const uint8_t* buffer, size_t size) {
  is_allocated = false;
  return model == kModelData && buffer == kArena && size >= kArenaEnd;
}

int AllocateTensors() {
  is_allocated = true;
  return Run(kTables + kStart);
}

int Invoke() {
  if (!is_allocated) AllocateTensors();
  return Run(kTables + kInvoke);
}

int Reset() { return Run(kTables + kReset); }

void* Tensor(size_t index) { return const_cast<void*>(kTables[kEnds + index]); }
