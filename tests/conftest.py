"""Python's garbage collector, set for a long run that imports much and compiles often."""

import gc


def pytest_configure():
    """At the default of 700 new objects, collections take a tenth of the time of imports and of ``torch.compile``."""
    gc.set_threshold(20_000)


def pytest_collection_finish():
    """The libraries and the collected tests live to the end, so no collection need visit them again."""
    gc.freeze()
