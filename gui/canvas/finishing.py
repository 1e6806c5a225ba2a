"""Gives the views the mask as it is exported: without the excluded region, cleaned up and touched up."""

from dataclasses import replace

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.objects.options import NO_CLEAN_UP
from treebrush.gui.requests import Result
from treebrush.gui.state.analysis import Findings
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.finishing import Finish, finished


def finished_result(result: Result, project: Project, findings: Findings | None, memo: Memo) -> Result:
    """Return the result with its mask finished as `project` says, which may be newer than the result's own."""
    raw, entry = result.segmentation, project.image(result.request.entry.id)
    mask = _finished_mask(result, project, entry, findings, memo) if entry else raw.mask
    if mask is raw.mask:
        return result
    return replace(result, segmentation=replace(raw, mask=mask, find_independent=lambda: raw.independent))


def _finished_mask(
    result: Result, project: Project, entry: ImageEntry, findings: Findings | None, memo: Memo
) -> Labels:
    mask, region, request = result.segmentation.mask, result.segmentation.region, result.request
    if request.as_batch:  # which knows nothing of an image's touch-ups
        findings, entry = None, replace(entry, touch_ups={}, accepted={})
    finish, plane = replace(Finish.of(project, entry, result.zoom), touch_ups={}), request.plane
    if finish.cleans and findings and findings.project == project and plane in findings.analysis.planes:
        return findings.mask[plane - findings.analysis.planes.start][region.slices]
    if request.image.depth > 1:  # one slice says little of an object's volume
        finish = replace(finish, clean_up=NO_CLEAN_UP)
    # The touch-ups are a step of their own, so that their brush does not wait for the clean-up.
    cleaned = memo("cleaned", (result, finish), lambda: finished(mask, finish, plane, region))
    return finished(cleaned, Finish(touch_ups=entry.overrides), plane, region)
