"""Progress bars that cost nothing when they are off."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Progress(Protocol):
    """Anything that can be told of finished steps."""

    def update(self, steps: int, /) -> object: ...


class _Silent:
    def update(self, steps: int, /) -> None:
        pass


SILENT: Progress = _Silent()


@contextmanager
def progress_bar(verbose: int, description: str, total: int | None = None) -> Iterator[Progress]:
    """Show a bar on standard error if ``verbose`` is true."""
    if not verbose:
        yield SILENT
        return
    from tqdm.auto import tqdm  # slow to import in a notebook

    with tqdm(desc=description, total=total) as bar:
        yield bar
