"""Speaks the protocol, and checks each open file once the typing pauses.

All runs on one thread. A keystroke only marks files as stale, and a request waits for the next
check and starts none, so no burst of either can queue up checks.
"""

import asyncio
import gc
import logging
import os
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lus.text.loader import Files, is_lustre
from lusc.editor import answers
from lusc.editor.analysis import Analysis
from lusc.editor.places import EditorPlaces, OpenFile
from lusc.editor.problems import SOURCE, TOP, Problems, problems_of
from lusc.lustre.catalogue import parts
from lusc.lustre.loading import SUFFIXES

PAUSE = 0.03
"""For how many seconds no text must change before a check starts."""

_WATCHED = f"**/*.{{lus,mlir,{','.join(suffix[1:] for suffix in SUFFIXES)}}}"
_FIRST_NODE = """
node first(x: f32[4]) returns (y: f32);
let y = sum(exp(abs(rfft(x)))) + x @ x + x[0]; tel
"""


class Server(LanguageServer):
    def __init__(self, with_files: Files) -> None:
        # Whole texts, since pygls would apply an edit as if a form feed or U+2028 ended a line.
        super().__init__("lusc", version("xdsl-lus"), types.TextDocumentSyncKind.Full)
        self.with_files = with_files
        self.files: dict[str, OpenFile] = {}
        self.has_shut_down = False
        self._checked: dict[str, EditorPlaces] = {}
        self._problems: dict[str, Problems] = {}
        """What the check of each open file found, in any file."""
        self._stale: dict[str, asyncio.Event] = {}
        """The most urgent comes last. Each event is set when that check is over."""
        self._timer: asyncio.TimerHandle | None = None

    def take(self, uri: str, path: Path, text: str, version: int) -> None:
        self.files[uri] = OpenFile(uri, path, text, version)
        self.mark_stale([*self._includers(path), uri])

    def drop(self, uri: str) -> None:
        if file := self.files.pop(uri, None):
            self._checked.pop(uri, None)
            self._stale.pop(uri, asyncio.Event()).set()
            self._publish({uri, *self._problems.pop(uri, ())})
            self.mark_stale(self._includers(file.path))

    def _includers(self, path: Path) -> list[str]:
        real = os.path.realpath(path)
        return [uri for uri, places in self._checked.items() if real in places.analysis.wanted]

    def mark_stale(self, uris: list[str]) -> None:
        for uri in uris:
            self._stale[uri] = self._stale.pop(uri, None) or asyncio.Event()
        if self._timer is not None:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(PAUSE, self._check_next)

    def _check_next(self) -> None:
        """Checks one file, and lets messages in before the next."""
        if not self._stale or self.has_shut_down:
            return
        uri, over = self._stale.popitem()
        earlier = self._problems.get(uri, ())
        is_same_text = uri in self._checked and self._checked[uri].file is self.files[uri]
        try:
            self._problems[uri] = self._check(self.files[uri])
        except Exception as fault:  # A fault of ours must not leave old answers standing.
            logging.exception("checking %s", uri)
            self._checked.pop(uri, None)
            message = f"lusc failed while checking this file: {fault!r}"
            self._problems[uri] = {uri: [types.Diagnostic(TOP, message, source=SOURCE)]}
        over.set()
        self._publish({uri, *earlier, *self._problems[uri]})
        if is_same_text:  # The editor has no reason of its own to ask again.
            self._refresh_hints()
        self.mark_stale([])

    def _refresh_hints(self) -> None:
        workspace = self.client_capabilities.workspace
        if workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)

    def _check(self, file: OpenFile) -> Problems:
        named = [each for each in self.files.values() if to_fs_path(each.uri)]
        others = {os.path.realpath(each.path): each for each in named}
        unsaved = {real: other.text for real, other in others.items()}
        analysis = Analysis(file.path, file.text, unsaved, self.with_files)
        self._checked[file.uri] = EditorPlaces(
            analysis, file, others, self.workspace.position_codec
        )
        return problems_of(self._checked[file.uri])

    def _publish(self, uris: set[str]) -> None:
        """Sends what all checks say of each file, but for those that saw an older text."""
        for uri in sorted(uris):
            found: dict[str, types.Diagnostic] = {}
            for checked, problems in self._problems.items():
                if checked == uri or checked not in self._stale:
                    found |= {f"{p.range} {p.message}": p for p in problems.get(uri, ())}
            if uri not in self._stale:  # Else its own check is about to speak.
                version = self.files[uri].version if uri in self.files else None
                self.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, list(found.values()), version)
                )

    async def checked(self, document: types.TextDocumentIdentifier) -> EditorPlaces | None:
        """Waits for the check of the text that a request is about."""
        file = self.files.get(document.uri)
        while over := self._stale.get(document.uri):
            await over.wait()
        if self.files.get(document.uri) is not file:
            raise JsonRpcException("the text has changed", types.LSPErrorCodes.ContentModified)
        return self._checked.get(document.uri)


def serve(stdin: BinaryIO, stdout: BinaryIO, with_files: Files = ()) -> bool:
    """Serves one editor until it leaves. Returns whether it asked for a shutdown first."""
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_worth_logging)
    server = Server(with_files)
    _follow_files(server)
    _answer_requests(server)
    _warm_up()
    server.start_io(stdin, stdout)
    return server.has_shut_down


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A request that the typing has overtaken is no fault."""
    raised = record.exc_info and record.exc_info[1]
    return getattr(raised, "code", None) != types.LSPErrorCodes.ContentModified


def _warm_up() -> None:
    """Builds the parser, the library and the common dialects, so that no keystroke pays."""
    library = "".join(f"open {part};" for part in parts())
    Analysis(Path("first.lus").absolute(), library + _FIRST_NODE, {})
    gc.collect()
    gc.freeze()


def _follow_files(server: Server) -> None:
    @server.feature(types.INITIALIZED)
    def watch(_: types.InitializedParams) -> None:
        workspace = server.client_capabilities.workspace
        watching = workspace and workspace.did_change_watched_files
        if watching and watching.dynamic_registration:
            options = types.DidChangeWatchedFilesRegistrationOptions(
                [types.FileSystemWatcher(_WATCHED)]
            )
            wish = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(types.RegistrationParams([wish]))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        path = to_fs_path(document.uri)
        if path is None:  # It has never been saved, so it stands in the workspace's folder.
            is_ir = document.language_id != "lustre" and not is_lustre(document.uri)
            path = Path(server.workspace.root_path or "", f"untitled.{'mlir' if is_ir else 'lus'}")
        server.take(document.uri, Path(path).absolute(), document.text, document.version)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        if (file := server.files.get(params.text_document.uri)) and params.content_changes:
            text = params.content_changes[-1].text
            server.take(file.uri, file.path, text, params.text_document.version)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.drop(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        # Where the editor watches no files, this is how a change to an include or weights shows.
        server.mark_stale([uri for uri in server.files if uri == params.text_document.uri])

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed_on_disk(_: types.DidChangeWatchedFilesParams) -> None:
        server.mark_stale(list(server.files))

    @server.feature(types.SHUTDOWN)
    def shut_down(_: None) -> None:
        server.has_shut_down = True


def _answer_requests(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        places = await server.checked(params.text_document)
        return places and answers.hover(places, params.position)

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint] | None:
        places = await server.checked(params.text_document)
        return places and answers.inlay_hints(places, params.range)

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    async def definition(params: types.DefinitionParams) -> types.Location | None:
        places = await server.checked(params.text_document)
        return places and answers.definition(places, params.position)

    @server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    async def outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol] | None:
        places = await server.checked(params.text_document)
        return places and answers.outline(places)
