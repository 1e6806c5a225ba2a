"""Computes missing pretrained features in a job, so that the worker never waits for them."""

from collections.abc import Callable, Sequence

from treebrush.gui.errors import explain, log
from treebrush.gui.events import Emitter
from treebrush.gui.tasks import Job, TaskRunner


class PretrainedFeatures:
    def __init__(self, tasks: TaskRunner) -> None:
        self.changed = Emitter[()]()
        self.cancelled = Emitter[()]()  # by the user, in the status bar
        self.trouble = ""  # why they cannot be computed
        self._tasks = tasks
        self._job: Job | None = None
        tasks.changed.connect(self._follow_job)

    @property
    def unavailable(self) -> bool:
        """Whether the ordinary features have to stand in."""
        return bool(self._job or self.trouble)

    def compute(self, missing: Sequence[Callable[[], object]], then: Callable[[], object]) -> None:
        def work(job: Job) -> None:
            for done, compute in enumerate(missing, 1):
                compute()
                job.progress(done / len(missing))

        def finish(_: None) -> None:
            self._settle("")
            then()

        self._job = self._tasks.run("Computing pretrained features", work, finish, self._fail)
        self.changed.emit()

    def reset(self) -> None:
        """Stop computing, and forget any trouble."""
        if self._job:
            self._job.cancel()
        if self.unavailable:
            self._settle("")

    def _fail(self, error: Exception) -> None:
        log(error)
        self._settle(explain(error))

    def _settle(self, trouble: str) -> None:
        self._job, self.trouble = None, trouble
        self.changed.emit()

    def _follow_job(self) -> None:
        if self._job and self._job.cancelled.is_set():
            self.cancelled.emit()
