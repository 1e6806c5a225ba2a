"""Offers to exclude the caption strip that a microscope says it wrote under its picture."""

from dataclasses import replace

from treebrush.gui.widgets.notice import Notice
from treebrush.gui.window import Window
from treebrush.project.images.exclusion import caption_of, counts_caption, excluded_on, joined


def install(window: Window) -> None:
    session, offered = window.session, set[str]()

    def exclude(shared: bool) -> None:
        if (entry := session.entry) and session.image:
            region = joined(entry.excluded, caption_of(session.image))
            changed = replace(entry, excluded=region, shares_excluded=shared or entry.shares_excluded)
            session.edit_image(changed, "exclude the caption strip")

    def is_counted() -> bool:
        entry, image = session.entry, session.image
        if not (entry and image and image.caption_rows) or entry.misfit(image):
            return False
        return counts_caption(image, excluded_on(session.project, entry, image.shape))

    shown: list[str | None] = [None]

    def follow_image() -> None:
        """Each image is asked about once."""
        entry, image = session.entry, session.image
        if (own := entry.id if entry and image else None) != shown[0]:
            shown[0] = own
            notice.tell("")
            if own and image and own not in offered and is_counted():
                offered.add(own)
                notice.tell(
                    f"The bottom {image.caption_rows} rows are the microscope's caption, and would be measured."
                )

    tip = "Exclude it here, on every image of this size, and in batches"
    notice = Notice(
        {
            "Exclude on all images": (tip, lambda: exclude(True)),
            "Exclude on this one": (
                "Leave the strip out of this image's mask and measurements",
                lambda: exclude(False),
            ),
        }
    )
    window.add_notice(notice)
    session.image_changed.connect(follow_image)
    session.project_changed.connect(lambda: notice.tell("") if not (notice.isHidden() or is_counted()) else None)
