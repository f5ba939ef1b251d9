"""Instructions, flash and RAM on emulated Cortex-M boards, beside those of Arm's libraries.

`measuring` takes int8 models, against CMSIS-NN. `racing` takes `signals`, against CMSIS-DSP.
"""
