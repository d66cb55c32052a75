"""Settings for the whole process, which the program may make and the library may not."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Wrap the import of a command, to save a third of a short command's time and memory."""
    gc.disable()  # Modules make many objects and no garbage.
    try:
        yield
        if "pyarrow" in sys.modules:
            _hide_pandas_from_arrow()
    finally:
        gc.freeze()
        gc.enable()


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _hide_pandas_from_arrow() -> None:
    """PyArrow tries once to import pandas, to recognise its objects. A shell can give none."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
