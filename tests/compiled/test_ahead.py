import subprocess

from brachis.compiled import ahead


def test_helpers_start_at_the_first_miss_that_matters_and_stop_with_the_command(monkeypatch):
    started, popen = [], subprocess.Popen

    def recorded(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    monkeypatch.setattr(ahead, "cores", lambda: 3)
    with ahead.compiling_ahead(["spheres", "shapes", "legs"], ("collision",)):
        ahead.missed("brachis.learning.segment")
        assert not started
        ahead.missed("brachis.collision.collide")
        ahead.missed("brachis.collision.sweeps")
        assert [each.args[4:] for each in started] == [["spheres", "legs"], ["shapes"]]
    ahead.missed("brachis.collision.collide")
    assert [each.poll() is not None for each in started] == [True, True]
