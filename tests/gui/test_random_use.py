from random_use import WEIGHTS, RandomUse

ACTIONS = 100  # benchmarks/stress.py takes the same user much further
MOST_TRIES = 30
WANTED = {
    "edit_objects": "changes of edits", "name_region": "changes of regions", "check_points": "changes of points",
    "check_objects": "objects compared", "review": "batches compared", "accept": "changes of accepted",
    "crash": "recoveries",
}  # fmt: skip


def test_hasty_random_use_keeps_all_the_work_and_ends_with_the_results_of_a_fresh_run(user, monkeypatch):
    use = RandomUse(user, monkeypatch, seed=0)
    for _ in range(ACTIONS):
        use.act()
    for name in WEIGHTS:
        if not use.done[name]:
            use.act(name)
    use.finish()
    # Whether an action finds something to change depends on the masks, so each goes on until it has.
    for name, wanted in WANTED.items():
        for _ in range(MOST_TRIES):
            if not use.done[wanted]:
                use.act(name)
        assert use.done[wanted], wanted
