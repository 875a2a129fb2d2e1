# yaml-language-server: $schema=budget.schema.json
# Every key is optional. Paths are relative to this file, and K is 1024 bytes.
version: 1
board: stm32f411                    # 'budget boards' lists the known ones

# How your TFLM is built. The arena is right for that build only.
kernels: reference                  # reference, cmsis-nn, esp-nn or vendor
logging: on                         # off: built with TF_LITE_STRIP_ERROR_STRINGS and NDEBUG
tflm:
  static_memory: on                 # whether TF_LITE_STATIC_MEMORY is defined

models:                             # each name is the C++ namespace of its generated code
  net:
    path: net.tflite
    arena: {margin: 10%}            # added to the computed minimum

# First set to the sizes in app.map, plus 10%. 'budget init --update' re-bases them.
# A limit may also be a share of the memory, as 80%.
limits:
  total: {flash: 4K, sram: 4K}      # today 3,620 B and 2,816 B
  model: {flash: 1K}                # today 572 B

strict: true                        # what cannot be established fails, unless it is accepted
accept:                             # what could not be established today. Remove each line once it can
  - arena-not-found                 # If there is one, name it with 'symbols: {arena: NAME}' under the model.
  - kernels-unseen                  # Link the inference code, or forecast it with 'budget plan'.
