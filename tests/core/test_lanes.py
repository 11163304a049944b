import itertools
import threading

import pytest
import torch

from polarnext.inference.lanes import in_lanes


def test_two_items_run_at_once_in_order_and_a_failure_stays_with_its_item():
    threads, meeting = torch.get_num_threads(), threading.Barrier(2, timeout=60)

    def work(item):
        if item < 2:
            meeting.wait()
        return 6 // (item - 1), torch.get_num_threads()

    torch.set_num_threads(4)
    try:
        lanes = in_lanes(work, itertools.count())
        first, second, third = itertools.islice(lanes, 3)
        assert (first.result(), third.result()) == ((-6, 2), (6, 2))
        with pytest.raises(ZeroDivisionError):
            second.result()
        lanes.close()
        assert torch.get_num_threads() == 4
    finally:
        torch.set_num_threads(threads)
