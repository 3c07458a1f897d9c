"""Each folder uses only those below it, as the picture in docs/contributing.md has them."""
import re
from pathlib import Path

from harness import BUILD, ROOT, run

TOPS = "include", "lib", "collector", "shim", "tools/phprof"


def layers():
    """For each folder in the picture, the folders that it may use."""
    manual = (ROOT / "docs/contributing.md").read_text()
    picture = re.search(r"## Layout.*?```text\n(.*?)```", manual, re.S)[1]
    folders = re.findall(r"^[│ ]*((?:include|lib|collector|shim|tools)[\w/]*)/ ", picture, re.M)
    return {folder: {lower for lower in folders[at:]
                     if not (folder.startswith("tools") and lower.startswith("shim"))}
            for at, folder in enumerate(folders)}


def folder_of(path):
    """A CPU's folder belongs to the one that holds it."""
    return re.sub(r"/arch/\w+$", "/arch", str(Path(path).parent))


def sources():
    return [path.relative_to(ROOT) for top in TOPS for path in (ROOT / top).rglob("*")
            if path.suffix in (".c", ".h", ".S", ".inc", ".def")]


def test_the_picture_has_every_folder():
    assert set(layers()) == {folder_of(source) for source in sources()}


def test_a_file_includes_only_what_lies_below_it():
    allowed = layers()
    pairs = [(str(source), header) for source in sources()
             for header in re.findall(r'#include "(\w+/.*)"', (ROOT / source).read_text())]
    assert len(pairs) > 500
    assert [pair for pair in pairs if folder_of(pair[1]) not in allowed[folder_of(pair[0])]] == []


def test_the_library_calls_upwards_only_where_the_manual_says():
    defined, used = {}, set()
    for source in sources():
        built = BUILD / f"library/{source}.o"
        for line in run(["nm", "-gP", built]).stdout.splitlines() if built.exists() else ():
            name, kind = line.split()[:2]
            if kind == "U":
                used.add((folder_of(source), name))
            else:
                defined[name] = folder_of(source)
    allowed = layers()
    upwards = {name if defined[name] == "shim/runtime" or user == "shim/marks"
               else (user, defined[name])
               for user, name in used if name in defined and defined[name] not in allowed[user]}
    assert upwards == {"mem_resize", "mem_free", "start_early", "self",
                       ("lib/code", "lib/arch"), ("shim/arch", "shim/detours")}


def users_of(pattern):
    return {str(source) for source in sources()
            if source.suffix == ".c" and re.search(pattern, (ROOT / source).read_text())}


def test_only_the_recorder_sees_its_own_state():
    assert {folder_of(user) for user in users_of(r'record/internal\.h')} == {"shim/record"}


def test_only_the_journal_writes_to_the_programs_modules():
    assert users_of(r"\bmodule_write\(") == {
        f"shim/modules/{name}.c" for name in ("module_write", "journal", "preload")}
