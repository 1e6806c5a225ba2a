"""The page shown while no image is open."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

from treebrush.gui import theme
from treebrush.gui.widgets.controls import column, described, holder, label, row, scrolling
from treebrush.gui.window import Window
from treebrush.resources.samples import SAMPLES, Sample

THUMBNAIL = QSize(128, 128)
STEPS = "Open an image, brush a few strokes of each class, and watch the rest follow."


def install(window: Window) -> None:
    logo = label()
    logo.setPixmap(theme.icon("treebrush").pixmap(QSize(56, 56)))
    button = described(QPushButton("Open an image or a project…"), "Open an image", "Choose images, or a project")
    button.setProperty("role", "primary")
    button.clicked.connect(window.menus.actions["Open"].trigger)
    folder = described(QPushButton("Open a folder of images…"), "Open a folder", "Paint a few of them, and measure all")
    folder.setProperty("role", "secondary")
    folder.clicked.connect(window.menus.actions["Open folder"].trigger)
    page = column(None, margin=16, spacing=10)
    for gap, parts in (
        (0, (logo, label("Treebrush", "title"))),
        (0, (label(STEPS),)),
        (12, (button, folder)),
        (0, (label("or drop them on this window. ilastik projects open too.", "muted"),)),
        (22, (label("Or try a sample, already painted", "heading"),)),
        (0, tuple(_card(window, sample) for sample in SAMPLES)),
    ):
        page.addSpacing(gap)
        page.addLayout(row(None, *parts, None, spacing=14))
    page.addLayout(window.welcome_extras)
    page.addStretch()
    window.pages.addWidget(scrolling(holder(page)))  # or its height would be the least of the work area too


def _card(window: Window, sample: Sample) -> QWidget:
    card = described(QToolButton(), f"Sample: {sample.title}", f"{sample.description}: {', '.join(sample.class_names)}")
    card.setProperty("role", "card")
    card.setText(sample.title)
    card.setIcon(QIcon(str(sample.thumbnail)))
    card.setIconSize(THUMBNAIL)
    card.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    card.clicked.connect(window.menus.actions[sample.title].trigger)
    return card
