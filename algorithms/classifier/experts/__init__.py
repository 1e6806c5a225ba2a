"""The sources of evidence. Their constants were fitted together: see docs/methods.md."""

from treebrush.algorithms.classifier.experts import context, fine, intensity, pretrained, ridge

EXPERTS = fine.CONFIG, context.CONFIG, intensity.CONFIG, ridge.CONFIG, pretrained.CONFIG
