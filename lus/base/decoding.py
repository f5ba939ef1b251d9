"""Bytes become text here, for sources, traces and models alike."""

import codecs
import json


def decoder_for(head: bytes) -> codecs.IncrementalDecoder:
    """A decoder for a stream that begins with `head`, in UTF-8, UTF-16 or UTF-32.

    A byte of a legacy code page becomes U+FFFD. Keywords, labels and numbers are ASCII, so it
    is either in text that is ignored, or refused where it stands.
    """
    return codecs.getincrementaldecoder(json.detect_encoding(head))(errors="replace")


def decoded(data: bytes) -> str:
    """The text of a whole file, without its byte order mark."""
    return decoder_for(data).decode(data, final=True)
