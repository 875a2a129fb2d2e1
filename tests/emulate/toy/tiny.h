// A toy interpreter with TFLM's names and the outline of its memory, for firmware whose figures are known.
typedef unsigned char uint8_t;
typedef unsigned int size_t;

struct TfLiteNode { const int *inputs, *outputs; void *unused, *user_data, *more[3]; };
struct Registration {
  void *init, *free;
  int (*prepare)(void*, TfLiteNode*);
  int (*invoke)(void*, TfLiteNode*);
  void* reset;
  int code;
  const char* name;
};
void MicroPrintf(const char* format, ...);

namespace tflite {

struct Model;
struct SubgraphAllocations;
struct MicroProfilerInterface { virtual void Begin() = 0; };
enum BuiltinOperator { kRelu = 19, kTanh = 28 };
inline const Model* GetModel(const uint8_t* data) { return (const Model*)(data + *(const int*)data); }

Registration Register_RELU();
Registration* Register_TANH();
int ParseRelu();
int ParseTanh();

struct MicroOpResolver {
  virtual const Registration* FindOp(BuiltinOperator op) const = 0;
  virtual const Registration* FindOp(const char* name) const = 0;
  virtual int (*GetOpDataParser(BuiltinOperator op) const)() = 0;
};

template <unsigned kCount>
struct MicroMutableOpResolver : MicroOpResolver {
  const Registration* FindOp(BuiltinOperator op) const override {
    for (unsigned i = 0; i < count; ++i) if (known[i].code == op) return &known[i];
    return nullptr;
  }
  const Registration* FindOp(const char*) const override { return nullptr; }
  int (*GetOpDataParser(BuiltinOperator op) const)() override { return parsers[FindOp(op) - known]; }
  void AddRelu() { Add(Register_RELU(), kRelu, ParseRelu); }
  void AddTanh() { Add(*Register_TANH(), kTanh, ParseTanh); }
  void Add(const Registration& registration, int code, int (*parser)()) {
    known[count] = registration;
    known[count].code = code;
    parsers[count++] = parser;
  }
  Registration known[kCount];
  int (*parsers[kCount])();
  unsigned count = 0;
};

struct Arena { uint8_t *volatile start, *volatile end, *volatile head, *volatile tail, *volatile temp; };

struct MicroAllocator {
  static MicroAllocator* Create(uint8_t* arena, size_t size);
  static MicroAllocator* Create(uint8_t* persistent, size_t persistent_size, uint8_t* other, size_t other_size);
  void* Persistent(size_t size);
  SubgraphAllocations* StartModelAllocation(const Model* model);
  int RequestScratchBufferInArena(size_t size, int subgraph, int* index);
  int FinishPrepareNodeAllocations(int node);
  int FinishModelAllocation(const Model* model, SubgraphAllocations* tables, uint8_t*** scratch);
  Arena* arena;
  size_t scratch_size;
};

struct MicroInterpreter {
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena, size_t size, void* variables = nullptr,
                   MicroProfilerInterface* profiler = nullptr, bool preserve = false);
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator);
  int AllocateTensors();
  int Invoke();
  void* input(size_t index);
  const Model* model;
  const MicroOpResolver& resolver;
  MicroAllocator* allocator;
  MicroProfilerInterface* profiler = nullptr;
  SubgraphAllocations* tables = nullptr;
  uint8_t** scratch = nullptr;
  void* first_input = nullptr;
};

}  // namespace tflite

// The application sets this to make the kernels misbehave.
enum Quirk { kNone, kHardware, kRom, kOverrun, kLate, kRefuse, kAbort, kEndless, kFirstUse, kEvalFails, kHeap };
extern Quirk quirk;
extern "C" {
void* malloc(size_t size);
void* memcpy(void* to, const void* from, size_t size);
void abort();
int mystery();
int driver(int);
}
