"""How long `lusc lsp` takes from a keystroke to its diagnostics, hints and a hover.

python -m benchmarks.editor [FILE…] [--runs N]
"""

import argparse
import asyncio
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median

from lsprotocol import types
from pygls.lsp.client import LanguageClient

SAMPLES = Path(__file__).parent.parent / "samples"
GOAL = 0.3
BURST = 50


async def time_file(client: LanguageClient, path: Path, runs: int) -> list[float]:
    """The seconds to the answers after opening, after each keystroke, and after a burst."""
    uri = path.absolute().as_uri()
    text = path.read_text(encoding="utf-8")
    document = types.TextDocumentIdentifier(uri)
    whole = types.Range(types.Position(0, 0), types.Position(text.count("\n") + 1, 0))
    versions = count(1)

    async def answered(start: float) -> float:
        """The diagnostics are sent before any of these answers."""
        await client.text_document_inlay_hint_async(types.InlayHintParams(document, whole))
        symbols = await client.text_document_document_symbol_async(
            types.DocumentSymbolParams(document)
        )
        name = symbols[-1].selection_range.start
        assert await client.text_document_hover_async(types.HoverParams(document, name))
        return time.perf_counter() - start

    async def typed(keystrokes: int) -> float:
        for _ in range(keystrokes):
            version = next(versions)
            change = types.TextDocumentContentChangeWholeDocument(text + " " * version)
            changed = types.VersionedTextDocumentIdentifier(version, uri)
            client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [change]))
        return await answered(time.perf_counter())

    item = types.TextDocumentItem(uri, "", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    opening = await answered(time.perf_counter())
    keystrokes = [await typed(1) for _ in range(runs)]
    burst = await typed(BURST)
    client.text_document_did_close(types.DidCloseTextDocumentParams(document))
    return [opening, median(keystrokes), max(keystrokes), burst]


async def measure(files: list[Path], runs: int) -> float:
    client = LanguageClient("benchmark", "1")
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda _: None)
    start = time.perf_counter()
    await client.start_io(sys.executable, "-m", "lusc", "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    print(f"The server starts in {time.perf_counter() - start:.1f} s.")
    print(f"{'ms':<24}{'opening':>9}{'median':>9}{'worst':>9}{'burst':>9}")
    worst = 0.0
    for path in files:
        times = await time_file(client, path, runs)
        print(f"{path.name:<24}", *(f"{seconds * 1000:9.0f}" for seconds in times), sep="")
        worst = max(worst, *times)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: the samples")
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()
    files = args.files or sorted([*SAMPLES.glob("*.lus"), *SAMPLES.glob("*.mlir")])
    worst = asyncio.run(measure(files, args.runs))
    print(f"The slowest answer took {worst * 1000:.0f} ms. The goal is {GOAL * 1000:.0f} ms.")
    return int(worst > GOAL)


if __name__ == "__main__":
    sys.exit(main())
