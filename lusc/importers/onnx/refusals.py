"""Why one node of a model cannot be converted. The walk over the graph says which node it was."""


class Refusal(Exception):
    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.help = help


class Unsupported(Refusal):
    """The model may be right, but asks for something that is not implemented."""


class Malformed(Refusal):
    """The model breaks ONNX's rules, at least with the shapes that it was given."""


class TooLarge(Refusal):
    pass


class Blocked(Exception):
    """A node needs the result of one whose refusal has been recorded."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Malformed(message)
