"""The manual: its examples run, and its links, pictures, paths and options are real."""

import argparse
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

from treebrush.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
COMMANDS_PAGE = PAGES[ROOT / "docs/commands.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
RUN = ("sh", "python")  # the other blocks install, need a cluster or take long
GUIDE = "first-segmentation.md", "jobs.md", "window.md"
MADE_UP_AT_RUN_TIME = {"Alloy", "Use 0.1 µm for all"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def lines_of(block):
    return [words for line in block.replace("\\\n", "").splitlines() if (words := shlex.split(line, comments=True))]


def run_shell(block):
    for program, *arguments in lines_of(block):
        if program == "treebrush":
            assert main(arguments) == 0, arguments
        else:
            assert program == "python"
            subprocess.run([sys.executable, *arguments], check=True)


def parser_of(name):
    parser = argparse.ArgumentParser()
    import_module(f"treebrush.cli.{name}").configure(parser)
    parser.add_argument("--threads")
    return parser


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", BLOCK.sub("", PAGES[page])):
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page.resolve(), anchor


def anchors(path):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page, text in PAGES.items() if any(language in RUN for language, _ in BLOCK.findall(text))],
    ids=lambda page: page.name,
)
def test_examples_run_in_order_beside_a_copy_of_the_samples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, blocks, copy_samples = {}, BLOCK.findall(PAGES[page]), BLOCK.findall(COMMANDS_PAGE)[0]
    for language, block in blocks if copy_samples in blocks else [copy_samples, *blocks]:
        if language == "sh":
            run_shell(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)


@each_page
def test_commands_that_are_not_run_have_real_options_and_extras(page):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    shown = [block for language, block in BLOCK.findall(PAGES[page]) if language in ("console", "")]
    for words in lines_of("".join(shown)):
        if words[0] == "treebrush" and not words[1].startswith("-"):
            parser_of(words[1]).parse_args(words[2:])
        elif words[0] == "pip" and (wanted := re.search(r"\[(.*)\]", words[-1])):
            assert set(wanted[1].split(",")) <= set(extras)


@each_page
def test_links_pictures_and_source_paths_resolve(page):
    broken = {f"{to}#{at}" for to, at in links(page) if not to.exists() or (at and at not in anchors(to))}
    folders = "algorithms|benchmarks|cli|formats|gui|project|resources|scripts|tests"
    paths = re.findall(rf"(?<![\w/.])(?:{folders})/[\w/]*(?:\.py|/(?=`))", PAGES[page])
    assert not broken | {path for path in paths if not (ROOT / path).exists()}


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= {target for target, _ in links(ROOT / "README.md")}
    linked = {target for page in PAGES for target, _ in links(page)}
    assert {picture.resolve() for picture in ROOT.glob("docs/images/*")} <= linked


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_every_option_is_named(name):
    shared, own = COMMANDS_PAGE.split("\n## ")[0], COMMANDS_PAGE.split(f"\n## {name}\n")[1].split("\n## ")[0]
    option = r"--[a-z-]+"
    assert f"```sh\ntreebrush {name} " in own
    assert set(re.findall(option, parser_of(name).format_usage())) <= set(re.findall(option, shared + own))


def test_every_key_with_ctrl_or_alt_is_one_of_the_windows(user):
    bound = {key.toString() for action in user.window.menus.actions.values() for key in action.shortcuts()}
    named = set(re.findall(r"(?:Ctrl|Alt)\+[\w+]*\w", "".join(PAGES.values())))
    assert named <= bound


@pytest.mark.parametrize("name", GUIDE)
def test_the_guide_calls_controls_by_the_windows_words(name):
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "gui").rglob("*.py")).replace("&", "").lower()
    named = {part for bold in re.findall(r"\*\*(.+?)\*\*", PAGES[ROOT / "docs" / name]) for part in bold.split(" > ")}
    assert {words for words in named - MADE_UP_AT_RUN_TIME if words.lower() not in sources} == set()
