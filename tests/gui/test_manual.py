"""Help opens the manual, whose links lead to their headings."""

from PySide6.QtCore import QPoint, QUrl

from treebrush.gui.widgets.manual import Manual


def test_a_link_goes_to_its_heading_on_another_page_and_back(user):
    user.choose("Manual")
    manual = user.window.findChild(Manual)
    first = manual.page.toPlainText()
    manual.page.anchorClicked.emit(QUrl("measurements.md#the-object-table"))
    assert manual.isVisible() and manual.page.cursorForPosition(QPoint(40, 16)).block().text() == "The object table"
    manual.page.backward()
    assert manual.page.toPlainText() == first and len(first) > 1000
