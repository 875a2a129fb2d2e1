"""The names of TFLM's files and symbols, by component. They cover upstream since 2020, and its forks."""

import re

from budget.target import KERNEL_SETS

# Archives that hold nothing else, as upstream, Espressif, Raspberry Pi, Zephyr, Nuvoton and Arm name them.
ARCHIVE = re.compile(
    r"(tensorflow[-_]?(micro)?lite([-_]micro)?|tflite[-_]?(micro|lib)|tflmicro|tfmicro|(^|lib)tfl[mu]"
    r"|cmsis[-_]?nn|esp[-_]nn|neutron(driver|firmware)|ethosu_core_driver|xa_nnlib|(^|lib)mli)"
    r"([-_](cm\d+\w*|m\d+\w*|cortex[\w+-]+|debug|release))?\.(a|lib)$",
    re.IGNORECASE,
)
# Source folders, where a build keeps them: CubeIDE, Arduino, Edge Impulse, CMake.
FOLDER = re.compile(r"(?i)(^|/)(tensorflow/lite|signal/micro/kernels|cmsis[-_/]?nn/source|esp[-_]nn/src)/")
KERNEL_FOLDER = re.compile(r"(?i)/kernels/|nn/(source|src)/|/microfrontend/")
VENDOR_FOLDER = re.compile(r"/micro/kernels/(?!(cmsis[-_]nn|esp_nn|internal)/)\w+/")
EXAMPLE_FOLDER = re.compile(r"/lite/(experimental/)?(micro/)?(examples|models|benchmarks)/")

_FILES = {
    "interpreter": """micro_interpreter micro_interpreter_graph micro_interpreter_context micro_graph
        micro_context micro_resource_variable micro_profiler micro_time system_setup flatbuffer_utils
        schema_utils fake_micro_context mock_micro_graph micro_optional_debug_tools test_helpers""",
    "allocator": """micro_allocator micro_allocation_info memory_helpers simple_memory_allocator
        single_arena_buffer_allocator persistent_arena_buffer_allocator non_persistent_arena_buffer_allocator
        greedy_memory_planner linear_memory_planner non_persistent_buffer_planner_shim
        recording_micro_allocator recording_simple_memory_allocator
        recording_single_arena_buffer_allocator""",
    "resolver": """micro_op_resolver op_resolver all_ops_resolver flatbuffer_conversions
        flatbuffer_conversions_bridge op_resolver_bridge""",
    "logging": "micro_log debug_log micro_error_reporter error_reporter micro_string hexdump",
    "kernels": """kernel_util kernel_util_lite kernel_util_micro micro_utils micro_tensor_utils common
        quantization_util runtime_shape tensor_ctypes tensor_utils portable_tensor_utils
        reference_portable_tensor_utils""",
}
FILE_COMPONENT = {stem: component for component, stems in _FILES.items() for stem in stems.split()}

# Matched at the start of a `tflm_name`. The first rule that matches decides, whatever file holds the symbol:
# inline functions and templates are kept in whichever object the linker met first.
_SYMBOLS = {
    "resolver": r"tflite::(\w*OpResolver|Parse[A-Z]|GetRegistrationFromOpCode|SafeBuiltinDataAllocator"
    r"|CheckParsePointerParams|CallBuiltinParseFunction|FlatBufferIntVectorToArray"
    r"|Convert(TensorType|Activation|Padding))",
    "logging": r"(tflite::)?(V?Micro(Printf|[SV]\w*nprintf)|V?DebugLog|DebugVsnprintf"
    r"|RegisterDebugLogCallback)$|tflite::\w*ErrorReporter",
    "allocator": r"tflite::(\w*Allocator\b|\w*MemoryPlanner|AllocationInfoBuilder|ReverseSortInPlace"
    r"|Align(Pointer|Size)|internal::(Initialize|GetFlatbuffer)|TfLiteTypeSizeOf|BytesRequiredForTensor"
    r"|TfLiteEvalTensorByteLength)",
    "interpreter": r"fl(at|ex)buffers::|tflite::(\w*MicroInterpreter|MicroContext|MicroGraph"
    r"|MicroResourceVariable|\w*MicroProfiler|Flexbuffer|GetBuiltinCode|EnumName|NumSubgraphOperators"
    r"|InitializeTarget|GetModel$|Verify[A-Z]"
    r"|(Model|SubGraph|Tensor|Operator|OperatorCode|Buffer|Metadata|QuantizationParameters|\w+Options)::)",
    "kernels": r"gemmlowp::|tflite::(RuntimeShape|micro::|tensor_utils::|QuantizeMultiplier"
    r"|MultiplyByQuantized)|AbortImpl$",
}
SYMBOL_COMPONENT = re.compile("|".join(f"(?P<{component}>{rule})" for component, rule in _SYMBOLS.items()))

SYMBOL = re.compile(
    r"(tflite|tflm_signal|flatbuffers|flexbuffers|gemmlowp|kiss_fft_\w+)::"
    r"|TfLite(Int|Float|Tensor|Type|Quantization|Sparsity|Delegate)|AbortImpl$"
)

KERNEL_LIBRARIES = re.compile("|".join(filter(None, (kernels.symbols for kernels in KERNEL_SETS.values()))))

# Every name of TFLM's own holds one of these, mangled or not. Most of a firmware's do not.
CLUE = re.compile(r"_Z|::|Micro|Debug|TfLite|AbortImpl")

# Words in a function's name, lower case and without underscores, and the ops that they can stand for.
_WORDS = {
    "depthwise": "DEPTHWISE_CONV_2D",
    "transposeconv": "TRANSPOSE_CONV",
    "conv(?!er|olution)|matmul": "CONV_2D",
    "svdf": "SVDF",
    "lstm|resultacc": "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "batchmatmul": "BATCH_MATMUL",
    "fullyconnected|vecmat|vectorsum": "FULLY_CONNECTED",
    "average|avgpool": "AVERAGE_POOL_2D",
    "max(pool|eval|prepare|init)": "MAX_POOL_2D",
    "pooling": "AVERAGE_POOL_2D MAX_POOL_2D",
    "logsoftmax": "LOG_SOFTMAX",
    "softmax": "SOFTMAX",
    "reshape": "RESHAPE",
    "elementwiseadd|addelementwise": "ADD",
    "elementwisemul|mulelementwise": "MUL",
    "armtranspose[sf]": "TRANSPOSE",
    "armpad": "PAD PADV2",
    "arm(max|min)imum": "MAXIMUM MINIMUM",
}
OP_WORDS = re.compile("|".join(f"(?P<w{index}>{word})" for index, word in enumerate(_WORDS)))
WORD_OPS = {f"w{index}": tuple(ops.split()) for index, ops in enumerate(_WORDS.values())}
