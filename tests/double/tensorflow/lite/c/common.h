/* Types with the sizes that TFLM's have on a 32-bit core. A test can make each one wrong. */
#ifndef TENSORFLOW_LITE_C_COMMON_H_
#define TENSORFLOW_LITE_C_COMMON_H_

typedef enum { kTfLiteOk, kTfLiteError } TfLiteStatus;

#ifndef LAST_TYPE
#define LAST_TYPE 1
#endif
typedef enum { kLastType = LAST_TYPE } TfLiteType;

#ifdef TF_LITE_STATIC_MEMORY
typedef struct { int words[sizeof(TfLiteStatus) == 1 ? 8 : 10]; } TfLiteTensor;
#define USUAL_NODE_WORDS 7
#else
typedef struct { int words[16]; } TfLiteTensor;
#define USUAL_NODE_WORDS 10
#endif

#ifndef NODE_WORDS
#define NODE_WORDS USUAL_NODE_WORDS
#endif
typedef struct { int words[NODE_WORDS]; } TfLiteNode;

#ifndef EVAL_TENSOR_WORDS
#define EVAL_TENSOR_WORDS 3
#endif
typedef struct { int words[EVAL_TENSOR_WORDS]; } TfLiteEvalTensor;

#define TF_LITE_ENSURE_STATUS(call) if (const TfLiteStatus status = (call)) return status

#endif
