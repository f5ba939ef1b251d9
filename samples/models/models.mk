# The samples that use trained models. See README.md beside this file.
MODELS = build/models
WAV ?= $(MODELS)/recording.wav
OUT ?= $(MODELS)/$@.wav
# Only the default is made. A user's path may hold spaces, which a prerequisite cannot.
RECORDING = $(if $(filter file,$(origin WAV)),$(WAV))

.PHONY: vad denoise gated-denoise dtln

WITH_SILERO = --with $(MODELS)/silero.mlir
WITH_DTLN = --with $(MODELS)/dtln_1.mlir --with $(MODELS)/dtln_2.mlir

vad: $(MODELS)/silero.mlir $(RECORDING)
	$(BIN)/python samples/models/segments.py $(MODELS)/silero.mlir "$(WAV)"

denoise: dtln $(RECORDING)
	$(BIN)/lusc run samples/models/denoise.mlir $(WITH_DTLN) --input x="$(WAV)" --output y="$(OUT)"

gated-denoise: dtln $(MODELS)/silero.mlir $(RECORDING)
	$(BIN)/lusc run samples/models/gated_denoise.mlir $(WITH_SILERO) $(WITH_DTLN) \
	    --input x="$(WAV)" --output y="$(OUT)"

$(MODELS)/silero.mlir: $(FULL)
	model=$$($(BIN)/python samples/models/fetch.py) && $(BIN)/lusc import "$$model" -o $@ --name silero \
	    --shape input=1x576 --shape state=2x1x128 --fix sr=16000 --state state=stateN

dtln: $(FULL)
	$(if $(and $(DTLN_1),$(DTLN_2)),,$(error name the two DTLN models: DTLN_1=FILE DTLN_2=FILE))
	@mkdir -p $(MODELS)
	$(BIN)/lusc import "$(DTLN_1)" -o $(MODELS)/dtln_1.mlir --name dtln_1 \
	    --state input_3=tf_op_layer_stack_2
	$(BIN)/lusc import "$(DTLN_2)" -o $(MODELS)/dtln_2.mlir --name dtln_2 \
	    --state input_5=tf_op_layer_stack_5

$(MODELS)/recording.wav: $(FULL)
	@mkdir -p $(MODELS)
	$(BIN)/python samples/recording.py $@
