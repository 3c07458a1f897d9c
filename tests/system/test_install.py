"""What a user gets from `make install` and from the .deb, once the checkout is gone."""
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import machine
import skips
from harness import HOOKS, PHPROF, PROGRAMS, ROOT, WORKLOADS, calls, ordinary_user, run

# One worker, so that the project is built once.
pytestmark = pytest.mark.xdist_group("install")

MAKE = ["make", "-j2", "CFLAGS=-O0 -frecord-gcc-switches", "LDFLAGS=-Wl,-z,now"]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def clone_working_tree(folder):
    """A clone by URL of the sources as they are now, committed or not."""
    origin = folder / "origin"
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test",
           "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    run(["git", "init", "--bare", origin])
    run([*git, "add", "--all"], cwd=ROOT)
    run([*git, "commit", "--no-verify", "-m", "Sources"], cwd=ROOT)
    run(["git", "clone", origin.as_uri(), folder / "checkout"])
    return folder / "checkout"


@pytest.fixture(scope="module")
def shipped():
    """A folder with: moved/ (a prefix), deb/ (unpacked), staged/ (DESTDIR) and uninstalled/."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        checkout = clone_working_tree(folder)
        for goal in (["install", f"PREFIX={folder}/first prefix"], ["deb"],
                     ["install", f"DESTDIR={folder}/staged", "PREFIX=/opt/p"],
                     ["install", f"DESTDIR={folder}/uninstalled"],
                     ["uninstall", f"DESTDIR={folder}/uninstalled"]):
            run([*MAKE, *goal], cwd=checkout, timeout=900)
        assert run(["git", "status", "--porcelain"], cwd=checkout).stdout == ""
        [package] = checkout.glob("build/phprof_*.deb")
        run(["dpkg-deb", "--raw-extract", package, folder / "deb"])
        shutil.rmtree(checkout)
        (folder / "first prefix").rename(folder / "moved")
        yield folder


@pytest.mark.parametrize("prefix", ["moved", "deb/usr"])
@skips.needs_libsqlite3
def test_an_ordinary_user_profiles_sqlite(shipped, public_folder, prefix):
    phprof, user = shipped / prefix / "bin/phprof", ordinary_user()
    run([phprof, "run", "-s", "sqlite3_*", "--", "sqlite3", ":memory:"],
        stdin=WORKLOADS / "orders.sql", **user)
    assert "sqlite3_step" in run([phprof, "report"], **user).stdout
    run([phprof, "html", "-o", "page.html"], **user)
    assert Path("page.html").stat().st_size > 10_000


def test_destdir_and_uninstall(shipped):
    assert files_under(shipped / "staged") == {f"opt/p/{f}" for f in files_under(shipped / "moved")}
    assert not files_under(shipped / "uninstalled")
    assert not list((shipped / "uninstalled").rglob("*phprof*"))


@pytest.mark.parametrize("file", ["bin/phprof", "lib/libphprof.so"])
def test_flags_are_honoured(shipped, file):
    elf = run(["readelf", "-d", "-p", ".GCC.command.line", shipped / "moved" / file]).stdout
    assert "-O0" in elf and "BIND_NOW" in elf


def test_the_package_depends_on_what_is_loaded_on_demand(shipped):
    [depends] = re.findall(r"^Depends: .*", (shipped / "deb/DEBIAN/control").read_text(), re.M)
    for library in ("libc6", "libdw1", "libunwind8"):
        assert library in depends
    assert ("libzydis" in depends) != machine.lacks_zydis()


def test_linking_with_pkg_config_profiles_the_program(shipped):
    flags = run(["pkg-config", "--cflags", "--libs", "phprof"],
                {"PKG_CONFIG_PATH": shipped / "moved/lib/pkgconfig"}).stdout.split()
    run(["gcc", HOOKS, "-Wl,--as-needed", PROGRAMS / "linked.c", "-o", "linked", *flags])
    run(["./linked"])
    assert (calls()["main"], calls()["turn"]) == (1, 10)


def test_linking_with_cmake_profiles_the_program(shipped):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(user C)
        find_package(phprof 1.0 REQUIRED)
        foreach(part phprof header)
          add_executable(with_${{part}} "{PROGRAMS}/linked.c")
          target_link_libraries(with_${{part}} phprof::${{part}})
        endforeach()""")
    run(["cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={shipped}/moved",
         "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed"])
    run(["cmake", "--build", "out"])
    run(["out/with_header"])
    assert not Path("phprof.out").exists()
    run(["out/with_phprof"])
    assert calls() == {"turn": 10}


def test_each_command_has_a_manual_page_with_its_options(shipped):
    commands = complete("")
    assert {"run", "report", "diff"} < set(commands)
    for command in (word for word in commands if word[0] != "-"):
        page = run(["man", "--warnings", "-M", shipped / "moved/share/man", f"phprof-{command}"],
                   {"LC_ALL": "C", "MANWIDTH": 200})
        assert page.stderr == ""
        for option in set(complete(f"{command} --")) - {"--help"}:
            assert option in page.stdout


def complete(line):
    """What bash offers at the end of `phprof LINE`."""
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _phprof "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return run(["bash", "-c", script, ROOT / "tools/install/completion.bash", PHPROF,
                *line.split(" ")]).stdout.split()


@pytest.mark.parametrize("line, offers", [
    ("rep", {"report"}),
    ("run --sa", {"--sample"}),
    ("run --clock ts", {"tsc", "tsc-unordered"}),
    ("run -s malloc -q readel", {"readelf"}),
    ("run -- ls --sa", set()),
    ("report --view t", {"tree", "threads"}),
    ("report --format = j", {"json"}),
    ("export --format p", {"pprof"}),
    ("html -o ", set()),
    ("control 1 re", {"resume", "reset"}),
])
def test_completion(line, offers):
    assert set(complete(line)) == offers


def test_make_names_a_missing_package():
    done = run(["make", "-C", ROOT, "--dry-run", "CPPFLAGS=-nostdinc"], check=False)
    assert done.status == 2 and "libdw-dev" in done.stderr
