"""The note that the bank was installed without a compiler."""

from importlib.util import find_spec

NOTE = (
    "edged was installed without a compiler, so it runs many times slower. Run `sudo apt install gcc python3-dev`, "
    "then install edged again (`sudo make install`, or `pip install --force-reinstall --no-cache-dir`)"
)


def is_compiled() -> bool:
    """Without loading it. Its modules are compiled all together or not at all."""
    found = find_spec("edged.nilm.bank.filter")
    return bool(found and found.origin and not found.origin.endswith(".py"))
