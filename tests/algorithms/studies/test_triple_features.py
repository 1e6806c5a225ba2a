from treebrush.algorithms.studies import triple_features


def test_more_features_sort_better_and_a_larger_k_keeps_more(monkeypatch):
    monkeypatch.setattr(triple_features, "KEPT", (3, 100, triple_features.KEPT[-1]))
    outputs = {output.name: output for output in triple_features.features_kept(quick=True) if output}
    for name in ("shapes", "textures"):
        assert len(outputs[f"{name}-accuracy"].series) == len(outputs[f"{name}-time"].series) == 3
        for series in outputs[f"{name}-accuracy"].series:
            assert series.values[0] < series.values[-1] > 60  # guessing gets under 17
        counts = [row[1] for row in outputs[f"{name}-k"].rows]
        assert counts == sorted(set(counts))
        assert counts[-1] == len(outputs[f"{name}-variance"].x)
