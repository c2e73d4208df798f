import signal
import threading

import pytest

from knear.tables.io import store


def test_ctrl_c_in_a_query_stays_ctrl_c():
    def interrupted_query():
        with store.open_store() as scratch:
            timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
            timer.start()
            scratch.run("SELECT sleep_ms(400)").fetchall()
            timer.join()

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted_query()
    finally:
        signal.signal(signal.SIGINT, usual)


def test_a_table_too_wide_for_the_least_memory_gets_more(monkeypatch):
    monkeypatch.setattr(store, "_LEAST_MEGABYTES", 2)
    cells = ", ".join(f"range::VARCHAR AS c{i}" for i in range(50))
    with store.open_store() as scratch:
        scratch.run(f"CREATE TABLE wide AS SELECT {cells} FROM range(5000)")
        assert scratch.run("SELECT count(DISTINCT c49) FROM wide").fetchall() == [(5000,)]
