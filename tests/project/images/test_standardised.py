import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from specimens import blobs, entry_for, photographed, project_of, saved, scribbled

from treebrush.project.entry import ImageEntry
from treebrush.project.images.standardised import OpenImages
from treebrush.project.workbench import Workbench


def test_a_dropped_workbench_frees_its_images_without_the_collector(tmp_path):
    truth, workbench = blobs((64, 64)), Workbench()
    entry = entry_for(saved(tmp_path / "a.png", photographed(truth)), {0: scribbled(truth, 8)})
    workbench.final(project_of(entry), entry)  # the first call's imports and compiling may leave cycles of their own
    gc.disable()
    try:
        workbench = Workbench()
        workbench.final(project_of(entry), entry)
        held = weakref.ref(workbench), weakref.ref(workbench.image(entry))
        del workbench
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()


def test_threads_that_ask_for_an_image_at_once_get_the_same_one():
    asked, entry = threading.Barrier(4), ImageEntry(Path("a.png"))

    def slowly(entry):
        sum(map(abs, (step for step in range(500_000))))  # long enough for the others to have their turns
        return object()

    images = OpenImages(slowly)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: (asked.wait(), images.get(entry))[1], range(4)))) == 1
