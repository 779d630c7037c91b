"""Adds to the site what lies outside docs/: the README, the changelog and the commands' help."""

import re
from pathlib import Path

from mkdocs.structure.files import File

from graphgps_ext.cli import build_parser

ROOT = Path(__file__).parents[1]
OUTER_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"\[([^][]+)\]\((?!http|#)([^)#]+)(#[^)]*)?\)")


def on_files(files, config):
    for source, name in OUTER_PAGES.items():
        files.append(File.generated(config, name, content=(ROOT / source).read_text("utf-8")))
    return files


def on_page_markdown(markdown, page, **_):
    folder = ROOT if page.file.src_uri in OUTER_PAGES.values() else ROOT / "docs"

    def on_the_site(link):
        """Point a link at its page. One to another file of the repository becomes its text."""
        text, target, anchor = link.groups("")
        path = (folder / target).resolve().relative_to(ROOT.resolve()).as_posix()
        if path in OUTER_PAGES or path.startswith("docs/"):
            return f"[{text}]({OUTER_PAGES.get(path, path.removeprefix('docs/'))}{anchor})"
        return text

    markdown = LINK.sub(on_the_site, markdown)
    return markdown + command_help() if page.file.src_uri == "commands.md" else markdown


def command_help():
    commands = next(action.choices for action in build_parser()._actions if action.choices)
    return "".join(
        f"\n## {name}\n\n```text\n{parser.format_help()}```\n" for name, parser in commands.items()
    )
