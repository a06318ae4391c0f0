"""Spreads a batch over processes. Blender cannot fork, so each worker is a new run of the command.

The processes share a private folder that holds the pickled batch. A worker claims task N by creating `N.taken`, and
writes its outcome to `N.json`. This balances the load, and a file that crashes a worker fails no other.
"""

from __future__ import annotations

import json
import os
import pickle
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from ..formats.atomic import write_json
from ..formats.locks import holding, is_released
from .arguments import WORKER_FLAG
from .batch import Batch
from .host import Host
from .plan import Task
from .running import attempt, entry_for
from .showing import Outcome

_BATCH = "batch.pickle"
# The parent holds this lock while it lives. Workers cannot watch `os.getppid()`, which never changes on Windows.
_LOCK = "lock"
_POLL_SECONDS = 0.02


def work(folder: Path, name: str, host: Host) -> None:
    """Claim and run tasks until none is left."""
    batch, tasks = pickle.loads((folder / _BATCH).read_bytes())
    for number, task in enumerate(tasks):
        if is_released(folder / _LOCK, _BATCH):  # The parent was killed.
            return
        try:
            with (folder / f"{number}.taken").open("x") as file:
                file.write(name)
        except FileExistsError:
            continue
        write_json(folder / f"{number}.json", attempt(batch, task, host))


def _stop(workers: dict[str, subprocess.Popen[bytes]]) -> None:
    for process in workers.values():
        process.kill()
        process.wait()


def spread(
    batch: Batch, tasks: Sequence[Task], host: Host, command: list[str], folder: Path
) -> Iterator[tuple[Task, Outcome]]:
    """Run the tasks in workers, and yield each with its outcome as it finishes."""
    (folder / _BATCH).write_bytes(pickle.dumps((batch, tasks)))
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    waiting, started = dict(enumerate(tasks)), 0
    workers: dict[str, subprocess.Popen[bytes]] = {}
    with ExitStack() as cleanup:
        cleanup.enter_context(holding(folder / _LOCK, _BATCH))
        cleanup.callback(_stop, workers)
        while waiting:
            ended = {name: workers.pop(name).returncode for name in list(workers) if workers[name].poll() is not None}
            files = set(os.listdir(folder))
            untaken = [number for number in waiting if f"{number}.taken" not in files]
            for number, outcome in _finished(folder, files, list(waiting), ended):
                task = waiting.pop(number)
                yield task, outcome if "input" in outcome else entry_for(task, host, outcome, 0)
            # A task can crash one worker at most, so any more deaths mean that workers fail to start.
            if started < batch.options.jobs + len(tasks):
                for _ in range(min(batch.options.jobs, len(untaken)) - len(workers)):
                    started += 1
                    arguments = [*command, WORKER_FLAG, str(folder), str(started)]
                    workers[str(started)] = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=environment)
            if waiting and not workers:
                yield from ((task, entry_for(task, host, _crash("could not start"), 0)) for task in waiting.values())
                return
            time.sleep(_POLL_SECONDS)


def _crash(what: str) -> Outcome:
    return {"status": "failed", "error": f"Its worker process {what}"}


def _finished(
    folder: Path, files: set[str], numbers: list[int], ended: dict[str, int]
) -> Iterator[tuple[int, Outcome]]:
    for number in numbers:
        if f"{number}.json" in files:
            yield number, json.loads((folder / f"{number}.json").read_bytes())
        elif ended and f"{number}.taken" in files and (name := (folder / f"{number}.taken").read_text()) in ended:
            yield number, _crash(f"crashed or ran out of memory, with the status {ended[name]}")
