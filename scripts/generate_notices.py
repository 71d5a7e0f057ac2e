"""Writes THIRD_PARTY_NOTICES from the licence files of the installed packages.

Run it after `make build`, which installs the web UI's packages. tests/test_notices.py fails if
the binary holds a library that the file does not name.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEBIAN_DOCS = Path("/usr/share/doc")
COMMON_LICENSES = Path("/usr/share/common-licenses")
WEB_BUILD = ROOT / "build/release/web"

# Debian's copyright files refer to these texts and do not repeat them.
FULL_TEXTS = ["Apache-2.0", "LGPL-2.1"]

INTRODUCTION = """\
Third-party notices

The rayscope executable is linked statically and embeds its web UI, so it contains the software
listed here. Pass this file on with every copy of the executable. It gives the terms of that
software only, and is not a licence for rayscope itself.

scripts/generate_notices.py writes this file from the licence files of the Debian and npm packages
that the build uses. Where a notice refers to the Apache License 2.0 or the GNU Lesser General
Public License 2.1, the full text is at the end. The Debian packages are Debian 12's unless a notice
says otherwise, and `apt-get source PACKAGE` fetches their source.
"""

GLIBC_NOTE = """\
rayscope uses the GNU C Library, unmodified, under version 2.1 of the GNU Lesser General Public
License. Its source is at https://sourceware.org/git/glibc.git, and `apt-get source glibc` on
Debian 12 fetches it with Debian's patches.

To relink rayscope with a modified C library, build and install that library's packages on
Debian 12 (`dpkg-buildpackage` in its source, then `dpkg --install`). Then run `make clean build`
in rayscope's source, which links build/release/rayscope with the installed libc.a. Whoever gives
you the executable must also make that source, or its object files, available to you."""

GCC_NOTE = """\
libstdc++ and libgcc are Copyright (C) Free Software Foundation, Inc., and are licensed under the
GNU General Public License, version 3 or later (https://www.gnu.org/licenses/gpl-3.0.html), with
the following exception."""

ROOTS_NOTE = """\
The executable holds Amazon's and Starfield's root certificates, unmodified, from Mozilla's list.
The source of that list is mozilla/certdata.txt in Debian's ca-certificates."""


@dataclass(frozen=True)
class Library:
    name: str
    # The Debian packages that hold its archives and headers. The notice comes from the first.
    packages: str
    # In a machine-readable copyright file, matches the "Files" of the parts that are compiled in,
    # besides "*". The other parts are tests, tools and packaging.
    parts: str = ""
    # In a free-form copyright file, matches the passage to keep.
    passage: str = ".*"
    note: str = ""
    # For a library that is built from source, and so has no copyright file of Debian's.
    notice_file: Path | None = None


LIBRARIES = [
    Library("Abseil", "libabsl-dev"),
    Library(
        "Boost",
        "libboost1.81-dev libboost-container1.81-dev libboost-json1.81-dev libboost-url1.81-dev",
        parts=r"boost/beast/zlib/",
    ),
    Library("c-ares", "libc-ares-dev"),
    Library("CLI11", "libcli11-dev"),
    Library(
        "libcurl",
        "curl",
        notice_file=Path("/opt/rayscope-libcurl/COPYING"),
        note="scripts/build-libcurl builds it from the source of Debian 13's package.",
    ),
    Library("fmt", "libfmt-dev"),
    Library(
        "GCC's run-time libraries",
        "libgcc-12-dev libstdc++-12-dev",
        passage=r"GCC RUNTIME LIBRARY EXCEPTION.*?requirements of the license of GCC\.",
        note=GCC_NOTE,
    ),
    Library("GNU C Library", "libc6-dev", note=GLIBC_NOTE),
    Library(
        "gRPC, with upb and address_sorting",
        "libgrpc-dev libgrpc++-dev",
        parts=r"third_party/(address_sorting|upb)/\*",
    ),
    Library("inih", "libinih-dev"),
    Library("jemalloc", "libjemalloc-dev"),
    Library("OpenSSL", "libssl-dev"),
    Library("Protocol Buffers", "libprotobuf-dev"),
    Library("protozero", "libprotozero-dev"),
    Library("pugixml", "libpugixml-dev"),
    Library("RapidJSON", "rapidjson-dev"),
    Library("RE2", "libre2-dev", parts=r"util/"),
    Library("Root certificates", "ca-certificates", parts=r"certdata\.txt", note=ROOTS_NOTE),
    Library("spdlog", "libspdlog-dev"),
    Library("SQLite", "libsqlite3-dev"),
    Library("SQLiteCpp", "libsqlitecpp-dev"),
    Library("utf8proc", "libutf8proc-dev", parts=r"utf8proc_data"),
    Library("utfcpp", "libutfcpp-dev"),
    Library("xxHash, which gRPC compiles in", "libxxhash0"),
    Library("yaml-cpp", "libyaml-cpp-dev"),
    Library("zlib", "zlib1g-dev"),
    Library("Zstandard, under its BSD licence", "libzstd-dev", parts=r"^lib/"),
]


def paragraphs(copyright_file: str) -> list[dict[str, str]]:
    """The fields of each paragraph of a machine-readable copyright file."""
    field = re.compile(r"^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", re.M)
    return [dict(field.findall(text)) for text in re.split(r"\n\s*\n", copyright_file)]


def selected_terms(copyright_file: str, parts: str) -> str:
    """The copyright holders of the parts that are compiled in, and then their licences."""
    holders: list[str] = []
    needed: list[str] = []
    texts: dict[str, str] = {}
    for fields in paragraphs(copyright_file):
        name, _, text = fields.get("License", "").partition("\n")
        name = name.strip()
        if text:
            texts.setdefault(name.lower(), re.sub(r"^ [.․]$", "", text, flags=re.M))  # noqa: RUF001
        files = fields.get("Files", "").split()
        files = [path for path in files if path == "*" or (parts and re.search(parts, path))]
        if files:
            holders.append(
                f"Files: {' '.join(files)}\nCopyright: {fields['Copyright']}\nLicense: {name}"
            )
            needed += [name] if name.lower() in texts else re.split(r",? (?:and|or) ", name)
    licences = [f"{name}:\n{texts[name.lower()]}" for name in dict.fromkeys(needed)]
    return "\n\n".join(holders + licences)


def section(title: str, *texts: str) -> str:
    rule = "=" * 80
    return f"{rule}\n{title}\n{rule}\n\n" + "\n\n".join(t.strip("\n") for t in texts if t) + "\n"


def debian_section(library: Library) -> str:
    path = library.notice_file or DEBIAN_DOCS / library.packages.split()[0] / "copyright"
    text = path.read_text()
    is_free_form = not text.startswith("Format:")
    terms = (
        re.findall(library.passage, text, re.S)[0]
        if is_free_form
        else selected_terms(text, library.parts)
    )
    return section(library.name, f"Debian packages: {library.packages}", library.note, terms)


def npm_sections() -> list[str]:
    """One for each licence text among the packages that the UI needs at run time."""
    packages = json.loads((ROOT / "web/package-lock.json").read_text())["packages"]
    names_by_text: dict[str, list[str]] = {}
    for path, package in packages.items():
        if path and not package.get("dev") and not package.get("devOptional"):
            (licence,) = (WEB_BUILD / path).glob("LICEN[CS]E*")
            name = path.rpartition("node_modules/")[2]
            names_by_text.setdefault(licence.read_text(), []).append(name)
    return [
        section(f"Web UI: {', '.join(names)}", f"npm packages: {' '.join(names)}", text)
        for text, names in names_by_text.items()
    ]


def main() -> None:
    sections = [INTRODUCTION, *map(debian_section, LIBRARIES), *npm_sections()]
    for name in FULL_TEXTS:
        sections.append(section(f"Full text: {name}", (COMMON_LICENSES / name).read_text()))
    lines = "\n".join(sections).split("\n")
    (ROOT / "THIRD_PARTY_NOTICES").write_text("\n".join(line.rstrip() for line in lines))


if __name__ == "__main__":
    main()
