"""The source files behind each op, by stem. Kept apart from the op rules, which are slow to import."""

# Each of these has a file named after it.
_NAMESAKES = """
    ADD ADD_N ASSIGN_VARIABLE BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_TO CALL_ONCE CAST CEIL
    CIRCULAR_BUFFER CONCATENATION CUMSUM DEPTH_TO_SPACE DEQUANTIZE DIV DYNAMIC_UPDATE_SLICE ELU
    EMBEDDING_LOOKUP EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND
    HARD_SWISH IF L2_POOL_2D LEAKY_RELU LOGISTIC LOG_SOFTMAX MIRROR_PAD MUL NEG PACK PRELU QUANTIZE
    READ_VARIABLE RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR ROUND SHAPE SLICE SOFTMAX SPACE_TO_BATCH_ND
    SPACE_TO_DEPTH SPLIT SPLIT_V SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SVDF TANH TRANSPOSE
    TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK VAR_HANDLE WHILE ZEROS_LIKE
"""
_OTHERS = {
    "activations": "RELU RELU6",
    "arg_min_max": "ARG_MAX ARG_MIN",
    "basic_classifier": "BasicClassifier",
    "comparisons": "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL",
    "conv": "CONV_2D",
    "decode decode_state decode_state_huffman decode_state_lut decode_state_prune": "TFLM_DECODE",
    "depthwise_conv": "DEPTHWISE_CONV_2D",
    "detection_postprocess": "TFLite_Detection_PostProcess",
    "elementwise": "ABS COS LOG LOGICAL_NOT RSQRT SIN SQRT SQUARE",
    "ethosu": "ethos-u",
    "l2norm": "L2_NORMALIZATION",
    "logical": "LOGICAL_AND LOGICAL_OR",
    "lstm_eval": "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "maximum_minimum": "MAXIMUM MINIMUM",
    "pad": "PAD PADV2",
    "pooling": "AVERAGE_POOL_2D MAX_POOL_2D",
    "reduce": "MEAN REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM",
    "reverse": "REVERSE_V2",
    "select": "SELECT_V2",
    "delay": "SignalDelay",
    "energy": "SignalEnergy",
    "fft_auto_scale fft_auto_scale_kernel": "SignalFftAutoScale",
    "filter_bank": "SignalFilterBank",
    "filter_bank_log": "SignalFilterBankLog",
    "filter_bank_spectral_subtraction": "SignalFilterBankSpectralSubtraction",
    "filter_bank_square_root": "SignalFilterBankSquareRoot",
    "framer": "SignalFramer",
    "irfft irfft_float irfft_int16 irfft_int32": "SignalIrfft",
    "overlap_add": "SignalOverlapAdd",
    "pcan pcan_argc_fixed": "SignalPCAN",
    "rfft rfft_float rfft_int16 rfft_int32": "SignalRfft",
    "stacker": "SignalStacker",
    "window": "SignalWindow",
}

FILE_OPS = {
    stem + suffix: tuple(ops.split())
    for stems, ops in ({op.lower(): op for op in _NAMESAKES.split()} | _OTHERS).items()
    for stem in stems.split()
    for suffix in ("", "_common")
}
OPS = frozenset(op for ops in FILE_OPS.values() for op in ops)


def _squeezed(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


_BY_SPELLING = {
    _squeezed(op.removeprefix("Signal").removeprefix("TFLite").removeprefix("TFLM")): op for op in OPS
}


def op_spelt(name: str) -> str | None:
    """Return the op that TFLM spells like this, after `Register_` or a resolver's `Add`."""
    return _BY_SPELLING.get(_squeezed(name))
