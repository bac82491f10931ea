"""The child process: interrupts, deaths, forks, leaks, and finding the program."""

import gc
import json
import logging
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cases import SQUARE, assert_covers
from torch_models import Perturbed, log_by_gamma, mode

import pinncheck
from pinncheck import _child

#: It takes minutes.
LONG = SQUARE | {"equations": {"u": "-laplacian(u) = sin(900*x*y)"}}


def child_id():
    with _child.turn() as child:
        return child._process.pid


def is_alive(process):
    status = Path(f"/proc/{process}/stat")
    try:
        return status.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for_end(process):
    """The time limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while is_alive(process) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_alive(process)


@pytest.fixture
def at_first_progress(caplog):
    """Runs an action from another thread, once the child is at work."""
    caplog.set_level(logging.INFO, "pinncheck")
    actions = []

    def act(record):
        if actions:
            threading.Thread(target=actions.pop()).start()
        return False

    logging.getLogger("pinncheck").addFilter(act)
    yield actions.append
    logging.getLogger("pinncheck").removeFilter(act)


@pytest.mark.parametrize("command", ["solve", "certify"])
def test_ctrl_c_cancels_a_call_and_keeps_the_session(square, at_first_progress, command):
    square([[0.5, 0.5]])
    before = child_id()
    at_first_progress(lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        if command == "solve":
            pinncheck.solve(LONG, tolerance=1e-11)
        else:
            pinncheck.certify(LONG, Perturbed(0.1), gap=1.0001, time_limit=1e4)
    assert_covers(square.verify(Perturbed(0.1), norms="l2")["errors"]["u"]["l2"], 0.05)
    assert child_id() == before


@pytest.mark.parametrize("n_calls", [2, 9, 14])
def test_ctrl_c_within_the_model_leaves_the_reference_whole(n_calls):
    calls = []

    def model(x):
        calls.append(len(x))
        if len(calls) == n_calls:
            raise KeyboardInterrupt
        return mode(x) + 0.01 * log_by_gamma(x[:, :1])

    reference = pinncheck.Reference(SQUARE)
    with pytest.raises(KeyboardInterrupt):
        reference.verify(pinncheck.torch(model))
    assert_covers(reference.verify(pinncheck.torch(model), norms="h1_semi")["errors"]["u"]["h1_semi"], 0.01 * 0.5**0.5)


def test_a_second_ctrl_c_ends_a_child_that_does_not_stop(square):
    stuck = child_id()
    os.kill(stuck, signal.SIGSTOP)
    for _ in range(2):
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            pinncheck.solve(SQUARE)
    assert not is_alive(stuck)
    assert square([[0.5, 0.5]])[0, 0] == pytest.approx(1, abs=1e-4)


def test_a_death_at_work_raises(at_first_progress):
    victim = child_id()

    def crash():
        with open(f"/proc/{victim}/fd/2", "a") as errors:
            errors.write("last words")
        os.kill(victim, signal.SIGKILL)

    at_first_progress(crash)
    with pytest.raises(pinncheck.NoAnswer, match="SIGKILL.*last words"):
        pinncheck.solve(LONG, tolerance=1e-11)
    assert pinncheck.solve(SQUARE, at=[[0.5, 0.5]])["values"][0] == pytest.approx([1], abs=1e-4)


def test_a_death_between_calls_raises_once(tmp_path):
    monitor = pinncheck.Monitor(SQUARE, every=1)
    result = monitor.reference.verify(Perturbed(0.1), norms="l2")
    victim = child_id()
    os.kill(victim, signal.SIGKILL)
    wait_for_end(victim)
    with pytest.raises(pinncheck.NoAnswer, match="SIGKILL"):
        monitor(Perturbed(0.1))
    assert_covers(monitor(Perturbed(0.1))["errors"]["u"]["l2"], 0.05)
    with pytest.raises(pinncheck.NoAnswer, match="has ended"):
        result.save(tmp_path)


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)", "at_work()"])
def test_no_child_outlives_its_parent(ending):
    """Not even while a forked process, such as a data loader, lives on."""
    script = f"""
import logging, os, signal, sys, pinncheck
def at_work():
    logging.getLogger("pinncheck").setLevel(logging.INFO)
    logging.getLogger("pinncheck").addFilter(lambda record: os.kill(os.getpid(), signal.SIGKILL))
    pinncheck.solve({LONG!r}, tolerance=1e-11)
reference = pinncheck.Reference({SQUARE!r})
child = pinncheck._child._child._process.pid
print(child, open(f"/proc/{{child}}/task/{{child}}/children").read(), flush=True)
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
{ending}
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child, worker = map(int, parent.stdout.readline().split())
        wait_for_end(child)
        wait_for_end(worker)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_has_its_own_child(square):
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    loader = context.Process(target=lambda: answers.put((square([[0.5, 0.5]])[0, 0], child_id())))
    own = child_id()
    loader.start()
    value, other = answers.get(timeout=120)
    loader.join()
    assert value == pytest.approx(1, abs=1e-4) and other != own == child_id()
    wait_for_end(other)


def test_threads_take_turns(square):
    sizes = [0.1, 0.2, 0.3, 0.4] * 2
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda size: square.verify(Perturbed(size), norms="l2"), sizes)
        for size, result in zip(sizes, results, strict=True):
            assert_covers(result["errors"]["u"]["l2"], size / 2)
    with pytest.raises(pinncheck.InputError, match="calls pinncheck"):
        square.verify(pinncheck.torch(lambda x: square(x)))


def test_many_calls_leak_nothing():
    """The slow run sets PINNCHECK_TEST_CALLS to 10000."""
    monitor, model = pinncheck.Monitor(SQUARE, every=1), Perturbed(0.1)

    def holdings_after(n_calls):
        for step in range(n_calls):
            model.size.data = model.size.data * 0 + 0.1 + 1e-7 * step
            monitor(model)
            monitor.history.clear()
            if step % 100 == 0:
                pinncheck.Reference(SQUARE).verify(model, norms="l2")
        gc.collect()
        with _child.turn() as child:
            kept = child.request({"request": "release"}).header["kept"]
        processes = [Path(f"/proc/{it}") for it in (os.getpid(), child_id())]
        pages = [int((it / "statm").read_text().split()[1]) for it in processes]
        return [kept, *(len(list((it / "fd").iterdir())) for it in processes)], pages

    counts, pages = holdings_after(300)
    later_counts, later_pages = holdings_after(int(os.environ.get("PINNCHECK_TEST_CALLS", 1000)))
    assert later_counts == counts
    # The allocators' own drift: 8 MB.
    assert all(later - earlier < 2000 for earlier, later in zip(pages, later_pages, strict=True))


def test_the_child_has_no_socket_with_an_address():
    pinncheck.solve(SQUARE)
    links = [os.readlink(it) for it in Path(f"/proc/{child_id()}/fd").iterdir()]
    sockets = {link[len("socket:[") : -1] for link in links if link.startswith("socket:")}
    # An unnamed pair, as that to the worker, has no path after its inode.
    unnamed = {line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines()}
    assert sockets <= unnamed


def last_line_of(code, **variables):
    ran = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    return (ran.stdout + ran.stderr).splitlines()[-1]


SOLVE = f"import pinncheck; print(round(pinncheck.solve({SQUARE!r}, at=[[0.5, 0.5]])['values'][0][0], 3))"


def test_it_needs_only_numpy_and_stays_out_of_an_mpi_job():
    check = "; import sys; assert not {'torch', 'jax', 'matplotlib'} & set(sys.modules)"
    assert last_line_of(SOLVE + check, OMPI_COMM_WORLD_SIZE="2", PMIX_RANK="1", SLURM_STEP_ID="0") == "1.0"


@pytest.mark.parametrize(
    "script, message",
    [
        (None, "cannot be run: No such file"),
        ("echo 'error: not expected: serve' >&2; exit 2", "too old for 'serve'.*not expected: serve"),
        (f"echo '{json.dumps({'pinncheck': '0.0.9', 'protocol': 1})}'; cat", "has version 0.0.9"),
        (f"echo '{json.dumps({'pinncheck': '9.0.0', 'protocol': 2})}'; cat", "has version 9.0.0"),
    ],
)
def test_a_program_that_does_not_fit_takes_one_line(tmp_path, script, message):
    program = tmp_path / "pinncheck"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    line = last_line_of(SOLVE, PINNCHECK_PROGRAM=str(program))
    assert re.match(f"pinncheck.NoAnswer: .*{message}.*Install the pinncheck .deb", line)


def test_the_versions_are_one():
    program = next(pinncheck._program.candidates())
    assert subprocess.check_output([program, "--version"], text=True).split() == ["pinncheck", pinncheck.__version__]
