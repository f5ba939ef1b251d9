"""The workloads of `python -m benchmarks`."""

from collections.abc import Callable, Iterable
from functools import partial

from benchmarks.mcu.models import CMSIS_NN
from benchmarks.speed import (
    convolutions,
    decoder,
    dtln,
    effects,
    filters,
    int8,
    learning,
    lstm,
    silero,
    stft,
    streaming,
)
from benchmarks.speed.racing import Row, Setting

WORKLOADS: dict[str, Callable[[Setting], Iterable[Row]]] = {
    "silero": silero.streaming,
    "lstm-128": lstm.wide,
    "lstm-4": lstm.narrow,
    "dtln": dtln.both_stages,
    "fir": filters.fir,
    "biquads": filters.biquads,
    "reverb": filters.reverb,
    "freeverb": effects.freeverb,
    "decimator": effects.decimator,
    "long-fir": effects.long_fir,
    "q15-fir": effects.q15_fir,
    "comb": effects.comb,
    "stft": stft.there_and_back,
    **{name: partial(int8.against_litert, name) for name in CMSIS_NN},
    "wavenet": streaming.wavenet,
    "embedding": streaming.embedding,
    "learner": learning.with_adam,
    "held": learning.held_weights,
    "decoder": decoder.a_token,
    "top-k": decoder.top_k,
    "embedding-whole": convolutions.whole_embedding,
    "stacks": convolutions.stacks,
    "networks": convolutions.other_networks,
    "audio-networks": convolutions.audio_models,
    "python-step": lstm.from_python,
    "fading": filters.fading,
    "gated": silero.gated,
    "build": silero.build_times,
}
