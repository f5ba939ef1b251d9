"""The passes that make IR plain, in order. Imports run them, and so does the compiler."""

from lusc.transforms.folding import FoldConstants
from lusc.transforms.idioms import FindSigmoids, FindSoftmaxes
from lusc.transforms.inlining import InlineCalls
from lusc.transforms.moves import FoldTransposes, JoinReshapes
from lusc.transforms.redundancy import MergeRepeats, RemoveDeadOps
from scheduler.passes import Stage


def simplifying(halves: bool = False) -> list[Stage]:
    """Lists the passes. With `halves`, idioms of 16-bit floats are found, which then round less."""
    return [
        InlineCalls(),
        JoinReshapes(),
        FoldConstants(),
        MergeRepeats(),
        FindSigmoids(halves),
        FindSoftmaxes(halves),
        FoldTransposes(),
        RemoveDeadOps(),
    ]
