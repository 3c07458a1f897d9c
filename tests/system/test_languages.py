"""Functions have their names from the source, in reports and in patterns."""
import shutil

import pytest

import machine
from harness import HOOKS, PROGRAMS, cached, calls, listed, phprof, preload, settings

SOURCES = PROGRAMS / "languages"
LOOKALIKES = {"uv__run": 1, "Other_Grow": 1, "_i_Box__area": 1}
# gm2 takes LIBRARY_PATH, if there is one, for the place of its own modules.
GM2 = ["env", "-u", "LIBRARY_PATH", "gm2"]

# The commands that build `app`, the patterns, and the calls that those find.
LANGUAGES = {
    "fortran": ([["gfortran", "-g", SOURCES / "solver.f90", "-o", "app"]], "solver::*,inner",
                {"solver::step": 1, "solver::relax": 1, "solver::details::helper": 1, "inner": 1}),
    "ada": ([["gnatmake", "-g", SOURCES / "draw.adb", "-o", "app"]], "shapes.*,draw.once",
            {"shapes.grow_by": 2, "shapes.grow_by.inner": 1, 'shapes."+"': 1, "draw.once": 1}),
    "d": ([["gdc", "-g", SOURCES / "shapes.d", "-o", "app"]], "shapes.Box.area,shapes.grow*",
          {"shapes.Box.area() const": 1, "shapes.grow(int)": 1, "shapes.grow(int).inner(int)": 1}),
    "objc": ([["gcc", "-g", SOURCES / "shapes.m", "-o", "app", "-lobjc"]],
             "-[My_Box*],+[My_Box make]",
             {"+[My_Box make]": 1, "-[My_Box grow:by:]": 1, "-[My_Box _side_len]": 1,
              "-[My_Box(Extra) area]": 1}),
    "modula": ([[*GM2, "-g", "-c", f"-I{SOURCES}", SOURCES / "Shapes.mod"],
                ["gcc", "-DMODULA", SOURCES / "lookalikes.c", "Shapes.o", "-o", "app"]],
               "Shapes.*,Other_Grow", {"Shapes.Grow": 1, "Other_Grow": 1}),
}


def built(*commands):
    return cached("language", commands, sorted(SOURCES.iterdir())) / "app"


@pytest.mark.parametrize("language", LANGUAGES)
def test_patterns_and_reports_use_the_source_s_names(language):
    commands, patterns, expected = LANGUAGES[language]
    summary = preload([built(*commands)], settings(patch=patterns)).stderr
    assert all(name in summary for name in expected)
    assert calls() == expected == calls(f"--function={patterns}")
    assert expected.keys() <= {row["name"] for row in listed(built(*commands))}


def test_go_s_escapes_are_undone():
    app = built(["gccgo", "-g", SOURCES / "shapes.go", "-o", "app"])
    names = {row["name"] for row in listed(app, "main.grow_by*,main.größe")}
    assert names - {"main.größe"} == {"main.grow_by", "main.grow_by..func1"}
    assert ("main.größe" in names) == (machine.version_of("gccgo") >= (11, 0))


def test_hooks_are_named_and_excluded_alike():
    preload([built(["gnatmake", SOURCES / "draw.adb", "-o", "app", "-cargs", HOOKS])],
            settings(exclude="shapes.grow_by"))
    assert calls()["draw"] == calls()["draw.once"] == 1 and "shapes.grow_by" not in calls()


def test_a_c_name_is_never_taken_for_another_language_s():
    app = built(["gcc", SOURCES / "lookalikes.c", "-o", "app"])
    preload([app], settings(patch=",".join(LOOKALIKES), exclude="uv.*,Other.*,-[*"))
    assert calls() == LOOKALIKES


def test_ada_is_compared_with_a_build_that_is_gone():
    for run in "base", "new":
        shutil.copy(built(*LANGUAGES["ada"][0]), f"{run}.app")
        preload([f"./{run}.app"], settings(patch="draw.once", output=run))
    shutil.copy("/bin/true", "base.app")
    compared = phprof("diff", "--format", "csv", "base", "new", check=False).stdout
    assert "draw.once" in compared and "draw__once" not in compared
