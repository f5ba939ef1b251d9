"""An editor for tests: pygls's own client, talking to `lusc lsp` over its standard streams."""

import asyncio
import re
import sys
from collections import defaultdict

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 120


class Editor:
    def __init__(self, *flags, encoding="utf-16"):
        self.encoding = encoding
        self.texts = {}
        self.published = defaultdict(list)
        self.registered = []
        self.refreshes = []
        self._version = 0
        self._loop = asyncio.new_event_loop()
        self.client = client = LanguageClient("test", "1")
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published[params.uri].append(params)
        )
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda p: self.registered.append(p))
        client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)(lambda p: self.refreshes.append(p))
        self.do(client.start_io, sys.executable, "-m", "lusc", "lsp", "--stdio", *flags)
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            workspace=types.WorkspaceClientCapabilities(
                did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(True),
                inlay_hint=types.InlayHintWorkspaceClientCapabilities(refresh_support=True),
            ),
        )
        self.do(client.initialize_async, types.InitializeParams(capabilities))
        self.do(client.initialized, types.InitializedParams())

    def do(self, action, *arguments):
        async def done():
            result = action(*arguments)
            return result and await asyncio.wait_for(result, PATIENCE)

        return self._loop.run_until_complete(done())

    def leave(self):
        """Returns the server's exit status, and what it wrote to standard error."""
        self.do(self.client.shutdown_async, None)
        self.do(self.client.exit, None)
        self.do(self.client.stop)
        process = self.client._server
        errors = self.do(process.stderr.read)
        self._loop.close()
        return process.returncode, errors.decode()

    def open(self, path, text, language="lustre"):
        uri = path if isinstance(path, str) else path.as_uri()
        self.texts[uri] = text
        item = types.TextDocumentItem(uri, language, self._version, text)
        self.do(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))
        return uri

    def changed(self, uri, text):
        self._version += 1
        self.texts[uri] = text
        return types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(self._version, uri),
            [types.TextDocumentContentChangeWholeDocument(text)],
        )

    def replace(self, uri, old, new):
        assert old in self.texts[uri]
        change = self.changed(uri, self.texts[uri].replace(old, new))
        self.do(self.client.text_document_did_change, change)

    def close(self, uri):
        del self.texts[uri]
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self.do(self.client.text_document_did_close, params)

    def problems(self, uri):
        """What stands for a file once all checks are over, as an answer comes after its check."""
        for each in [*self.texts, uri]:
            self.outline(each)
        return list(self.published[uri][-1].diagnostics)

    def _units(self, text):
        return (
            len(text.encode("utf-8"))
            if self.encoding == "utf-8"
            else len(text.encode("utf-16-le")) // 2
        )

    def position(self, uri, marked):
        """Where the `|` is, of a piece of the text."""
        before = self.texts[uri].index(marked.replace("|", "", 1)) + marked.index("|")
        lines = re.split(r"\r\n|\r|\n", self.texts[uri][:before])
        return types.Position(len(lines) - 1, self._units(lines[-1]))

    def hover(self, uri, marked):
        """The hover's lines, without the fences."""
        params = types.HoverParams(types.TextDocumentIdentifier(uri), self.position(uri, marked))
        found = self.do(self.client.text_document_hover_async, params)
        return found and [line for line in found.contents.value.split("\n") if line[:3] != "```"]

    def definition(self, uri, marked):
        document = types.TextDocumentIdentifier(uri)
        params = types.DefinitionParams(document, self.position(uri, marked))
        found = self.do(self.client.text_document_definition_async, params)
        return found and (found.uri, found.range.start)

    def place(self, uri, marked):
        return uri, self.position(uri, marked)

    def hints(self, uri, first=0, last=10**6):
        lines = types.Range(types.Position(first, 0), types.Position(last + 1, 0))
        params = types.InlayHintParams(types.TextDocumentIdentifier(uri), lines)
        found = self.do(self.client.text_document_inlay_hint_async, params)
        return [(hint.position, hint.label) for hint in found]

    def outline(self, uri):
        params = types.DocumentSymbolParams(types.TextDocumentIdentifier(uri))
        found = self.do(self.client.text_document_document_symbol_async, params)
        return {top.name: [child.name for child in top.children or ()] for top in found or ()}
