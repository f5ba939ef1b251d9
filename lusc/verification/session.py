"""What `model_oracle.py` needs of a runtime that has loaded a model."""

from collections.abc import Collection, Mapping, Sequence

from lus.arrays import Array


class RuntimeFailure(Exception):
    def __init__(self, runtime: str, verb: str, reason: str) -> None:
        super().__init__(f"{runtime} cannot {verb} this model: {reason.strip()}")


class ModelSession:
    """Names are the model's own."""

    runtime: str
    inputs: Mapping[str, str]
    """With the names of their element types."""
    defaults: Collection[str] = ()
    """The inputs that may be left out."""
    outputs: Sequence[str]
    is_hybrid: bool = False
    """Whether it quantizes floats as it runs, so that a last bit may tip one into another step."""

    def run(self, given: Mapping[str, Array], wanted: Sequence[str]) -> list[Array]:
        """Runs one step, or raises `RuntimeFailure`."""
        raise NotImplementedError

    def reset(self) -> None:
        """Forgets any state that the model keeps itself."""
