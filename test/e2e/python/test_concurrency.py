"""Threads, signals and forks. What could hang or kill a process runs in one of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import eddyc
from python.models import python
from support.models import INT64_MAX, ramp
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")

ENDLESS = {"trips": INT64_MAX, "start": [0]}

# With so long a switch interval, `action` gets the GIL only when the run lets go of it.
PRELUDE = """
    import os, signal, sys, threading, time
    import numpy as np
    import eddyc

    sys.setswitchinterval(1000)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    model = eddyc.load(sys.argv[1], threads=2)

    def count(trips, action=lambda: None):
        feed = {"trips": np.array(trips), "start": np.zeros(1, np.float32)}
        gate = threading.Event()
        thread = threading.Thread(target=lambda: (gate.wait(), action()))
        thread.start()
        gate.set()
        try:
            return model.run(["end"], feed)[0].item()
        finally:
            thread.join()

    def press_ctrl_c():
        os.kill(os.getpid(), signal.SIGINT)
"""


def test_threads_share_a_model(counter_library):
    model = eddyc.load(counter_library)
    start = threading.Barrier(8)

    def work(seed):
        start.wait()
        for trips in range(0, 20_000, 500):
            x = ramp(seed * 9, seed=seed)
            assert_same(model.run(["end"], {"trips": trips, "start": x}), [x + trips])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_other_threads_go_on_during_a_run_and_can_cancel_it(counter_library):
    model = eddyc.load(counter_library)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(model.run, None, ENDLESS) for _ in range(2)]
        assert model.run(["end"], {"trips": 3, "start": [0]}) == [3]
        while wait(runs, timeout=0.01).not_done:
            model.cancel()
    assert [run.exception().status for run in runs] == [eddyc.Status.CANCELLED] * 2
    model.cancel()
    assert model.run(["end"], {"trips": 3, "start": [0]}) == [3]


def test_iteration_limit(counter_library):
    with pytest.raises(eddyc.RunError, match="limit of 50 iterations") as caught:
        eddyc.load(counter_library, iteration_limit=50).run(None, ENDLESS)
    assert caught.value.status == eddyc.Status.ITERATION_LIMIT


def test_seed(counter_library):
    def draws(seed):
        model = eddyc.load(counter_library, seed=seed)
        return [model.run(["noise"], {"trips": 0, "start": []})[0].tolist() for _ in range(2)]

    assert draws(1) == draws(1) != draws(2)
    assert not np.array_equal(*draws(1))


def test_ctrl_c(counter_library):
    script = """
    for _ in range(2):
        try:
            count(2**62, press_ctrl_c)
        except KeyboardInterrupt:
            print("interrupted", count(3))
    try:
        press_ctrl_c()
        time.sleep(100)
    except KeyboardInterrupt:
        print("outside a run")

    signal.signal(signal.SIGINT, lambda *_: print("handled", count(2)))
    print(count(10**7, press_ctrl_c))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print(count(10**7, press_ctrl_c))

    signal.signal(signal.SIGINT, lambda *_: model.cancel())
    try:
        count(2**62, press_ctrl_c)
    except eddyc.RunError as error:
        print(error.status.name)
    """
    assert python(PRELUDE + script, counter_library).splitlines() == [
        *["interrupted 3.0"] * 2,
        "outside a run",
        "handled 2.0",
        *["10000000.0"] * 2,
        "CANCELLED",
    ]


def test_fork_and_exit_during_a_run(counter_library):
    script = """
    def fork():
        if child := os.fork():
            print("child:", os.waitpid(child, 0)[1], flush=True)
            return press_ctrl_c()
        try:
            count(2**62, press_ctrl_c)
        except KeyboardInterrupt:
            os._exit(count(5) != 5)

    try:
        count(2**62, fork)
    except KeyboardInterrupt:
        print("parent:", count(3), flush=True)

    # Destroying the parent's contexts would wait for threads that the child lacks.
    if not os.fork():
        del model
        os._exit(0)
    print("child:", os.wait()[1])

    def count_for_ever():
        while True:
            model.run(None, {"trips": 100, "start": [0]})

    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.05)

    threading.Thread(target=count_for_ever, daemon=True).start()
    sys.modules["slow"] = SlowToGo()
    """
    lines = python(PRELUDE + script, counter_library)
    assert lines.splitlines() == ["child: 0", "parent: 3.0", "child: 0"]
