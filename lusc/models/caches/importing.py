"""Reads a model with a cache, and makes the draft of its node."""

from collections.abc import Callable
from dataclasses import replace

from lus.diagnostics import Code, Error
from lusc.importers.model import Model, Request
from lusc.importers.origin import ORIGIN, CacheRecord, origin_of
from lusc.models.caches.holding import hold_cache
from lusc.models.caches.layout import cache_layout
from lusc.models.caches.options import Caching, FedShapes
from lusc.models.caches.trial import Shapes, require_empties_unseen
from lusc.models.node import Imported, polished
from lusc.support.collector import collector_paused
from lusc.transforms.window_products import ReadWindowsInPlace

Reader = Callable[[Request], Model]


@collector_paused()
def with_cache(
    read: Reader, request: Request, wanted: Caching, draft: Callable[[Model], Imported]
) -> Imported:
    """Returns the finished node. `draft` gives a model its other ports and states."""

    def read_at(shapes: Shapes) -> Model:
        return read(replace(request, shapes={**request.shapes, **shapes}))

    model, record = _read_at_length(read, request, wanted)
    require_empties_unseen(model, record, read_at)
    copied = hold_cache(model, record)
    imported = polished(draft(model))
    ReadWindowsInPlace().transform(imported.module)
    origin = origin_of(imported.node)
    assert origin is not None
    imported.node.attributes[ORIGIN] = replace(origin, cache=record).to_attr()
    return replace(polished(imported), copied=copied)


def _read_at_length(read: Reader, request: Request, wanted: Caching) -> tuple[Model, CacheRecord]:
    """Reads a model with a mask that fits. Only its outputs tell how many positions are new."""
    shapes = FedShapes(wanted)
    request = replace(request, complete=shapes.complete)
    failure: Error | None = None
    while True:
        try:
            model = read(request)
        except Error as problem:
            failure = failure or problem
            is_final = all(found.code is Code.UNSUPPORTED for found in problem.diagnostics)
            if is_final or not shapes.guess_again():
                raise failure from None
        else:
            record = cache_layout(model, wanted)
            if not shapes.correct(record.kept, record.new):
                return model, record
