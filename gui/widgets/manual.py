"""The manual, read from the Markdown pages that are installed with the application."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextBlock, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QPushButton, QTextBrowser, QWidget

from treebrush.gui.widgets.controls import column, described, row

ROOT = Path(__file__).parents[2]
CONTENTS = QUrl.fromLocalFile(ROOT / "README.md").resolved(QUrl("#the-manual"))
FIRST_PAGE = QUrl.fromLocalFile(ROOT / "docs" / "first-segmentation.md")
SIZE = 900, 680
PICTURE_WIDTH = 810
MARGIN = 24
PARAGRAPH_GAP = 8
CELL_PADDING = 5


class ManualPage(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Shrink a picture to the page's width. Qt's own scaling would drop pixels, and the lettering with them."""
        if kind != QTextDocument.ResourceType.ImageResource:
            return super().loadResource(kind, name)
        picture, density = QImage(self.source().resolved(name).toLocalFile()), self.devicePixelRatioF()
        if picture.isNull():  # on leaving a page, Qt asks for its pictures again, in the next page's folder
            return None
        width = round(density * min(picture.width(), PICTURE_WIDTH))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(density)
        return picture


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Treebrush manual")
        self.page = described(ManualPage(openLinks=False), "Manual", "The manual")
        self.page.setToolTip("")
        self.page.anchorClicked.connect(self.go_to)
        self.page.sourceChanged.connect(self._lay_out)
        self.page.document().setDocumentMargin(MARGIN)
        back = described(QPushButton("Back", autoDefault=False), "Back", "The page before")
        back.setEnabled(False)
        back.clicked.connect(self.page.backward)
        self.page.backwardAvailable.connect(back.setEnabled)
        contents = described(QPushButton("Contents", autoDefault=False), "Contents", "List every page")
        contents.clicked.connect(lambda: self.go_to(CONTENTS))
        self.setLayout(column(row(back, contents, None), self.page, margin=8))
        self.resize(*SIZE)
        self.go_to(FIRST_PAGE)

    def present(self) -> None:
        self.show()
        self.activateWindow()

    def go_to(self, link: QUrl) -> None:
        link = self.page.source().resolved(link)
        if link.isLocalFile() and link.path().endswith(".md"):
            self.page.setSource(link, QTextDocument.ResourceType.MarkdownResource)
        else:
            QDesktopServices.openUrl(link)

    def _lay_out(self, source: QUrl) -> None:
        """Qt leaves Markdown cramped, and gives its headings no anchors."""
        document = self.page.document()
        edit, block, wanted = QTextCursor(document), document.begin(), None
        edit.beginEditBlock()
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table = frame.format()
                table.setCellPadding(CELL_PADDING)
                frame.setFormat(table)
        while block.isValid():
            _space(block)
            if block.blockFormat().headingLevel() and _anchor(block.text()) == source.fragment():
                wanted = block
            block = block.next()
        edit.endEditBlock()
        if wanted:
            top = document.documentLayout().blockBoundingRect(wanted).top()
            self.page.verticalScrollBar().setValue(round(top) - PARAGRAPH_GAP)


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _space(block: QTextBlock) -> None:
    cursor, looks = QTextCursor(block), block.blockFormat()
    if not (cursor.currentTable() or looks.nonBreakableLines()):
        looks.setTopMargin(PARAGRAPH_GAP * (2 if looks.headingLevel() else 1))
        looks.setBottomMargin(PARAGRAPH_GAP)
        cursor.setBlockFormat(looks)
