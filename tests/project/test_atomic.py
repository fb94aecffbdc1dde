import errno
import os
import subprocess
import sys
import threading
import time

import pytest

from fewlabel.project.atomic import atomic_write, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")


def test_an_error_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "a") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@posix_only
def test_running_out_of_room_keeps_the_old_file_and_names_it(tmp_path):
    import resource

    write_text(tmp_path / "a", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            write_text(tmp_path / "a", "x" * 2000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(tmp_path / "a"))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize("delay", [0, 0.003, 0.011, 0.03])
def test_a_kill_leaves_a_whole_file(tmp_path, delay):
    script = """
import itertools, sys
from fewlabel.project.atomic import atomic_write
for turn in itertools.count():
    with atomic_write(sys.argv[1]) as stream:
        for _ in range(100):
            stream.write(bytes([turn % 256]) * 10_000)
    print(flush=True)
"""
    command = [sys.executable, "-c", script, tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        time.sleep(delay)
        writer.kill()
    content = (tmp_path / "a").read_bytes()
    assert content == content[:1] * 1_000_000 and content


@posix_only
def test_two_writers_at_once_do_not_mix(tmp_path):
    both_writing = threading.Barrier(2)

    def write(letter):
        with atomic_write(tmp_path / "a") as stream:
            for _ in range(3):
                stream.write(letter)
                stream.flush()
                both_writing.wait(10)

    threads = [threading.Thread(target=write, args=[letter]) for letter in (b"x", b"y")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [path.read_text() for path in tmp_path.iterdir()] in (["xxx"], ["yyy"])


@posix_only
def test_links_and_permissions_survive(tmp_path):
    write_text(tmp_path / "new" / "a", "old")
    (tmp_path / "new" / "a").chmod(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "new" / "a")
    write_text(tmp_path / "link", "é")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "new" / "a").read_bytes() == "é".encode()
    assert (tmp_path / "new" / "a").stat().st_mode & 0o777 == 0o600
