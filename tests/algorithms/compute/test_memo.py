from treebrush.algorithms.compute.memo import Memo, StageCache


def test_it_forgets_what_was_used_longest_ago_but_never_the_latest():
    memo, computed = Memo(budget=10), []

    def ask(stage, size=4, inputs=0):
        return memo(stage, inputs, lambda: computed.append(stage), size)

    for stage in "abacab":
        ask(stage)
    assert computed == list("abcb")
    ask("huge", 99), ask("huge", 99), ask("huge", 99, inputs=1), ask("a")
    assert computed[4:] == ["huge", "huge", "a"]


def test_large_stages_push_out_each_other_but_neither_small_ones_nor_the_newest_of_a_kind():
    cache, computed = StageCache(budget=100), []

    def ask(kind, key, size):
        cache(kind, key, None, lambda: computed.append((kind, key)), size)

    for image in range(5):
        ask("features", image, 40), ask("samples", image, 1)
    ask("features", "huge", 500), ask("scores", "huge", 200)
    computed.clear()
    ask("features", "huge", 500), ask("scores", "huge", 200)
    for image in range(5):
        ask("samples", image, 1)
    ask("features", 4, 40)
    assert computed == [("features", 4)]
