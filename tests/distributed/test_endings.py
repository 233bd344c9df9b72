"""How jobs start and end. Each test launches its own, which must not hang."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

HEAD = """
import os, signal, sys, time
import tercet as tc
from tercet import distributed as dist
x = tc.asarray(1, device="cpu")
rank = int(os.environ.get("PMI_RANK", 0))
"""


def run(script, ranks=2, **settings):
    """The job's status, and all that it printed. With no `ranks` there is no launcher."""
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks else []
    job = subprocess.run(
        [*launcher, sys.executable, "-u", "-c", HEAD + textwrap.dedent(script)],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    return job.returncode, job.stdout


def assert_succeeds(script, **options):
    status, output = run(script, **options)
    assert status == 0, output


def assert_fails(script, *messages, **options):
    status, output = run(script, **options)
    assert status != 0, output
    for message in messages:
        assert message in output


@pytest.mark.parametrize(
    ("ending", "messages"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", ["BAD TERMINATION"]),
        ("os.abort()", ["BAD TERMINATION"]),
        ("raise KeyError('lost')", ["KeyError: 'lost'", "rank 1 exited with status 1; ending"]),
        ("sys.exit(0)", ["rank 0 called all_reduce", "rank 1 left the group"]),
    ],
    ids=["killed", "crashed", "exception", "left"],
)
def test_a_dead_rank_ends_the_job(ending, messages):
    script = f"""
        dist.init_process_group()
        dist.barrier()
        if rank == 1:
            {ending}
        dist.all_reduce(x)
    """
    assert_fails(script, *messages)


def test_a_busy_launcher_passes_on_why_the_job_ended():
    script = """
        import subprocess
        dist.init_process_group()
        dist.barrier()
        if rank == 1:
            launcher = os.getppid()
            subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -CONT {launcher}"])
            os.kill(launcher, signal.SIGSTOP)
            time.sleep(0.1)  # A signal takes a moment.
            print("the last result")
            raise KeyError("lost")
        dist.all_reduce(x)
    """
    for _ in range(4):  # A launcher that finds both output and an abort drops the output by chance.
        assert_fails(script, "the last result", "KeyError: 'lost'", "rank 1 exited with status 1")


def test_output_that_nobody_reads_does_not_keep_a_job_alive():
    script = """
        dist.init_process_group()
        dist.barrier()
        if rank == 1:
            unread, output = os.pipe()
            os.dup2(output, 1)
            print("the last result")
            sys.exit(3)
        dist.all_reduce(x)
    """
    assert_fails(script, "rank 1 exited with status 3")


def test_a_rank_that_never_joins_meets_the_timeout():
    script = "rank == 1 or dist.init_process_group(timeout=0.5)"
    assert_fails(script, "init_process_group: not every rank joined within 0.5 s")


def test_a_stuck_rank_meets_the_timeout():
    script = """
        dist.init_process_group()  # To start may take longer.
        dist.destroy_process_group()
        dist.init_process_group(timeout=2)
        if rank == 2:
            time.sleep(1000)
        try:
            dist.all_reduce(x)
        except TimeoutError as error:
            print(error)
    """
    late = "timed out after 2 s of waiting for rank 2"
    assert_fails(script, f"all_reduce: {late}", f"could not leave (exit: {late})", ranks=3)


def test_a_rank_that_leaves_first_finishes_its_work():
    assert_succeeds("""
        dist.init_process_group()
        large = tc.ones(10**6, device="cpu")
        if rank == 1:
            dist.all_reduce(large, async_op=True)
            dist.isend(large, 0)
            unanswered = dist.irecv(0)
            sys.exit()
        time.sleep(0.2)
        assert dist.all_reduce(large)[-1] == 2 and dist.recv(1)[-1] == 1
        try:
            dist.recv(1)
            sys.exit("it received what was never sent")
        except dist.DistError as error:
            assert "rank 1 has left the job" in str(error)
    """)


def test_a_job_can_be_joined_again_but_not_by_a_forked_child():
    assert_succeeds("""
        for _ in range(2):
            dist.init_process_group()
            if os.fork() == 0:
                assert not dist.is_initialized()
                try:
                    dist.init_process_group()
                except dist.DistError as error:
                    sys.exit(7 if "forked" in str(error) else 1)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
            assert dist.all_reduce(x) == 2
            dist.destroy_process_group()
        dist.init_process_group("single")
        assert dist.all_reduce(x) == 1
    """)


JOIN, IMPORT = "dist.init_process_group()", "from mpi4py import MPI"


@pytest.mark.parametrize(
    "start",
    [[IMPORT, JOIN], [JOIN, IMPORT], ["import mpi4py", "mpi4py.rc.threads = False", IMPORT, JOIN]],
    ids=["first", "second", "without threads"],
)
def test_the_program_may_use_mpi_itself(start):
    assert_succeeds(f"""
        {"; ".join(start)}
        work = dist.all_reduce(tc.ones(10**5, device="cpu"), async_op=True)
        dist.send(x, 1 - rank)
        assert MPI.COMM_WORLD.sendrecv(rank, 1 - rank) == 1 - rank
        assert work.wait()[-1] == 2 and dist.recv(1 - rank) == 1
        dist.barrier(async_op=True)
    """)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("OMPI_COMM_WORLD_SIZE", "Open MPI's launcher started this job"),
        ("SLURM_STEP_NUM_TASKS", "says that the job has at least 4 ranks, and MPI finds 1"),
    ],
)
def test_a_foreign_launcher_is_an_error(variable, message):
    assert_fails("dist.init_process_group()", message, ranks=0, **{variable: "4"})


def test_a_lone_process_loads_no_mpi():
    script = """
        dist.init_process_group({})
        assert dist.all_reduce(x) == 1 and "libmpi" not in open("/proc/self/maps").read()
    """
    assert_succeeds(script.format(""), ranks=0)
    assert_succeeds(script.format("'single'"))


def test_a_missing_plugin_is_an_error(tmp_path):
    _, maps = run("print(open('/proc/self/maps').read())", ranks=0)
    copy = shutil.copy(next(path for path in maps.split() if "/libtercet.so" in path), tmp_path)
    script = "dist.init_process_group('mpi')"
    preload = f"{os.environ.get('LD_PRELOAD', '')}:{copy}"
    assert_fails(script, "MPI is not available: this build", ranks=0, LD_PRELOAD=preload)
