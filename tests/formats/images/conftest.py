import pytest

from treebrush.formats.images import layout


@pytest.fixture(params=["whole", "by region"])
def either_way(request, monkeypatch):
    """A small file is decoded as it is opened, and a large one as it is read."""
    if request.param == "by region":
        monkeypatch.setattr(layout, "WHOLE_IMAGE_BYTES", 0)
        monkeypatch.setattr(layout, "WHOLE_STACK_BYTES", 0)
