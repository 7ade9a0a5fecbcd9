import pytest

from agents.nlm.threads import in_parallel


def test_every_share_is_done_once():
    done = []
    in_parallel(lambda i, share: done.append((i, share)), list("abcde"))
    assert sorted(done) == list(enumerate("abcde"))


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_an_error_in_a_share_reaches_the_caller(error):
    def work(i, share):
        if share:
            raise error

    with pytest.raises(error):
        in_parallel(work, [False, True])
