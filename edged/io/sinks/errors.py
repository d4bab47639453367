"""How a sink says "not now"."""


class UnavailableError(Exception):
    """Nothing is wrong with the data: keep it and try again. The message is for the owner, and holds no secret."""
