import pytest

from agents.runs import display as display_module
from agents.runs.display import Display


def show(quiet=False):
    with Display(quiet) as display:
        for update in range(1000):
            display.status(update=update, success_rate=update / 3000)
        display.note("[bold]p[/x] :smile: \x1b[2J")
        display.table(["[red]rule", "weight"], [["[/a]" + "x" * 200, 0.25]], title="[b]Rules")


@pytest.fixture(autouse=True)
def plain(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    monkeypatch.setattr(display_module, "PLAIN_SECONDS", 1e9)


def test_plain_lines_are_throttled_and_text_stays_text(capsys):
    show()
    out = capsys.readouterr().out
    assert out.splitlines()[:4] == [
        "update 0  success rate 0",
        "[bold]p[/x] :smile: \\x1b[2J",
        "update 999  success rate 0.333",
        "[b]Rules",
    ]
    assert "[red]rule" in out
    assert "[/a]" + "x" * 200 in out
    assert "\x1b" not in out


def test_a_terminal_gets_a_live_line_and_its_cursor_back(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    show()
    out = capsys.readouterr().out
    assert "\r\x1b[2K" in out
    assert out.index("999") < out.index("\x1b[?25h") < out.index("[b]Rules")


def test_quiet_prints_nothing(capsys):
    show(quiet=True)
    assert capsys.readouterr() == ("", "")
