import subprocess
import sys
from contextlib import ExitStack

import pytest


@pytest.fixture
def launch():
    """Starts wm-bench as a process, whose standard error can be read line by line."""
    # A shell's background job inherits an ignored SIGINT.
    script = (
        "import signal, wm_bench.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    )
    with ExitStack() as stack:

        def start(*arguments, **options):
            command = [sys.executable, "-c", script, *map(str, arguments)]
            run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
            stack.enter_context(run)
            stack.callback(run.kill)
            return run

        yield start
