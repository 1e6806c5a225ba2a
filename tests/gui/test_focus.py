"""A digit picks its class, unless the user has asked for a field."""

from itertools import permutations

from driving import LEFT, NO_KEYS
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QLineEdit, QWidget

from treebrush.gui.panels.measuring import MeasurePanel


def picks_class(user):
    QApplication.processEvents()
    user.session.choose_class(2)
    user.key("1")
    return user.session.current_class == 1


def controls(part):
    usable = (each for each in part.findChildren(QWidget) if each.isVisible() and each.isEnabled())
    return [each for each in usable if each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.focusProxy()]


def unfolded(user):
    user.open_painted()
    for button in user.window.findChildren(QAbstractButton):
        if button.property("role") == "fold":
            button.setChecked(True)
    return user.window.tabs


def test_changing_the_tab_leaves_the_digits_to_the_classes(user):
    tabs = unfolded(user)
    for old, new in permutations(range(tabs.count()), 2):
        tabs.setCurrentIndex(old)
        for control in controls(tabs.currentWidget())[:1]:
            control.setFocus()
        tabs.setCurrentIndex(new)
        assert picks_class(user), (old, new)


def test_no_other_control_takes_a_digit_or_passes_the_focus_to_a_field_when_it_goes(user):
    tabs = unfolded(user)
    for tab in range(tabs.count()):
        tabs.setCurrentIndex(tab)
        user.wait()
        for control in controls(user.window):
            if control is not user.canvas and not isinstance(control, QLineEdit | QAbstractSpinBox):
                control.setFocus()
                assert picks_class(user), control.accessibleName()
                for change in (control.setVisible, control.setEnabled):
                    control.setFocus()
                    change(False)
                    assert picks_class(user), control.accessibleName()
                    change(True)


def test_a_box_has_the_digits_from_tab_until_enter_and_not_after_its_arrow(user):
    unfolded(user)
    user.choose("Measure")
    box = user.window.findChild(MeasurePanel).clean_up.least
    box.setFocus()
    user.key("Shift+Tab")
    user.key("Tab")
    assert not picks_class(user)
    user.key("Return")
    assert picks_class(user) and box.value() == 1
    arrow = box.mapTo(user.window, QPoint(box.width() - 5, 5))
    QTest.mouseClick(user.window.windowHandle(), LEFT, NO_KEYS, arrow)
    assert picks_class(user) and box.value() > 1
