# The samples that use trained models. See README.md beside this file.
MODELS = build/models
WAV ?= $(MODELS)/recording.wav
OUT ?= $(MODELS)/$@.wav
# Only the default is made. A user's path may hold spaces, which a prerequisite cannot.
RECORDING = $(if $(filter file,$(origin WAV)),$(WAV))

.PHONY: vad denoise gated-denoise dtln

vad: $(MODELS)/silero.mlir $(RECORDING)
	@$(call program,vad,silero)
	$(BIN)/python samples/models/segments.py $(MODELS)/vad.mlir "$(WAV)"

denoise: dtln $(RECORDING)
	@$(call program,denoise,dtln_1 dtln_2)
	$(BIN)/lusc run $(MODELS)/denoise.mlir --node denoise --input x="$(WAV)" --output y="$(OUT)"

gated-denoise: dtln $(MODELS)/silero.mlir $(RECORDING)
	@$(call program,gated_denoise,silero dtln_1 dtln_2)
	$(BIN)/lusc run $(MODELS)/gated_denoise.mlir --node gated_denoise \
	    --input x="$(WAV)" --output y="$(OUT)"

# Writes a file that includes a sample and the models that it declares.
program = printf 'lus.include "%s.mlir"\n' ../../samples/models/$(1) $(2) > $(MODELS)/$(1).mlir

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
