"""The package from CPack, installed on an overlay of this system in which the checkout is empty."""

import re

import pytest

from support.eddyc import ROOT
from support.installed import copy_example, output_of

SCRIPT = """
    set -e
    for folder in usr var etc; do
      mkdir -p layers/$folder layers/$folder.work
      mount -t overlay none /$folder \
        -o lowerdir=/$folder,upperdir=layers/$folder,workdir=layers/$folder.work
    done
    mount -t tmpfs none "$1"
    dpkg --install "$2" > /dev/null
    eddyc compile project/score.onnxtxt -o score.so
    eddyc run score.so
    cmake -S project -B out -G Ninja -DCMAKE_C_COMPILER=clang-22 > /dev/null
    cmake --build out > /dev/null
    out/main
    ls -L /usr/share/eddyc/bazel/eddyc /usr/share/eddyc/bazel/eddy.h
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("eddyc_*.deb")
    return package


def test_it_depends_on_what_the_program_needs(package):
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    named = {entry.split()[0] for entry in depends.split(",")}
    dynamic = output_of("llvm-readelf-22", "--dynamic", ROOT / "build/bin/eddyc")
    for library in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
        owners = re.findall(r"^([^:\n]+):", output_of("dpkg", "--search", f"*/{library}"), re.M)
        assert named & set(owners), f"nothing in {depends} has {library}"
    assert not [name for name in named if name.endswith("-dev")]


def test_it_works_without_the_checkout(package, tmp_path):
    copy_example("project", tmp_path / "project")
    shell = ["unshare", "--mount", "sh", "-c", SCRIPT, "sh"]
    printed = output_of(*shell, ROOT, package, cwd=tmp_path, env={"PATH": "/usr/sbin:/usr/bin"})
    assert re.search(r"^y: float32\[\] .*\n642\n", printed, re.MULTILINE)
