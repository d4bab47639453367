"""The manual is true to the program: its links lead somewhere, its examples load, and its reference is complete."""

import re
from pathlib import Path
from typing import get_args

import click
import pytest
import yaml
from pydantic import BaseModel

from edged.app.cli.main import main
from edged.app.config import Config, read_config

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
SETTINGS_BEFORE_AN_EXAMPLE = {
    "home": {"id": "home", "timezone": "UTC"},
    "nodes": {name: {"mqtt": f"emon/{name}"} for name in ("emontx", "garage", "shed", "dryer", "weather")},
    "channels": {"grid": ["emontx.1"]},
    "mqtt": {},
    "home_assistant": {"url": "http://localhost:8123", "password": "token"},
}


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def settings_examples():
    blocks = [block for page in PAGES for block in re.findall(r"^```yaml\n([^`]*)", page.read_text(), re.MULTILINE)]
    return [block for block in blocks if not block.startswith(("format:", "- id:"))]  # those are of the library


def commands(group=main, name="edged"):
    for word in group.list_commands(None):
        command = group.get_command(None, word)
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def options(command):
    names = [name for param in command.params for name in (*param.opts, *param.secondary_opts)]
    return {name for name in names if name.startswith("--")}


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from keys(field.annotation)
    for argument in get_args(annotation):
        yield from keys(argument)


def reference():
    pages = [*ROOT.glob("docs/reference/*.md"), ROOT / "docs/research/gemello.md"]
    return "\n".join(page.read_text() for page in pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in relative_links(page) if not resolves(link, page)] == []


def test_every_page_that_the_code_names_exists():
    sources = [ROOT / "config.example.yaml", *ROOT.glob("edged/**/*.py"), *ROOT.glob("systemd/*")]
    named = {path for source in sources for path in re.findall(r"docs/[\w/]+\.md", source.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


@pytest.mark.parametrize("example", settings_examples(), ids=lambda example: example.partition(":")[0])
def test_every_example_of_settings_loads(example, tmp_path):
    given = yaml.safe_load(example)
    nodes = SETTINGS_BEFORE_AN_EXAMPLE["nodes"] | given.get("nodes", {})
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(SETTINGS_BEFORE_AN_EXAMPLE | given | {"nodes": nodes}))
    assert set(given) <= read_config(tmp_path / "config.yaml").model_fields_set


def test_every_option_that_the_manual_shows_is_its_commands():
    manual = "\n".join(page.read_text() for page in PAGES)
    for name, command in commands():
        shown = re.findall(r"--[\w-]+", " ".join(re.findall(rf"{name} [^`#\n]*", manual)))
        assert set(shown) <= options(command) | {"--help"}, name


def test_the_reference_has_every_command_option_and_key():
    text = reference()
    assert [name for name, _ in commands() if name not in text] == []
    wanted = {option for _, command in commands() for option in options(command)} | set(keys(Config))
    assert wanted - set(re.findall(r"[\w-]+", text)) == set()
