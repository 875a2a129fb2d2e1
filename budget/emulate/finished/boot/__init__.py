"""Start a Cortex-M firmware from its reset vector, with its own memory, stack, heap and scheduler.

Read from the bottom up. `core` is the processor, `system` the registers that every Cortex-M has, and
`peripherals` the guesses that stand for the chip. `board` runs them on the firmware's `image`. `heap`,
`stacks` and `tflm_calls` watch what happens, and `made` has the records of that. `attempt` is one boot, and
`search` repeats it until it gets through. `replay` hands its calls of TFLM to the imitation, and `verdicts`
says what it has proven.
"""
