"""Help opens the manual, whose links lead to their headings."""

from PySide6.QtCore import QPoint, QUrl

from treebrush.gui.widgets.manual import CONTENTS, Manual


def test_a_link_goes_to_its_heading_on_another_page_and_back(user):
    user.choose("Manual")
    manual = user.window.findChild(Manual)
    first = manual.page.toPlainText()
    manual.page.anchorClicked.emit(QUrl("measurements.md#the-object-table"))
    assert manual.isVisible() and manual.page.cursorForPosition(QPoint(40, 16)).block().text() == "The object table"
    manual.page.backward()
    assert manual.page.toPlainText() == first and len(first) > 1000


def test_the_contents_open_from_a_page_with_pictures_without_a_warning(user, qtlog):
    user.choose("Manual")
    manual = user.window.findChild(Manual)
    manual.go_to(CONTENTS)
    assert "The reference" in manual.page.toPlainText()
    assert not [record for record in qtlog.records if "null image" in record.message]
